import tempfile

import pytest

pytest.register_assert_rewrite("support", "rigs")

from support.cli import BINARY, Keyway  # noqa: E402


@pytest.fixture
def keyway():
    """The binary, with a folder and an environment of its own. Whatever it started is killed afterwards."""
    if not BINARY.is_file():
        pytest.fail(f"{BINARY} is missing: run `make build`, or set KEYWAY_BINARY", pytrace=False)
    # Not tmp_path: that can pass the 108 bytes that a socket's path may have.
    with tempfile.TemporaryDirectory(prefix="keyway-") as folder:
        runner = Keyway(folder)
        yield runner
        runner.close()


@pytest.fixture
def served_key(keyway):
    """A new virtual key on a socket, and the default device of `keyway`."""
    key = keyway.serve()
    keyway.env["KEYWAY_DEVICE"] = key.device
    return key
