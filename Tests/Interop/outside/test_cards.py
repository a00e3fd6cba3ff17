"""Cards that are lifted, exchanged or held by another program, on a real pcscd."""

import json
import sys

import pytest
from fido2.ctap2 import Ctap2

from rigs import SCRIPTS
from rigs.nfc import READER, SECOND_READER
from support import b64url, wait_until
from support.clients import PIN, creation_options, request_options
from support.ctap import ask
from support.prompts import ASSERT, REGISTER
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


def test_tap_too_brief_to_be_recognised_is_answered_too(keyway, pcscd):
    server = PyWebAuthn()
    run = keyway.start(*REGISTER, "--timeout", 60, input=server.creation_options()).wait_for("Plug in or tap")
    script = [sys.executable, SCRIPTS / "foreign_key.py", "--nfc-port", READER.port, "--no-fido", "--brief"]

    keyway.start_program(*pcscd.daemon.enter, *script)
    run.wait_for("hold it on the reader")
    pcscd.wait_for_card(present=False)
    pcscd.serve()

    server.register(run.wait().json())


@pytest.mark.parametrize("extension", [{"read": True}, {"write": b64url(b"mine")}], ids=["read", "write"])
def test_card_lifted_over_its_large_blob_needs_no_second_pin(keyway, pcscd, extension):
    card, env = pcscd.serve(pin=PIN), {"KEYWAY_PIN": PIN}
    id = keyway(*REGISTER, input=creation_options(largeBlob={"support": "required"}), env=env).json()["id"]
    keyway(*ASSERT, input=request_options(id, largeBlob={"write": b64url(b"old")}), env=env).ok()
    card.control("fault", "unplug", "on", "largeBlobs")
    options = request_options(id, verification="required", largeBlob=extension)
    run = keyway.start(*ASSERT, "--secrets", "-", "--timeout", 60, input=options, env=env)
    run.wait_for("hold it on the reader")

    card.control("plug")

    expected = {"blob": b64url(b"old")} if "read" in extension else {"written": True}
    assert run.wait().json()["clientExtensionResults"]["largeBlob"] == expected


@pytest.mark.parametrize(
    ("command", "step"),
    [
        ("pin status", "clientPIN"),
        ("credentials list", "clientPIN"),
        ("credentials list", "credentialManagement"),
        ("pin change", "clientPIN"),
    ],
)
def test_managing_waits_for_a_card_that_is_lifted_before_any_change(keyway, pcscd, command, step):
    card = pcscd.serve(pin=PIN)
    card.control("fault", "unplug", "on", step)
    run = keyway.start(*command.split(), "--timeout", 60, env={"KEYWAY_PIN": PIN, "KEYWAY_NEW_PIN": "brand-new"})
    run.wait_for("hold it on the reader")

    card.control("plug")

    run.wait().ok()


def test_card_that_loses_contact_again_as_it_is_put_back_needs_no_second_pin(keyway, pcscd):
    card = pcscd.serve(pin=PIN)
    card.control("fault", "unplug", "on", "credentialManagement")
    run = keyway.start("credentials", "list", "--json", "--timeout", 60, env={"KEYWAY_PIN": PIN})
    run.wait_for("hold it on the reader")
    card.control("fault", "unplug", "on", "getInfo")
    card.control("plug")
    wait_until(lambda: run.stderr.count("hold it on the reader") == 2, "the second request to put it back")

    card.control("plug")

    assert run.wait().json() == []


class TestReset:
    def test_free_card_is_not_erased_beside_one_that_another_program_holds(self, keyway, pcscd):
        pcscd.serve(pin=PIN)
        pcscd.serve(reader=SECOND_READER)

        with pcscd.held_exclusively(SECOND_READER):
            keyway("reset", "--yes", "--device", "nfc").fails(2, "several security keys", "--device")
            signed_up = keyway(*REGISTER, "--device", "nfc", input=creation_options(), env={"KEYWAY_PIN": PIN})

        signed_up.ok()
        with pcscd.fido2() as device:
            assert Ctap2(device).info.options["clientPin"]

    def test_card_lifted_at_the_question_is_waited_for(self, keyway, pcscd):
        card = pcscd.serve(pin=PIN)
        terminal = keyway.on_terminal("reset").expect("[y/N]")
        lift(pcscd, card)

        terminal.send("y\n").wait_for("hold it on the reader")
        card.control("plug")

        terminal.wait().ok()
        with pcscd.fido2() as device:
            assert not Ctap2(device).info.options["clientPin"]

    @pytest.mark.parametrize("difference", ["tries", "credentials", "none"])
    def test_card_exchanged_at_the_question_is_not_erased(self, keyway, pcscd, difference):
        file = keyway.create_key(pin=PIN)
        second = ["--device", f"virtual:{file}"]
        options = creation_options(resident="required" if difference == "credentials" else "discouraged")
        id = keyway(*REGISTER, *second, input=options, env={"KEYWAY_PIN": PIN}).json()["id"]
        if difference == "tries":
            keyway("credentials", "list", *second, env={"KEYWAY_PIN": "wrong-pin"}).fails(5)
        first = pcscd.serve(pin=PIN)
        terminal = keyway.on_terminal("reset").expect("[y/N]")
        lift(pcscd, first)
        pcscd.serve(file)

        terminal.send("y\n").wait().fails(3, "not the key that was confirmed")

        assert id in keyway("virtual", "list", file).stdout


@pytest.mark.parametrize("is_twin", [True, False], ids=["twin", "same"])
@pytest.mark.parametrize(
    ("profile", "command"), [("standard", "config min-pin-length 6"), ("fingerprint", "fingerprints delete 0001")]
)
def test_confirmed_change_is_made_only_to_the_same_card(keyway, pcscd, profile, command, is_twin):
    card = pcscd.serve(profile=profile, pin=PIN)

    def state():
        with pcscd.fido2() as device:
            info = Ctap2(device).info
        return info.min_pin_length, info.options.get("uv")

    before = state()
    terminal = keyway.on_terminal(*command.split(), env={"KEYWAY_PIN": PIN}).expect("[y/N]")
    lift(pcscd, card)
    pcscd.serve(profile=profile, pin=PIN) if is_twin else card.control("plug")

    result = terminal.send("y\n").wait()

    result.fails(3, "not the key that was confirmed") if is_twin else result.ok()
    assert (state() == before) == is_twin


@pytest.mark.parametrize("pin", [None, PIN], ids=["no-PIN", "PIN"])
def test_full_card_makes_the_other_kind_of_credential(keyway, pcscd, pin):
    profile = keyway.folder / "profile.json"
    profile.write_text(json.dumps({"base": "ctap2.0", "discoverableSlots": 1}))
    pcscd.serve(profile=profile, pin=pin)

    results = [
        keyway(*REGISTER, input=creation_options(user, "preferred", credProps=True), env={"KEYWAY_PIN": pin})
        for user in "ab"
    ]

    assert [result.json()["clientExtensionResults"]["credProps"]["rk"] for result in results] == [True, False]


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
