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


# A child, a grandchild, one that ignores SIGTERM, a stopped one, and an orphan in a session of its own.
FAMILY = """
    sleep 600 & echo $! >>pids
    sh -c 'sleep 600 & echo $! >>pids; wait' &
    sh -c 'trap "" TERM HUP INT; echo $$ >>pids; exec sleep 600' &
    sh -c 'echo $$ >>pids; kill -STOP $$' &
    (setsid sh -c 'echo $$ >>pids; exec sleep 600' &)
    until [ $(wc -l <pids) = 5 ]; do sleep 0.02; done
    echo started
"""


@pytest.fixture
def survivors(keyway):
    """Lists those of FAMILY that are running, and kills them after the test."""

    def running():
        return [pid for pid in map(int, (keyway.folder / "pids").read_text().split()) if is_running(pid)]

    yield running
    for pid in running():
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_nothing_outlives_a_signal(keyway, survivors, send, number):
    run = keyway.start("virtual", "run", "--", "sh", "-c", FAMILY + "wait").wait_for("started")
    assert len(survivors()) == 5

    send(run.pid, number)

    assert run.wait().returncode in (-number, 128 + number)
    wait_until(lambda: not survivors(), "the command's children to end")


def test_nothing_outlives_the_command_and_each_may_tidy_up(keyway, survivors):
    tidy = "sh -c 'trap \"touch tidied; exit\" TERM; touch ready; while :; do sleep 0.02; done' &"
    script = f"{tidy}\n{FAMILY}\nuntil [ -e ready ]; do sleep 0.02; done; exit 9"

    assert keyway("virtual", "run", "--", "sh", "-c", script).returncode == 9

    assert not survivors() and (keyway.folder / "tidied").exists()


def test_terminal_serves_prompts_and_job_control(keyway):
    shell = ["sh", "-c", 'PS1="outer$ " exec bash --norc -i </dev/tty >/dev/tty 2>&1']
    terminal = keyway.on_terminal(prefix=shell).expect("outer$ ")

    terminal.send(f"keyway virtual run --pin 4711 -- env -u KEYWAY_PIN {' '.join(REGISTER)} --verification required\n")
    terminal.expect("required").send_secret("4711").expect("attestationObject").expect("outer$ ")

    terminal.send("keyway virtual run -- sh -c 'echo $((6*7)); read word; echo got $word; exec cat'\n").expect("42")
    terminal.send("\x1a").expect("Stopped").expect("outer$ ").send("fg\n").expect("exec cat")
    terminal.send("it\n").expect("got it").send("\x03").expect("outer$ ").send("echo is $?\n").expect("is 130")

    terminal.send("PS1=inner'> ' keyway virtual run -- bash --norc\n").expect("inner> ")
    terminal.send("sh -c 'echo $((7*8)); exec cat'\n").expect("56").send("\x1a").expect("Stopped").expect("inner> ")
    terminal.send("exec sh -c 'exit 9'\n").expect("outer$ ").send("echo is $?\n").expect("is 9")


def test_own_pin_prompt_and_fallback_are_not_passed_on(keyway):
    env = {"KEYWAY_PIN": "real", "KEYWAY_ASKPASS": "/bin/echo", "KEYWAY_FALLBACK": "virtual", "KEYWAY_PINS": "kept"}

    names = {line.split("=")[0] for line in keyway("virtual", "run", "--", "env", env=env).ok().stdout.splitlines()}

    assert names & set(env) == {"KEYWAY_PINS"}


def test_file_is_made_and_kept(keyway):
    options = ["virtual", "run", "--file", "key.db", "--pin", "4711"]
    made = keyway(*options, "--", *REGISTER, "--verification", "required").json()
    (keyway.folder / "made.json").write_text(json.dumps(made))

    sign = ["keyway", "assert", "--rp", "example.com", "--credential", "made.json", "--verification", "required"]
    signed = keyway(*options, "--profile", "standard", "--", *sign)

    assert signed.json()["id"] == made["id"]


@pytest.mark.parametrize(
    ("made", "asked", "words"),
    [
        ([], ["--profile", "u2f"], 'profile "standard", not "u2f"'),
        (["--profile", "u2f"], ["--profile", "standard"], 'profile "u2f", not "standard"'),
        (["--profile", "one.json"], ["--profile", "two.json"], "members differ"),
        ([], ["--pin", "4711"], "no PIN"),
        (["--pin", "4711"], ["--pin", "4712"], "another PIN"),
        ([], ["--seed", "1"], "no seed"),
        (["--seed", "1"], ["--seed", "2"], "another seed"),
    ],
)
def test_what_disagrees_with_the_file_is_refused(keyway, made, asked, words):
    for slots, name in enumerate(["one.json", "two.json"], 1):
        (keyway.folder / name).write_text(json.dumps({"discoverableSlots": slots}))
    keyway("virtual", "create", "key.db", *made).ok()
    before = (keyway.folder / "key.db").read_bytes()

    keyway("virtual", "run", "--file", "key.db", *asked, "touch", "ran").fails(2, "key.db", words)
    keyway("virtual", "import", "key.db", *asked, input=[]).fails(2, "key.db", words)

    assert (keyway.folder / "key.db").read_bytes() == before and not (keyway.folder / "ran").exists()
    for options in (made, []):
        keyway("virtual", "run", "--file", "key.db", *options, "true").ok()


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
