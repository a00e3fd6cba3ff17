import os
import select
import time

import pytest

from support import PATIENCE
from support.prompts import PROMPTS, key_with_pin

RUNS = 5


@pytest.mark.parametrize("prompt", PROMPTS)
def bench_control_c(keyway, capsys, prompt):
    """From the keystroke to the end of the process."""
    times = []
    for _ in range(RUNS):
        key = key_with_pin(keyway)
        terminal = PROMPTS[prompt](keyway, key)
        ended = os.pidfd_open(terminal.pid)
        start = time.perf_counter()
        terminal.send("\x03")
        select.select([ended], [], [], PATIENCE)
        times.append((time.perf_counter() - start) * 1000)
        os.close(ended)
        terminal.wait().fails(130)

    with capsys.disabled():
        print(f"\nCtrl-C at {prompt}: the slowest of {RUNS} took {max(times):.1f} ms", end="")
    assert max(times) < 200
