"""NFC through a real pcscd."""

import json

from fido2.client import DefaultClientDataCollector, Fido2Client
from fido2.webauthn import PublicKeyCredentialCreationOptions

from rigs.nfc import FIDO_SELECT, READER, SECOND_READER
from support.servers import ORIGIN, PyWebAuthn, register, sign_in

PIN = "4711"


def test_commands_work_on_a_card_that_stays_on_the_reader(keyway, pcscd):
    """A card grants presence once per power-up, so each ceremony after the first needs the card reset."""
    pcscd.serve()
    server = PyWebAuthn()

    (listed,) = keyway("list", "--json").json()
    assert READER.name in json.dumps(listed)
    assert "FIDO_2_1" in keyway("info").ok().stdout
    assert "nfc" in register(keyway, server)["response"]["transports"]
    sign_in(keyway, server)
    sign_in(keyway, server, "--device", READER.device)


def test_two_ceremonies_in_one_process(keyway, pcscd):
    pcscd.serve()

    keyway("demo").ok()

    assert pcscd.log.count("APDU: 80 10") >= 3, "the demo did not use the card"


def test_long_messages_are_chained(keyway, pcscd):
    pcscd.serve(pin=PIN)
    keyway.env["KEYWAY_PIN"] = PIN
    server = PyWebAuthn(-257, verification="required", discoverable=True)

    server.register(keyway("register", "--origin", ORIGIN, input=server.creation_options("a" * 64)).json())
    sign_in(keyway, server)

    assert "APDU: 90 10" in pcscd.log


def test_python_fido2_registers_and_keyway_signs_in(keyway, pcscd):
    pcscd.serve()
    server = PyWebAuthn()
    with pcscd.fido2() as card:
        client = Fido2Client(card, DefaultClientDataCollector(ORIGIN))
        options = PublicKeyCredentialCreationOptions.from_dict(server.creation_options())
        server.register(dict(client.make_credential(options)))

    sign_in(keyway, server)


def test_tap_is_waited_for(keyway, pcscd):
    server = PyWebAuthn()
    options = server.creation_options()
    waiting = keyway.start("register", "--origin", ORIGIN, "--json", "--timeout", "60", input=options)
    waiting.wait_for('"event":"insert"')

    pcscd.serve(reader=SECOND_READER)

    assert server.register(waiting.wait().json())


def test_card_lifted_while_the_pin_is_typed_is_waited_for(keyway, pcscd):
    card = pcscd.serve(pin=PIN)
    server = PyWebAuthn(verification="required")
    terminal = keyway.on_terminal("register", "--origin", ORIGIN, "--json", input=server.creation_options())
    terminal.expect("PIN")
    card.control("unplug")
    pcscd.wait_for_card(present=False)

    terminal.send(PIN + "\n").wait_for('"event":"insert"')
    card.control("plug")

    assert server.register(terminal.wait().json()).user_verified


def test_card_without_fido_is_not_a_key(keyway, pcscd):
    pcscd.serve_foreign("--no-fido")

    assert keyway("list", "--json").json() == []
    assert FIDO_SELECT in pcscd.log
    register(keyway, PyWebAuthn(), "--fallback", "virtual")


def test_reader_held_by_another_program_is_named_and_hinders_no_other(keyway, pcscd):
    pcscd.serve()
    with pcscd.held_exclusively(READER):
        keyway("list").fails(3, "another program", READER.name)
        pcscd.serve(reader=SECOND_READER)
        register(keyway, PyWebAuthn())


def test_stopped_service_is_named(keyway):
    result = keyway("register", "--origin", ORIGIN, "--device", "nfc", input=PyWebAuthn().creation_options())

    result.fails(3, "pcscd")
