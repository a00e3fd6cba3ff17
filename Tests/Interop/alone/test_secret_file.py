"""`keyway secret`: the same secret or none, whatever happens to the keys and the file."""

import json
import os
import random
import re
import shutil
import signal
import time

import pytest

from support import PROJECT
from support.clients import new_key
from support.ctap import ask
from support.faulty_key import FaultyKey, at
from support.secret_files import OTHER_PIN, PIN

pytest_plugins = ["support.secret_files"]


def set_pin(vault, key):
    vault.keyway("pin", "set", "--device", key, env={"KEYWAY_NEW_PIN": PIN}).ok()


@pytest.mark.parametrize("profile", ["standard", "ctap2.0", "ctap2.1-pre", "ctap2.2"])
def test_setting_a_pin_changes_no_secret(vault, profile):
    key = vault.key(profile=profile)
    said = vault.command("create", key).ok().stderr
    assert "secret add" in said and "prf" not in said
    secret = vault.get(key)

    set_pin(vault, key)

    assert re.fullmatch("[0-9a-f]{64}\n", secret) and vault.get(key) == secret
    vault.pins[key] = PIN
    assert vault.get(key) == secret


@pytest.mark.parametrize("profile", ["standard", "ctap2.0", "ctap2.1-pre", "ctap2.2"])
def test_a_key_that_had_a_pin_needs_it(vault, profile):
    key = vault.key(PIN, profile)
    vault.command("create", key).ok()
    vault.get(key)

    for vault.pins[key] in None, OTHER_PIN:
        vault.command("get", key).fails(5, "PIN")


def test_keys_with_and_without_a_pin_in_one_file(keyway, vault):
    guarded, bare, finger = vault.key(PIN), vault.key(), vault.key(profile="fingerprint")
    vault.command("create", guarded).ok()
    before = vault.file.read_text()
    vault.command("add", guarded, new=bare).fails(2, "no PIN", "--yes")
    assert vault.file.read_text() == before
    vault.command("add", guarded, "--yes", new=bare).ok()
    vault.command("add", bare, "--yes", new=finger).ok()
    secret = vault.get(guarded)
    assert vault.get(bare) == vault.get(finger) == secret
    set_pin(vault, bare)
    assert vault.get(bare) == secret
    for stranger in vault.key(), vault.key(PIN), vault.key(profile="u2f"):
        assert vault.command("get", stranger).returncode in (3, 4)

    for key in bare, guarded:
        keyway("config", "always-uv", "on", "--yes", "--device", key, env={"KEYWAY_PIN": PIN}).ok()

    assert vault.get(guarded) == secret
    for vault.pins[bare] in None, PIN:
        vault.command("get", bare).fails(5, "always-UV", "config always-uv off")


def test_a_key_that_states_uv_and_has_no_pin_counts_as_having_none(keyway, vault):
    guarded = vault.key(PIN)
    trezor = new_key(keyway, "ctap2.0", options={"clientPin": None, "uv": False}, claimsUv=True).device
    vault.command("create", guarded).ok()

    vault.command("add", guarded, new=trezor).fails(2, "no PIN", "--yes")
    vault.command("add", guarded, "--yes", new=trezor).ok()

    assert vault.get(trezor) == vault.get(guarded)
    assert [key["verified"] for key in vault.list()] == [True, False]


def test_a_slip_in_the_label_gives_no_other_secret(vault):
    key = vault.key()
    vault.command("create", key).ok()

    assert vault.get(key, "caf\u00e9") == vault.get(key, "cafe\u0301") != vault.get(key, "cafe")
    vault.command("get", key, "restic\r").fails(2, "line break")
    vault.command("get", key, "-raw").fails(2, "--raw")


def test_the_sample_gives_its_secret(keyway, vault):
    shutil.copy(PROJECT / "Tests/Fixtures/secret-1.key", vault.file)
    known = json.loads((PROJECT / "Tests/Fixtures/secret-1.json").read_text())
    for pin, credentials in zip((PIN, None), known["keys"], strict=True):
        key = vault.key(pin)
        keyway("virtual", "import", key.removeprefix("virtual:"), input=credentials).ok()

        assert vault.get(key, "restic") == known["restic"] + "\n"


def test_the_first_pin_is_not_tried_on_a_new_key_that_is_attached_alone(keyway, vault, pcscd):
    vault.command("create", vault.key(PIN)).ok()
    card = pcscd.serve(keyway.create_key(pin=OTHER_PIN))
    [reader] = [key["device"] for key in keyway("list", "--device", "nfc", "--json").json()]
    vault.pins = {"nfc": PIN, reader: OTHER_PIN}

    vault.command("add", "nfc", new=reader).fails(3, "no security key")

    assert ask(card, "status")["pinChecks"] == 0


def test_the_pin_is_typed_once_for_three_touches(keyway, vault):
    key = keyway.serve(pin=PIN)
    terminal = keyway.on_terminal("secret", "create", vault.file, "--device", key.device, "--json")

    events = [json.loads(line)["event"] for line in terminal.send_secret(PIN).wait().ok().stderr.splitlines()]

    assert (terminal.screen.count("PIN"), events.count("touch")) == (1, 3)


