"""Benchmarks of the whole process. Each prints its figures, and fails when it misses a target."""

import statistics
import subprocess
import time
from dataclasses import dataclass

import pytest

from support.cli import BINARY, Keyway
from support.process import encode_input

FIGURES = []


@dataclass
class Measurement:
    milliseconds: float  # the median
    megabytes: float  # the peak resident size


@pytest.fixture
def keyway(tmp_path):
    runner = Keyway(tmp_path)
    yield runner
    runner.close()


@pytest.fixture
def measure(keyway):
    """`measure(label, *arguments, input=…)` runs keyway many times, from start to exit, and returns a `Measurement`."""

    def measure(label, *arguments, input=None, runs=200, status=0):
        env = {name: str(value) for name, value in keyway.env.items() if value is not None}

        def run(*prefix):
            command = [*prefix, BINARY, *arguments]
            start = time.perf_counter()
            result = subprocess.run(command, input=stdin, env=env, capture_output=True, start_new_session=True)
            elapsed = time.perf_counter() - start
            assert result.returncode == status, result.stderr.decode()
            return elapsed * 1000, result.stderr

        first = keyway(*arguments, input=input)  # Warms the caches, and refuses a real key.
        assert first.returncode == status, str(first)
        stdin = encode_input(input)
        times = [run()[0] for _ in range(runs)]
        # GNU time, because a child of this process would count Python's memory as its own.
        kibibytes = max(int(run("/usr/bin/time", "--format=%M")[1].split()[-1]) for _ in range(5))

        result = Measurement(statistics.median(times), kibibytes * 1024 / 1e6)
        slow = statistics.quantiles(times, n=20)[-1]
        FIGURES.append(f"{label:<52}{result.milliseconds:>9.1f}{slow:>9.1f}{result.megabytes:>9.1f}")
        return result

    return measure


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"\n{'':<52}{'p50 ms':>9}{'p95 ms':>9}{'peak MB':>9}")
    for line in FIGURES:
        terminalreporter.write_line(line)
