"""Cards that are lifted, exchanged or held by another program, on a real pcscd."""

import pytest

from rigs.nfc import READER
from support.clients import PIN, creation_options
from support.ctap import ask
from support.prompts import REGISTER
from support.servers import PyWebAuthn


def lift(pcscd, card):
    card.control("unplug")
    pcscd.wait_for_card(present=False)


@pytest.mark.parametrize("pin", [None, PIN], ids=["no-PIN", "PIN"])
def test_card_that_is_lifted_too_soon_is_waited_for(keyway, pcscd, pin):
    card, server = pcscd.serve(pin=pin), PyWebAuthn(verification="preferred")
    card.control("fault", "unplug", "on", "makeCredential")
    run = keyway.start(*REGISTER, "--timeout", 60, input=server.creation_options(), env={"KEYWAY_PIN": pin})
    run.wait_for("hold it on the reader")

    card.control("plug")

    assert server.register(run.wait().json()).user_verified == bool(pin)


@pytest.mark.parametrize(
    "devices", [["--device", "nfc"], ["--device", READER.device], ["--device", "nfc", "--device", "socket:none"]]
)
def test_fallback_does_not_stand_in_for_a_held_card(keyway, pcscd, devices):
    pcscd.serve()
    with pcscd.held_exclusively(READER):
        result = keyway(*REGISTER, *devices, "--fallback", "virtual", input=creation_options())

    result.fails(3, "another program", READER.name)


@pytest.mark.parametrize("difference", ["tries", "model"])
def test_another_card_does_not_get_the_pin_of_the_first(keyway, pcscd, difference):
    file = keyway.create_key("u2f") if difference == "model" else keyway.create_key(pin="second-pin")
    if difference == "tries":
        keyway("credentials", "list", "--device", f"virtual:{file}", env={"KEYWAY_PIN": "wrong-pin"}).fails(5)
    first, server = pcscd.serve(pin=PIN), PyWebAuthn(verification="preferred")
    terminal = keyway.on_terminal(*REGISTER, input=server.creation_options()).expect("8 tries left")
    lift(pcscd, first)
    second = pcscd.serve(file)

    terminal.send(PIN + "\n")
    if difference == "tries":
        terminal.expect("7 tries left").send("second-pin\n")

    assert server.register(terminal.wait().json()).user_verified == (difference == "tries")
    assert ask(second, "status")["pinChecks"] == int(difference == "tries")


def test_card_with_more_tries_does_not_get_the_pin_that_was_on_its_way_to_another(keyway, pcscd):
    file = keyway.create_key(pin=PIN)
    keyway("credentials", "list", "--device", f"virtual:{file}", env={"KEYWAY_PIN": "wrong-pin"}).fails(5)
    first, server = pcscd.serve(file), PyWebAuthn(verification="required")
    terminal = keyway.on_terminal(*REGISTER, input=server.creation_options()).expect("7 tries left")
    first.control("fault", "unplug", "on", "clientPIN")
    terminal.send(PIN + "\n").wait_for("hold it on the reader")
    pcscd.wait_for_card(present=False)

    second = pcscd.serve(pin="second-pin")

    terminal.expect("8 tries left").send("second-pin\n")
    assert server.register(terminal.wait().json()).user_verified
    assert ask(second, "status")["pinChecks"] == 1
