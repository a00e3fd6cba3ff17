import json

import pytest

from support.pages import MEBIBYTE, hostile, page

OPTIONS = json.dumps({"challenge": "AAAA", "rpId": "example.com"})


def bench_a_small_page(measure):
    assert measure("decode, a small page", "decode", input=page(f"<script>{OPTIONS}</script>")).milliseconds <= 30


@pytest.mark.parametrize("shape", hostile(1024))
def bench_growth_of_a_hostile_page(measure, shape):
    small, large = (
        measure(f"refuse {size} MiB of {shape}", "decode", input=hostile(size * MEBIBYTE)[shape], runs=3, status=2)
        for size in (1, 4)
    )

    # Quadratic growth would be sixteenfold.
    assert large.milliseconds <= min(6 * small.milliseconds + 100, 3000)
    assert large.megabytes <= min(4 * small.megabytes, 300)
