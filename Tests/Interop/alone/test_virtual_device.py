"""What a ceremony says when its device is a virtual key that is missing, damaged or unable to verify."""

import json
import shlex

import pytest

REGISTER = ["register", "--rp", "example.com", "--user", "alice"]


def test_missing_file_is_made_with_a_notice_once(keyway):
    first, second = (keyway(*REGISTER, "--device", "virtual:typo.db", "--json").ok() for _ in range(2))

    def notices(result):
        return [line["message"] for line in map(json.loads, result.stderr.splitlines()) if line["event"] == "notice"]

    assert notices(first) == ["Made a new virtual key in typo.db, since there was none."]
    assert notices(second) == []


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
