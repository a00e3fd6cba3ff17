"""`keyway virtual serve` and `run`: their sockets, their environment, and how they end."""

import json
import os
import signal
import stat
import sys
from pathlib import Path

import pytest
from fido2.ctap2 import ClientPin, Ctap2

from support import PROJECT, wait_until
from support.ctap import CLIENT_DATA_HASH, make, status_of

SHOW_ENVIRONMENT = [sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_sockets_are_private_and_removed_on_exit(keyway, number):
    arguments = ["virtual", "serve", "key.db", "--socket", "key", "--control", "control"]
    server = keyway.start(*arguments, preexec_fn=lambda: os.umask(0)).wait_for("ready")
    sockets = [keyway.folder / "key", keyway.folder / "control"]
    assert [path.stat().st_mode for path in sockets] == [stat.S_IFSOCK | 0o600] * 2

    result = server.stop(number)

    assert (result.returncode, result.stdout) == (0, "ready\n")
    assert not any(path.exists() for path in sockets)


def test_only_a_dead_servers_socket_is_replaced(keyway, served_key):
    again = ["virtual", "serve", served_key.file, "--socket", served_key.socket]
    keyway(*again).fails(1, str(served_key.socket), "already")
    served_key.fido2().close()
    keyway("virtual", "serve", served_key.file, "--socket", served_key.file).fails(1, "already")
    assert served_key.file.is_file()

    served_key.process.stop(signal.SIGKILL)

    keyway.start(*again).wait_for("ready")
    served_key.fido2().close()


def test_connections_keep_their_own_pin_tokens_until_the_pin_changes(served_key):
    """So that tests which run in parallel can share a key."""
    with served_key.fido2() as one, served_key.fido2() as other:
        mine, theirs = ClientPin(Ctap2(one)), ClientPin(Ctap2(other))
        mine.set_pin("4711")

        def register_after(interference):
            proof = mine.protocol.authenticate(mine.get_pin_token("4711"), CLIENT_DATA_HASH)
            interference()
            return status_of(make, mine.ctap, pin_uv_param=proof, pin_uv_protocol=mine.protocol.VERSION)

        assert register_after(lambda: theirs.get_pin_token("4711")) == "SUCCESS"
        assert register_after(lambda: theirs.change_pin("4711", "4711")) == "PIN_AUTH_INVALID"
        wrong = [status_of(pin.get_pin_token, "0000") for pin in (mine, theirs, mine)]
        assert wrong == ["PIN_INVALID", "PIN_INVALID", "PIN_AUTH_BLOCKED"]


def test_serve_names_mistakes(keyway):
    keyway("virtual", "serve", "key.db").fails(2, "--socket", "--usb", "--nfc")
    keyway("virtual", "serve", "key.db", "--nfc", "--nfc-port", "70000").fails(2, "--nfc-port")
    assert not (keyway.folder / "key.db").exists()
    keyway("virtual", "serve", "key.db", "--socket", "s" * 200).fails(1, "107 bytes")


def test_file_that_fails_while_served_is_reported(served_key):
    with served_key.fido2() as device:
        ctap = Ctap2(device)
        intact = served_key.file.read_bytes()
        served_key.file.write_bytes(b"not a key" * 100)
        assert status_of(make, ctap) == "OTHER"
        assert "damaged" in served_key.process.stderr

        served_key.file.write_bytes(intact)
        assert status_of(make, ctap) == "SUCCESS"


def test_run_sets_the_environment_and_leaves_nothing(keyway):
    inherited = {"KEYWAY_PIN": "a real PIN", "KEYWAY_FALLBACK": "virtual", "OTHER": "kept"}

    seen = keyway("virtual", "run", "--", *SHOW_ENVIRONMENT, env=inherited).json()

    assert "KEYWAY_PIN" not in seen and "KEYWAY_FALLBACK" not in seen and seen["OTHER"] == "kept"
    kind, socket = seen["KEYWAY_DEVICE"].split(":")
    assert kind == "socket" and Path(socket).parent == Path(seen["KEYWAY_CONTROL"]).parent
    assert not Path(socket).parent.exists() and not keyway.home.exists()


@pytest.mark.parametrize("profile", ["standard", "u2f", "ctap2.0", "platform"])
def test_documented_script_passes(keyway, profile):
    page = (PROJECT / "docs/testing-in-ci.md").read_text()
    script = page.split("## A shell script")[1].split("```sh")[1].split("```")[0]

    result = keyway("virtual", "run", "--profile", profile, "--", "sh", "-c", script).ok()

    assert result.stderr.count("keyway: error: ") == 2


def test_run_keeps_its_folder_private(keyway):
    assert keyway("virtual", "run", "--", "sh", "-c", 'stat -c %a "${KEYWAY_CONTROL%/*}"').ok().stdout == "700\n"


def test_run_with_a_pin_passes_it_on(keyway):
    register = ["keyway", "register", "--rp", "example.com", "--user", "alice", "--verification", "required"]
    keyway("virtual", "run", "--pin-file", "-", "--", *register, input="4711").ok()
    keyway("virtual", "run", "--pin-file", "-", "--", *register, input="47").fails(2, "at least 4")


def test_run_with_a_seed_repeats_itself(keyway):
    register = ["keyway", "register", "--rp", "example.com", "--user", "alice"]
    ids = [keyway("virtual", "run", *seed, "--", *register).json()["id"] for seed in (["--seed", "1"],) * 2 + ([],)]
    assert ids[0] == ids[1] != ids[2]


def test_run_starts_from_imported_credentials(keyway):
    file = keyway.create_key()
    registration = keyway(
        "register", "--rp", "example.com", "--user", "a", "--discoverable", "--device", f"virtual:{file}"
    )
    (keyway.folder / "saved.json").write_text(keyway("virtual", "export", file).ok().stdout)

    result = keyway("virtual", "run", "--import", "saved.json", "--", "keyway", "assert", "--rp", "example.com")

    assert result.json()["id"] == registration.json()["id"]


@pytest.mark.parametrize(("script", "status"), [("exit 0", 0), ("exit 77", 77), ("kill -KILL $$", 137)])
def test_run_passes_the_status_on(keyway, script, status):
    result = keyway("virtual", "run", "--", "sh", "-c", script)
    assert (result.returncode, result.stdout, result.stderr) == (status, "", "")


def test_run_passes_input_and_arguments_untouched(keyway):
    result = keyway("virtual", "run", "--", "sh", "-c", 'cat; echo "$@"', "sh", "--help", "--json", "--", input="in ")
    assert result.ok().stdout == "in --help --json --\n"


def test_run_leaves_signals_and_descriptors_as_it_found_them(keyway):
    # The masks' high digits are left out: those signals are the C library's own.
    for show in (["sed", "-nE", r"s/^(Sig(Blk|Ign)).*(.{7})$/\1 \3/p", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        assert keyway("virtual", "run", "--", *show).ok().stdout == keyway.start_program(*show).wait().ok().stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_run_passes_a_signal_on_and_serves_until_the_command_ends(keyway, number):
    script = f"""
        trap 'keyway virtual control status --json; exit 9' {number.name[3:]}
        echo "$KEYWAY_CONTROL" >&2
        while :; do sleep 0.05; done
    """
    running = keyway.start("virtual", "run", "--", "sh", "-c", script)
    control = Path(wait_until(lambda: running.stderr.strip(), "the script to start"))

    os.kill(running.pid, number)

    result = running.wait()
    assert result.returncode == 9 and json.loads(result.stdout)["plugged"]
    assert not control.parent.exists()


def test_run_names_mistakes(keyway):
    keyway("virtual", "run").fails(2, "command")
    keyway("virtual", "run", "--", "no-such-program").fails(127, "no-such-program")
    assert not list(keyway.folder.glob("keyway-*/control"))
