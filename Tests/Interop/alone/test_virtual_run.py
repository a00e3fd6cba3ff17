"""`keyway virtual run`: its key, and what its command inherits."""

import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support import PATIENCE, wait_until
from support.cli import BINARY

REGISTER = ["keyway", "register", "--rp", "example.com", "--user", "alice"]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def state_of(key):
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as reply:
        connection.connect(f"{key.socket}.state")
        return json.loads(reply.read() or "{}").get("keywayVirtualKey")


def test_bytes_that_are_not_utf8_reach_the_command(keyway):
    script = b'printf "%s|" "$1" "$ODD"'
    env = {**{os.fsencode(k): os.fsencode(v) for k, v in keyway.env.items()}, b"ODD": b"caf\xe9"}

    command = [BINARY, "virtual", "run", "--", "sh", "-c", script, "sh", b"\xff\xfe"]
    result = subprocess.run(command, env=env, capture_output=True, timeout=PATIENCE)

    assert (result.returncode, result.stdout) == (0, b"\xff\xfe|caf\xe9|")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGUSR1])
def test_command_ends_with_its_wrapper(keyway, number):
    script = "trap '' TERM HUP; echo $$ >pid; echo started; exec sleep 600 >/dev/null 2>&1"
    run = keyway.start("virtual", "run", "--", "sh", "-c", script).wait_for("started")
    pid = int((keyway.folder / "pid").read_text())

    os.kill(int(Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[1]), number)

    try:
        wait_until(lambda: not is_running(pid), "the command to end")
    finally:
        if is_running(pid):
            os.kill(pid, signal.SIGKILL)
    assert run.wait().returncode == -number


def test_own_pin_prompt_and_fallback_are_not_passed_on(keyway):
    env = {"KEYWAY_PIN": "real", "KEYWAY_ASKPASS": "/bin/echo", "KEYWAY_FALLBACK": "virtual", "KEYWAY_PINS": "kept"}

    names = {line.split("=")[0] for line in keyway("virtual", "run", "--", "env", env=env).ok().stdout.splitlines()}

    assert names & set(env) == {"KEYWAY_PINS"}


def test_file_is_made_kept_and_not_reshaped(keyway):
    options = ["virtual", "run", "--file", "key.db", "--pin", "4711"]
    made = keyway(*options, "--", *REGISTER, "--verification", "required").json()
    (keyway.folder / "made.json").write_text(json.dumps(made))

    sign = ["keyway", "assert", "--rp", "example.com", "--credential", "made.json", "--verification", "required"]
    signed = keyway(*options, "--profile", "u2f", "--", *sign)

    assert signed.json()["id"] == made["id"]


def test_a_pin_for_an_existing_key_without_one_gets_a_notice_that_helps(keyway):
    keyway("virtual", "create", "key.db").ok()
    run = ["virtual", "run", "--file", "key.db", "--pin", "4711", "--", *REGISTER, "--verification", "required"]

    assert "To set it: keyway pin set --device virtual:key.db" in keyway(*run).fails(5, "has no PIN").stderr
    keyway("pin", "set", "--device", "virtual:key.db", env={"KEYWAY_NEW_PIN": "4711"}).ok()

    assert keyway(*run).ok().stderr == ""


def test_one_command_line_serves_every_profile(keyway):
    for profile in keyway("virtual", "profiles", "--json").json():
        has_pin = profile["options"].get("clientPin") is not None
        options = ["--profile", profile["name"], "--pin", "4711"]
        script = f'{" ".join(REGISTER)} >/dev/null && echo "pin=$KEYWAY_PIN"'

        result = keyway("virtual", "run", *options, "--", "sh", "-c", script).ok()

        assert result.stdout == ("pin=4711\n" if has_pin else "pin=\n")
        assert ("passed over" in result.stderr) != has_pin
        assert ("passed over" in keyway("virtual", "create", f"{profile['name']}.db", *options).ok().stderr) != has_pin


def test_bad_pin_makes_no_file_and_runs_nothing(keyway):
    keyway("virtual", "run", "--file", "key.db", "--pin", "1", "--", "touch", "ran").fails(2, "at least 4")
    keyway("virtual", "run", "--pin", "4711", "--pin-file", "-", "--", "touch", "ran").fails(2, "not both")

    assert not (keyway.folder / "key.db").exists() and not (keyway.folder / "ran").exists()


def test_state_socket_follows_the_user_and_outlasts_the_plug(served_key):
    assert state_of(served_key) == {"approvesByItself": True}
    for action in (["presence", "wait"], ["account", "Alice  van Dijk"], ["unplug"]):
        served_key.control(*action)
    assert state_of(served_key) == {"approvesByItself": False, "account": "Alice  van Dijk"}

    served_key.control("account", "clear")

    assert state_of(served_key) == {"approvesByItself": False}
    assert served_key.control("log").stdout == ""


def test_state_socket_does_not_speak_for_another_program(served_key):
    served_key.control("unplug")
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(served_key.socket))

        assert state_of(served_key) is None