def test_a_key_whose_secret_changes_is_refused(keyway, vault):
    assertions = []

    def garbled_once_sealed(request, ask_key):
        reply = ask_key()
        if (start := reply.payload.find(b"hmac-secret")) < 0:
            return reply.reports()
        assertions.append(payload := bytearray(reply.payload))
        payload[start + 20] ^= len(assertions) > 1
        return request.reply(bytes(payload)).reports()

    with FaultyKey(keyway.serve(), at(2, garbled_once_sealed)) as key:
        vault.command("create", key.device).fails(3, "same secret twice")

    assert not vault.file.exists()


def test_nothing_is_overwritten_and_no_key_joins_twice(keyway, vault):
    key = vault.key(PIN)
    vault.command("create", key).ok()
    before = vault.file.read_text()

    vault.command("create", key).fails(2, "exists")
    vault.command("add", key, new=key).fails(7, "already opens")
    vault.command("add", vault.key(), new=vault.key(PIN)).fails(4, "secret list")
    vault.command("remove", key, vault.list()[0]["id"], "--yes").fails(2, "last key")
    vault.command("get", key, "").fails(2, "empty")
    keyway("secret", "create", "missing/vault.key", "--device", key).fails(1, "cannot write")

    assert vault.file.read_text() == before and vault.file.stat().st_mode & 0o777 == 0o600


def test_the_new_key_may_be_among_the_first_ones(keyway, vault):
    first, new = vault.key(PIN), vault.key(OTHER_PIN)
    vault.command("create", first).ok()

    vault.command("add", first, "--device", new, new=new).ok()

    assert vault.get(new) == vault.get(first)


def test_removing_the_wrong_one_of_two_is_noticed(keyway, vault):
    kept, lost = vault.key(), vault.key()
    vault.command("create", kept, "--name", "keyring").ok()
    vault.command("add", kept, "--name", "drawer", new=lost).ok()

    def remove(name):
        terminal = keyway.on_terminal("secret", "remove", vault.file, name, "--device", kept)
        return terminal.expect(f"{name} (").expect("Go ahead?").send("y\n").wait()

    remove("keyring").fails(4, "nothing was removed")
    remove("drawer").ok()

    assert [key["name"] for key in vault.list()] == ["keyring"]
    vault.command("get", lost).fails(4)


def test_a_changed_file_gives_the_same_secret_or_none(vault):
    key = vault.key()
    vault.command("create", key).ok()
    secret, whole, document = vault.get(key), vault.file.read_text(), vault.document()
    vault.file.write_bytes(f"\ufeff{whole}\n".replace("\n", "\r\n").encode())
    assert vault.get(key) == secret

    slot = document["keys"][0]
    changes = [{"salt": "AAAA"}, {"keys": []}, {"keys": 1}, {"version": 2}, {"format": "other"}]
    changes += [{"keys": [slot | {name: value}]} for name in ("nonce", "sealed") for value in ("", "AAAA", "A" * 64)]
    for text in ["", whole[:-20], *(json.dumps(document | change) for change in changes)]:
        vault.file.write_text(text)
        vault.command("get", key).fails(2, "vault.key")
        assert vault.file.read_text() == text


def test_a_link_stays_a_link_and_the_file_its_owners(vault):
    key, real = vault.key(), vault.file.with_name("real.key")
    vault.command("create", key).ok()
    vault.file.rename(real).chmod(0o640)
    vault.file.symlink_to(real.name)
    owner = os.geteuid() or 1234
    os.chown(real, owner, -1)

    vault.command("add", key, new=vault.key()).ok()

    assert vault.file.is_symlink() and len(vault.list()) == 2
    assert (real.stat().st_uid, real.stat().st_mode & 0o777) == (owner, 0o640)


def test_keys_added_side_by_side_are_all_kept(vault):
    first, spares = vault.key(), [vault.key() for _ in range(6)]
    vault.command("create", first).ok()

    for run in [vault.command("add", first, new=spare, start=True) for spare in spares]:
        run.wait().ok()

    assert {vault.get(key) for key in spares} == {vault.get(first)}


def test_200_kills_leave_the_file_whole(vault):
    first, spare, chance = vault.key(), vault.key(), random.Random(30)
    vault.command("create", first).ok()
    secret, before = vault.get(first), vault.file.read_text()
    began = time.monotonic()
    vault.command("add", first, new=spare).ok()
    lasts, outcomes = time.monotonic() - began, set()

    for _ in range(200):
        vault.file.write_text(before)
        run = vault.command("add", first, new=spare, start=True)
        time.sleep(lasts * chance.uniform(0.5, 1.2))
        run.stop(signal.SIGKILL)
        outcomes.add(is_added := vault.file.read_text() != before)
        assert not is_added or vault.get(spare) == secret
        lasts *= 0.9 if is_added else 1.1  # Keeps the kills near the write.

    assert outcomes == {False, True}
