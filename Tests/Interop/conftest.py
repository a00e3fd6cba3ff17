import os
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support", "rigs")

from rigs import nfc, usb  # noqa: E402
from rigs.drivers import page  # noqa: E402, F401
from support.cli import BINARY, Keyway  # noqa: E402
from support.installed import installed_tarball, installed_wheel, packages  # noqa: E402, F401
from support.node import node_project  # noqa: E402, F401
from support.package import make_key  # noqa: E402, F401
from support.rpc import rpc, start_rpc  # noqa: E402, F401

# A run in the background ignores SIGINT, and one under nohup SIGHUP. Every program that a test starts would inherit
# that, but not a handler.
signal.signal(signal.SIGINT, signal.default_int_handler)
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """When tests run in parallel, one worker takes all that need the guest, so that it boots once."""
    for item in items:
        if "guest_machine" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("guest"))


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


@pytest.fixture(scope="session", autouse=True)
def pcscd_folder():
    """libpcsclite reads its socket's name once, so this process is pointed at the rig's before any test runs."""
    with tempfile.TemporaryDirectory(prefix="keyway-pcscd-") as folder:
        os.environ["PCSCLITE_CSOCK_NAME"] = f"{folder}/pcscd.comm"
        yield Path(folder)


@pytest.fixture(scope="session")
def pcscd_daemon(pcscd_folder):
    daemon = nfc.Daemon(pcscd_folder)
    yield daemon
    daemon.close()


@pytest.fixture
def pcscd(pcscd_daemon, keyway):
    """Empty NFC readers, which become the default device of `keyway`. All tests share one daemon."""
    keyway.env.update(KEYWAY_DEVICE="nfc", PCSCLITE_CSOCK_NAME=str(pcscd_daemon.socket))
    readers = nfc.Readers(pcscd_daemon, keyway)
    readers.wait_until_empty()
    return readers


@pytest.fixture(scope="session")
def guest_machine():
    with tempfile.TemporaryDirectory(prefix="keyway-guest-") as folder:
        machine = usb.Machine(Path(folder).resolve())
        yield machine
        machine.close()


@pytest.fixture
def guest(guest_machine):
    """A Linux guest with udev running and no key plugged in. All tests share one boot."""
    session = usb.Guest(guest_machine)
    yield session
    session.close()
