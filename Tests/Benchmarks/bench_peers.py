"""Keyway beside its peers, in one run. These are goals: a miss is printed as one, and only a collapse fails."""

import base64
import json
import os
import re
import select
import socket
import statistics
import subprocess
import sys
import threading
import time
import tty
from pathlib import Path

import pytest
import webauthn

from conftest import FIGURES
from support import PROJECT, b64url
from support.cli import BINARY
from support.servers import ORIGIN, RP_ID

THROUGHPUT = BINARY.with_name("Throughput")
FIDO2_ASSERT = PROJECT / ".build/rigs/root/usr/bin/fido2-assert"
REPORT = 64


def report(label, value, goal="", is_met=True):
    FIGURES.append(f"{label:<64}{value:>12}  {goal}{'' if is_met else ': MISSED'}")


def register(keyway, device):
    arguments = ["--rp", RP_ID, "--challenge", "AAAA"]
    registration = keyway("register", *arguments, "--user", "alice", "--device", device).ok().stdout
    return json.loads(keyway("verify", *arguments, "--json", input=registration).ok().stdout)


def unpadded(text):
    return base64.urlsafe_b64decode(text + "==")


@pytest.fixture
def node_for():
    """libfido2 opens any character device as hidraw, so a raw pseudo-terminal can lead it to a served key."""
    leader, follower = os.openpty()
    tty.setraw(follower)
    key = socket.socket(socket.AF_UNIX)

    def relay():
        written = b""
        while True:
            ready = select.select([leader, key], [], [])[0]
            if key in ready:
                if not (reply := key.recv(REPORT, socket.MSG_WAITALL)):
                    return
                os.write(leader, reply)
            if leader in ready:
                written += os.read(leader, 4096)
                while len(written) > REPORT:  # Each write starts with a report number.
                    key.sendall(written[1 : REPORT + 1])
                    written = written[REPORT + 1 :]

    def node_for(served):
        key.connect(str(served.socket))
        threading.Thread(target=relay, daemon=True).start()
        return os.ttyname(follower)

    yield node_for
    key.shutdown(socket.SHUT_RDWR)


def bench_a_whole_assertion(keyway, measure, node_for):
    served = keyway.serve()
    credential = register(keyway, served.device)["credentialId"]
    allowed = [{"type": "public-key", "id": credential}]
    options = json.dumps(
        {
            "challenge": b64url(os.urandom(32)),
            "rpId": RP_ID,
            "allowCredentials": allowed,
            "userVerification": "discouraged",
        }
    )
    lines = [base64.b64encode(os.urandom(32)).decode(), RP_ID, base64.b64encode(unpadded(credential)).decode(), ""]
    arguments = ["assert", "--origin", ORIGIN, "--device", served.device]
    contenders = {
        "keyway": ([BINARY, *arguments], options),
        "fido2-assert": ([FIDO2_ASSERT, "-G", node_for(served)], "\n".join(lines)),
        "python-fido2": ([sys.executable, Path(__file__).with_name("peer_assert.py"), served.socket, ORIGIN], options),
    }

    def milliseconds(command, text):
        start = time.perf_counter()
        subprocess.run(command, input=text.encode(), env=keyway.env, capture_output=True, check=True)
        return (time.perf_counter() - start) * 1000

    # In turns, so that a change in the machine's load falls on all alike.
    rounds = [[milliseconds(*contender) for contender in contenders.values()] for _ in range(40)]
    ours, libfido2, python = map(statistics.median, zip(*rounds, strict=True))
    memory = measure("assert --device socket:PATH", *arguments, input=options).megabytes

    report("keyway, fido2-assert and python-fido2, ms", f"{ours:.1f} {libfido2:.1f} {python:.0f}")
    report("  times faster than python-fido2", f"{python / ours:.1f}", "at least 15", python / ours >= 15)
    report("  times the time of fido2-assert", f"{ours / libfido2:.1f}")
    report("  peak MB", f"{memory:.1f}", "under 25", memory < 25)
    assert ours < python


def openssl():
    """ECDSA P-256 signatures and verifications a second, on one core."""
    command = ["openssl", "speed", "-mr", "-elapsed", "-seconds", "1", "ecdsap256"]
    output = subprocess.check_output(command, stderr=subprocess.DEVNULL)
    return tuple(map(float, re.search(rb"\+F4:\d+:256:([\d.]+):([\d.]+)", output).groups()))


def rate(case, size, cores=1):
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    return float(subprocess.check_output(["taskset", "-c", chosen, THROUGHPUT, case, str(size)]))


def best_of(*rates):
    """Each one's best of five turns. Other load only ever slows a run, and taking turns spreads it evenly."""
    return map(max, zip(*([measure() for measure in rates] for _ in range(5)), strict=True))


def bench_assertions_in_process():
    one, two, signatures = best_of(lambda: rate("assert", 1), lambda: rate("assert", 2, cores=2), lambda: openssl()[0])
    share = one / signatures

    report("assertions a second: one core, two, and OpenSSL's signatures", f"{one:.0f} {two:.0f} {signatures:.0f}")
    report("  share of OpenSSL's signing rate", f"{share:.1%}")
    report("  gain from the second core", f"{two / one:.2f}")


def bench_verification_in_process(keyway):
    device = f"virtual:{keyway.create_key()}"
    stored = register(keyway, device)
    options = {"challenge": "AAAA", "allowCredentials": [{"type": "public-key", "id": stored["credentialId"]}]}
    assertion = keyway("assert", "--origin", ORIGIN, "--device", device, input=options).ok().stdout

    def py_webauthn():
        start = time.perf_counter()
        for _ in range(10_000):
            webauthn.verify_authentication_response(
                credential=assertion,
                expected_challenge=unpadded("AAAA"),
                expected_rp_id=RP_ID,
                expected_origin=ORIGIN,
                credential_public_key=unpadded(stored["publicKey"]),
                credential_current_sign_count=0,
            )
        return 10_000 / (time.perf_counter() - start)

    ours, python, library = best_of(lambda: rate("verify", 1), py_webauthn, lambda: openssl()[1])

    report("verifications a second: Keyway, py_webauthn and OpenSSL", f"{ours:.0f} {python:.0f} {library:.0f}")
    report("  share of OpenSSL's rate", f"{ours / library:.1%}", "at least 75%", ours / library >= 0.75)
    report("  times faster than py_webauthn", f"{ours / python:.2f}", "above 1", ours > python)
    assert ours > python / 2


@pytest.mark.parametrize(("case", "size"), [("list", 100), ("document", 3000)])
def bench_time_at_ten_times_the_size(case, size):
    small, large = best_of(lambda: rate(case, size), lambda: rate(case, 10 * size))
    growth = small / large
    report(
        f"time for a {case} of {10 * size:,} entries, over that for {size:,}", f"{growth:.1f}", "about 10", growth <= 12
    )
    assert growth < 20


def bench_memory_at_ten_times_the_size(keyway, measure):
    device = f"virtual:{keyway.create_key()}"
    allowed = [{"type": "public-key", "id": register(keyway, device)["credentialId"]}]

    def megabytes(count):
        options = {"challenge": "AAAA", "allowCredentials": allowed, "unknown": [{"a": [1, "two", None]}] * count}
        label = f"assert, {len(json.dumps(options)) // 1000} kB of options"
        return measure(label, "assert", "--origin", ORIGIN, "--device", device, input=options, runs=30).megabytes

    base, small, large = map(megabytes, (0, 3_000, 30_000))
    assert large - base < 20 * max(small - base, 1)
