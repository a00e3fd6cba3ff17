"""Two keys at once: the right one is used, the other stops blinking, and a PIN goes to one key alone."""

import pytest

from support import wait_until
from support.clients import (
    PIN,
    Fido2Client,
    creation_options,
    devices,
    foreign_ids,
    is_blinking,
    new_key,
    request_options,
)
from support.ctap import ask
from support.faulty_key import INIT, FaultyKey, at
from support.managers import info
from support.prompts import ASSERT, REGISTER
from support.servers import PyWebAuthn

OTHER_PIN = "battery-staple"


def make_wait(*keys):
    for key in keys:
        key.control("presence", "wait")


def wait_until_blinking(*keys):
    wait_until(lambda: all(map(is_blinking, keys)), "the keys to blink")


def wait_until_dark(key):
    wait_until(lambda: not is_blinking(key), "the key to stop blinking", timeout=20)  # By itself it stops after 30 s.


def counts(key):
    status = ask(key, "status")
    return status["touches"], status["pinChecks"]


def holds(key, id, pin=None):
    key.control("presence", "approve")
    return Fido2Client(key, pin).get(request_options(id))["id"] == id


@pytest.mark.parametrize("profile", ["standard", "ctap2.0", "u2f"])
@pytest.mark.parametrize("touched", [0, 1])
def test_the_key_that_is_touched_registers(keyway, profile, touched):
    keys = [new_key(keyway, profile), new_key(keyway)]
    make_wait(*keys)
    run = keyway.start(*REGISTER, *devices(*keys), input=creation_options())
    wait_until_blinking(*keys)

    keys[touched].control("touch")
    made = run.wait().json()

    wait_until_dark(keys[1 - touched])
    assert (counts(keys[touched]), counts(keys[1 - touched])) == ((1, 0), (0, 0))
    assert holds(keys[touched], made["id"])


@pytest.mark.parametrize("profile", ["standard", "ctap2.0"])
def test_pin_is_asked_once_after_the_choice_and_goes_to_that_key(keyway, profile):
    other, chosen = new_key(keyway, profile, OTHER_PIN), new_key(keyway, profile, PIN)
    make_wait(other, chosen)
    server = PyWebAuthn(verification="required")
    terminal = keyway.on_terminal(*REGISTER, *devices(other, chosen), input=server.creation_options())
    wait_until_blinking(other, chosen)
    assert "PIN" not in terminal.screen

    chosen.control("touch")
    terminal.expect("PIN")
    wait_until_dark(other)
    terminal.send(PIN + "\n")
    wait_until_blinking(chosen)
    chosen.control("touch")

    assert server.register(terminal.wait().json()).user_verified
    assert terminal.screen.count("PIN") == 1
    assert (counts(chosen), counts(other)) == ((2, 1), (0, 0))


@pytest.mark.parametrize("other_profile", ["standard", "ctap2.0", "u2f"])
@pytest.mark.parametrize("verification", ["discouraged", "preferred"])
def test_the_key_that_holds_the_credential_needs_no_choosing(keyway, other_profile, verification):
    other = new_key(keyway, other_profile, None if other_profile == "u2f" else OTHER_PIN)
    holder = new_key(keyway, pin=PIN)
    id = Fido2Client(holder).create(creation_options())["id"]
    make_wait(other)
    options = request_options(*foreign_ids(10), id, verification=verification)

    response = keyway(*ASSERT, *devices(other, holder), input=options, env={"KEYWAY_PIN": PIN}).json()

    assert response["id"] == id
    assert (counts(holder), counts(other)) == ((2, int(verification == "preferred")), (0, 0))


def test_key_that_cannot_serve_stays_dark(keyway):
    old, new = new_key(keyway, "u2f"), new_key(keyway)

    made = keyway(*REGISTER, *devices(old, new), input=creation_options(resident="required")).json()

    assert counts(old) == (0, 0)
    assert holds(new, made["id"])


def test_excluded_key_ends_the_ceremony_only_if_it_is_the_one_touched(keyway):
    registered, fresh = new_key(keyway), new_key(keyway)
    options = creation_options(exclude=[Fido2Client(registered).create(creation_options())["id"]])
    make_wait(registered, fresh)

    for touched, status in ((registered, 7), (fresh, 0)):
        run = keyway.start(*REGISTER, *devices(registered, fresh), input=options)
        wait_until_blinking(registered, fresh)
        touched.control("touch")

        assert run.wait().returncode == status, run.result()
        wait_until_dark(registered)
        wait_until_dark(fresh)


