"""What every test may use: the binary, a terminal, a served key, and small helpers."""

import base64
import os
import time
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[3]

# Seconds to wait for anything that should happen at once. Generous, because the machine may be loaded.
PATIENCE = 60


def rig_unavailable(reason):
    """Skips visibly on a user's machine, and fails in CI, where every rig must run."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"rig unavailable: {reason}", pytrace=False)
    pytest.skip(f"rig unavailable: {reason}")


def public_data(*parts):
    """A path among the public vectors that KEYWAY_TEST_DATA names. Skips the test when they are not given."""
    root = os.environ.get("KEYWAY_TEST_DATA")
    if not root:
        pytest.skip("KEYWAY_TEST_DATA is not set")
    return Path(root).resolve().joinpath(*parts)


def wait_until(condition, what, timeout=PATIENCE):
    """Polls `condition` and returns its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.02)
    return value


def b64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def unb64url(text):
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))
