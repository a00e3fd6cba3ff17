"""`Passkey` from Python beside soft-webauthn, and a whole `check` with a driver object."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from bench_peers import report

import keyway_webauthn
from standins.relying_party import Driver, RelyingParty, Settings
from support import PROJECT
from support.cli import BINARY
from support.package import python_env

# It needs an older python-fido2 than the tests do, so `make bench` gives it a venv of its own.
SOFT_WEBAUTHN = PROJECT / ".build/soft-webauthn/bin/python"
ASSERTIONS, ROUNDS = 5000, 15


def client(python, library, passkeys):
    command = [python, Path(__file__).with_name("passkey_client.py"), library, str(passkeys), str(ASSERTIONS)]
    env = {**os.environ, **python_env()}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)


def microseconds(process, method):
    print(method, file=process.stdin, flush=True)
    return float(process.stdout.readline())


@pytest.mark.parametrize("passkeys", [1, 5000])
def bench_beside_soft_webauthn(passkeys):
    """By the clock. They take turns, and the best round of each counts."""
    with client(sys.executable, "keyway", passkeys) as ours, client(SOFT_WEBAUTHN, "soft-webauthn", passkeys) as peer:
        ways = [(peer, "get"), (ours, "get_many"), (ours, "get")]
        rounds = [[microseconds(*way) for way in ways] for _ in range(ROUNDS)]
    theirs, many, single = map(min, zip(*rounds, strict=True))

    case = f"{passkeys:,} passkey{'s' * (passkeys > 1)}"
    report(f"soft-webauthn, {case}", f"{theirs:.1f} µs")
    report(f"Passkey.get_many, {case}", f"{many:.1f} µs", "as fast as soft-webauthn", many <= theirs)
    report(f"Passkey.get, {case}", f"{single:.1f} µs", "a quarter as fast", single <= 4 * theirs)
    assert many <= theirs and single <= 4 * theirs


def bench_check_with_a_driver_object(monkeypatch):
    monkeypatch.setenv("KEYWAY_BINARY", str(BINARY))
    start = time.perf_counter()
    result = keyway_webauthn.check(Driver(RelyingParty(Settings())), origin=Settings().origin)
    seconds = time.perf_counter() - start
    report(f"check with a driver object, {len(result.cases)} cases", f"{seconds:.1f} s", "under 10 s", seconds < 10)
    assert result.ok and seconds < 10
