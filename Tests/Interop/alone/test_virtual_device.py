"""What a ceremony says when its device is a virtual key that is missing, damaged or unable to verify."""

import contextlib
import json
import os
import shlex
import sqlite3

import pytest

from support import wait_until

REGISTER = ["register", "--rp", "example.com", "--user", "alice"]


def test_missing_file_is_made_with_a_notice_once(keyway):
    first, second = (keyway(*REGISTER, "--device", "virtual:typo.db", "--json").ok() for _ in range(2))

    def notices(result):
        return [line["message"] for line in map(json.loads, result.stderr.splitlines()) if line["event"] == "notice"]

    assert notices(first) == ["Made a new virtual key in typo.db, since there was none."]
    assert notices(second) == []


READERS = [
    *("list", "info", "doctor --self-test", "assert --rp example.com"),
    *("credentials list", "pin status", "fingerprints list", "reset --yes"),
]


@pytest.mark.parametrize("command", READERS)
def test_reading_a_missing_file_fails_and_makes_nothing(keyway, command):
    (keyway.folder / "empty.db").touch()

    for file in ("typo.db", "empty.db"):
        keyway(*command.split(), "--device", f"virtual:{file}").fails(2, file, "keyway virtual create")

    assert {path.name: path.read_bytes() for path in keyway.folder.glob("*.db*")} == {"empty.db": b""}


@pytest.mark.parametrize("command", [*READERS, "doctor", "metadata show", "pin change"])
def test_reading_makes_no_data_folder(keyway, command):
    result = keyway(*command.split(), env={"KEYWAY_DEVICE": "virtual"})

    assert "unknown" not in result.stderr and not keyway.home.exists()


def test_refused_registration_makes_no_key(keyway):
    keyway(*REGISTER, "--verification", "required", "--device", "virtual:typo.db").fails(5)

    assert not (keyway.folder / "typo.db").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's files")
def test_what_root_makes_in_a_users_folder_is_that_users(keyway):
    os.chown(keyway.folder, 4711, 4712)
    home = keyway.folder / "share/keyway"
    register = [*REGISTER, "--device", "virtual"]
    keyway(*register, env={"KEYWAY_HOME": home}).ok()

    with contextlib.closing(sqlite3.connect(home / "virtual.db", isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT * FROM identity")
        writer = keyway.start(*register, env={"KEYWAY_HOME": home})
        journal = home / "virtual.db-journal"
        wait_until(lambda: journal.exists() and journal.stat().st_size, "the journal")
        owners = {(path.stat().st_uid, path.stat().st_gid) for path in (home.parent, home, *home.iterdir())}

    assert owners == {(4711, 4712)}
    writer.wait().ok()


def test_damaged_file_does_not_fall_back(keyway):
    (keyway.folder / "damaged.db").write_bytes(b"not a database" * 100)

    keyway(*REGISTER, "--device", "virtual:damaged.db", "--fallback", "virtual:other.db").fails(2, "damaged.db")

    assert not (keyway.folder / "other.db").exists()


@pytest.mark.parametrize("profile", ["standard", "u2f", "ctap2.0", "always-uv"])
def test_hint_gives_options_with_which_the_key_can_verify(keyway, profile):
    command = ["keyway", *REGISTER, "--verification", "required"]
    failed = keyway("virtual", "run", "--profile", profile, "--", *command)
    assert failed.returncode != 0

    suggested = shlex.split(failed.stderr.split("`")[1])

    assert (suggested[:3], suggested[-1]) == (["keyway", "virtual", "run"], "COMMAND")
    keyway(*suggested[1:-1], *command).ok()


def test_device_to_paste_is_quoted(keyway):
    made = keyway("virtual", "create", "my key; x.db").ok()

    assert shlex.split(made.stdout.split("--device ")[1]) == ["virtual:my key; x.db"]
