"""`credentials diff`, on passkeys that python-fido2 made."""

import pytest

from support.clients import PIN, devices
from support.managers import key_with, pin_tries

SPARE_PIN = "another-pin"
PINS = {"KEYWAY_PIN": PIN, "KEYWAY_SECOND_PIN": SPARE_PIN}
MAIN = [
    ("renamed.example", "old", "1"),
    ("new-id.example", "amy", "2"),
    ("twins.example", "admin", "3"),
    ("twins.example", "admin", "4"),
    ("main.example", "bob"),
    ("nameless.example", "", "5"),
]
SPARE = [
    ("renamed.example", "new", "1"),
    ("new-id.example", "amy", "6"),
    ("twins.example", "admin", "4"),
    ("spare.example", "bob"),
    ("nameless.example", "", "7"),
]


@pytest.fixture
def keys(keyway):
    return key_with(keyway, MAIN), key_with(keyway, SPARE, SPARE_PIN)


def test_passkeys_pair_by_user_id_and_then_by_name(keyway, keys):
    (keyway.folder / "pin").write_bytes(b"\xef\xbb\xbf" + SPARE_PIN.encode() + b"\r\n")

    found = keyway(
        "credentials", "diff", *devices(*keys), "--second-pin-file", "pin", "--json", env={"KEYWAY_PIN": PIN}
    ).json()

    assert {place: [entry["rpId"].split(".")[0] for entry in entries] for place, entries in found.items()} == {
        "both": ["new-id", "renamed", "twins"],
        "first": ["main", "nameless", "twins"],
        "second": ["nameless", "spare"],
    }
    assert found["first"][-1]["userId"] == "Mw"


def test_the_first_pin_never_reaches_the_second_key(keyway, keys):
    keyway("credentials", "diff", *devices(*keys), env={"KEYWAY_PIN": PIN}).fails(5, "--second-pin-file")

    assert pin_tries(keys[1]) == 8


def test_a_key_is_not_compared_with_itself(keyway, keys):
    (keyway.folder / "alias").symlink_to(keys[0].socket)
    same_pins = {"KEYWAY_PIN": PIN, "KEYWAY_SECOND_PIN": PIN}

    for other in [keys[0].device, "socket:alias"]:
        keyway("credentials", "diff", *devices(keys[0]), "--device", other, env=same_pins).fails(2, "same key twice")


def test_one_key_is_too_few_for_a_script(keyway, keys):
    keyway("credentials", "diff", *devices(keys[0]), env=PINS).fails(2, "two keys", "--device twice")


@pytest.mark.parametrize("is_same", [False, True], ids=["spare", "first-again"])
def test_keys_take_turns_in_one_port(keyway, keys, is_same):
    (port := keyway.folder / "port").symlink_to(keys[0].socket)
    terminal = keyway.on_terminal("credentials", "diff", env={"KEYWAY_DEVICE": f"socket:{port}"}).send_secret(PIN)

    terminal.wait_for("Plug in")
    keys[0].control("unplug")
    if is_same:
        keys[0].control("plug")
    else:
        port.unlink()
        port.symlink_to(keys[1].socket)
    result = terminal.send_secret(PIN if is_same else SPARE_PIN).wait()

    if is_same:
        result.fails(2, "same key twice")
    else:
        assert "3 on both keys, 3 on the first only, 2 on the second only" in result.ok().stdout


def test_cards_take_turns_on_one_reader(keyway, pcscd):
    files = [keyway.create_key(pin=pin) for pin in (PIN, SPARE_PIN)]
    register = ["register", "--rp", "example.com", "--user", "amy", "--discoverable", "--device"]
    keyway(*register, f"virtual:{files[0]}", env=PINS).ok()
    card = pcscd.serve(files[0])

    job = keyway.start("credentials", "diff", "--json", "--timeout", 60, env=PINS).wait_for("Plug in or tap")
    card.control("unplug")
    pcscd.wait_for_card(present=False)
    pcscd.serve(files[1])

    assert [len(entries) for entries in job.wait().json().values()] == [0, 1, 0]


def test_no_second_key_comes(keyway, keys):
    keyway("credentials", "diff", *devices(keys[0]), "--timeout", 3, env=PINS).fails(3, "no second key")