def test_keys_come_and_go_in_mid_ceremony(keyway):
    leaving, staying, arriving = (new_key(keyway) for _ in range(3))
    make_wait(leaving, staying)
    arriving.control("unplug")
    run = keyway.start(*REGISTER, *devices(leaving, staying, arriving), input=creation_options())
    wait_until_blinking(leaving, staying)

    leaving.control("unplug")
    arriving.control("plug")

    assert holds(arriving, run.wait().json()["id"])
    wait_until_dark(staying)


@pytest.mark.parametrize("reports", [[], [b"\xff" * 4 + b"\xbf\0\1\x7f" + bytes(56)]], ids=["silent", "failing"])
def test_broken_key_does_not_stop_a_good_one(keyway, reports):
    good, server = new_key(keyway, pin=PIN), PyWebAuthn(verification="required")

    with FaultyKey(new_key(keyway), at(INIT, lambda request, ask_key: reports)) as broken:
        run = keyway(*REGISTER, *devices(broken, good), input=server.creation_options(), env={"KEYWAY_PIN": PIN})

    assert server.register(run.json()).user_verified


def test_scripted_pin_is_not_tried_on_a_second_key(keyway):
    keys = [new_key(keyway, pin=OTHER_PIN) for _ in range(2)]

    run = keyway(*REGISTER, *devices(*keys), input=creation_options(verification="required"), env={"KEYWAY_PIN": PIN})

    run.fails(5, "wrong PIN")
    assert sum(counts(key)[1] for key in keys) == 1


def test_when_no_key_holds_the_credential_none_blinks(keyway):
    keys = [new_key(keyway), new_key(keyway, "u2f")]

    keyway(*ASSERT, *devices(*keys), input=request_options(*foreign_ids(1))).fails(4, "example.com")

    assert [counts(key) for key in keys] == [(0, 0)] * 2


def test_a_script_must_name_the_key_to_manage_and_a_person_touches_it(keyway):
    other, chosen = new_key(keyway), new_key(keyway)
    command = ["pin", "set", *devices(other, chosen)]
    keyway.env["KEYWAY_NEW_PIN"] = PIN

    keyway(*command).fails(2, "several", "--device")
    make_wait(other, chosen)
    terminal = keyway.on_terminal(*command)
    wait_until_blinking(other, chosen)
    chosen.control("touch")
    terminal.wait().ok()

    assert [info(key).options["clientPin"] for key in (other, chosen)] == [False, True]


class TestWithACard:
    def test_tap_wins_over_a_blinking_key(self, keyway, pcscd):
        plugged, card = new_key(keyway), pcscd.serve()
        make_wait(plugged)
        card.control("unplug")
        pcscd.wait_for_card(present=False)
        run = keyway.start(*REGISTER, *devices(plugged), "--device", "nfc", input=creation_options())
        wait_until_blinking(plugged)

        card.control("plug")

        assert holds(card, run.wait().json()["id"])
        wait_until_dark(plugged)

    def test_card_that_lies_on_a_reader_is_not_reset_in_place_of_the_key(self, keyway, pcscd):
        """A card needs no touch, so nothing would show that the user meant it."""
        plugged, card = new_key(keyway), pcscd.serve()
        id = Fido2Client(card).create(creation_options())["id"]
        make_wait(plugged)

        keyway.on_terminal("reset", "--yes", *devices(plugged), "--device", "nfc").wait().fails(2, "--device")

        assert holds(card, id)

    @pytest.mark.parametrize("pin", [None, PIN])
    def test_expired_tap_is_renewed(self, keyway, pcscd, pin):
        """A card says "cut my power" with the status that otherwise means three wrong PINs."""
        card, server = pcscd.serve(pin=pin), PyWebAuthn(verification="preferred")
        card.control("fault", "error", "0x34", "on", "makeCredential")

        result = keyway(*REGISTER, input=server.creation_options(), env={"KEYWAY_PIN": pin})

        assert server.register(result.json()).user_verified == bool(pin)
