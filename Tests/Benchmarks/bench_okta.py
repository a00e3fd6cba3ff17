import time
from pathlib import Path

from conftest import FIGURES
from standins.okta import PULL
from support import wait_until

pytest_plugins = ["support.okta"]

WARM_UP, POLLS = 1_000, 10_000


def megabytes(process, field):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) * 1024 / 1e6


def bench_watch_does_not_grow(okta, org):
    """Every 100 polls bring a new challenge and a bad one, and tokens last 5 s, so that the rarer paths run too."""
    org.token_lifetime = 5
    enrollment = okta.enroll()
    process = okta.start("watch", "--interval", "0.001")

    def poll(count):
        for _ in range(count // 100):
            org.requests.clear()
            org.challenges.clear()
            org.bad_challenge(enrollment, "badly-signed")
            process.wait_for(org.challenge(enrollment, exp=int(time.time()) + 10).id)
            wait_until(lambda: len(org.seen(PULL)) >= 100, "100 polls")

    poll(WARM_UP)
    before = megabytes(process, "VmRSS")
    poll(POLLS)
    growth, peak = megabytes(process, "VmRSS") - before, megabytes(process, "VmHWM")

    FIGURES.append(f"{f'okta watch, {POLLS:,} polls (growth {growth:+.2f} MB)':<70}{peak:>9.1f}")
    assert peak < 40
    assert growth < 1  # The allocator alone touches a few hundred kB more, while the heap in use stays level.
