"""A real pcscd with virtual readers, in network and mount namespaces of its own."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

from fido2.pcsc import CtapPcscDevice
from smartcard import scard
from smartcard.pcsc.PCSCReader import PCSCReader

from rigs import DIE_WITH_PARENT, ROOT, ROOT_ENV, SCRIPTS, require_unpacked
from support import rig_unavailable, wait_until
from support.process import Process


@dataclass(frozen=True)
class Reader:
    name: str
    port: int

    @property
    def device(self):
        return f"nfc:{self.name}"


READER = Reader("Virtual PCD 00 00", 35963)
SECOND_READER = Reader("Virtual PCD 00 01", 35964)
YUBIKEY_READER = Reader("Yubico YubiKey OTP+FIDO+CCID 00 00", 35965)

# How pcscd logs the selection of the FIDO applet.
FIDO_SELECT = "00 A4 04 00 08 A0 00 00 06 47 2F 00 01"
READY = "daemon ready"

# pcscd's socket path is compiled in, so our folder is mounted there. Hiding the USB devices keeps real readers out.
ISOLATE = """
mount -t tmpfs tmpfs /run
mkdir /run/pcscd
mount --bind "$1" /run/pcscd
if [ -d /dev/bus/usb ]; then mount -t tmpfs tmpfs /dev/bus/usb; fi
shift
exec "$@"
"""


class Daemon:
    """Clients reach it from outside through `socket`. A card must run inside, under the prefix `enter`."""

    def __init__(self, folder):
        require_unpacked("nfc")
        as_root = os.geteuid() == 0
        unshare = ["unshare", "--net", "--mount", *([] if as_root else ["--user", "--map-root-user"])]
        probe = subprocess.run([*unshare, "mount", "-t", "tmpfs", "tmpfs", "/run"], capture_output=True, text=True)
        if probe.returncode != 0:
            rig_unavailable(f"this user cannot make namespaces: {probe.stderr.strip()}")

        self.socket = folder / "pcscd.comm"
        daemon = [*DIE_WITH_PARENT, "sh", SCRIPTS / "pcscd.sh", ROOT]
        self.process = Process([*unshare, "sh", "-ec", ISOLATE, "sh", folder, *daemon], folder, env=ROOT_ENV)
        self.process.wait_for(READY)
        self.enter = ["nsenter", f"--target={self.process.pid}", "--net"]
        self.enter += [] if as_root else ["--user", "--preserve-credentials"]

    def close(self):
        self.process.stop(signal.SIGKILL)


class Readers:
    """One test's use of the daemon."""

    def __init__(self, daemon, keyway):
        self.daemon = daemon
        self._keyway = keyway
        self._log_start = len(daemon.process.stdout)

    @property
    def log(self):
        """What pcscd has logged during this test, with each APDU in hex."""
        return self.daemon.process.stdout[self._log_start :]

    def serve(self, file=None, reader=READER, **options):
        """Lays a virtual key on a reader, and returns the `ServedKey`."""
        key = self._keyway.serve(file, "--nfc", "--nfc-port", reader.port, prefix=self.daemon.enter, **options)
        self.wait_for_card(reader)
        return key

    def serve_foreign(self, *arguments, reader=READER):
        """Lays foreign_key.py on a reader."""
        script = [sys.executable, SCRIPTS / "foreign_key.py", "--nfc-port", reader.port, *arguments]
        card = self._keyway.start_program(*self.daemon.enter, *script).wait_for("ready")
        self.wait_for_card(reader)
        return card

    def fido2(self, reader=READER):
        """Opens a python-fido2 device, which is a context manager."""
        return CtapPcscDevice(PCSCReader(reader.name).createConnection(), reader.name)

    @contextmanager
    def held_exclusively(self, reader):
        """Holds the card as GnuPG does."""
        connection = PCSCReader(reader.name).createConnection()
        connection.connect(mode=scard.SCARD_SHARE_EXCLUSIVE)
        try:
            yield
        finally:
            connection.disconnect()

    def wait_for_card(self, reader=READER, present=True):
        wait_until(lambda: _has_card(reader) == present, f"{reader.name} to be {'full' if present else 'empty'}")

    def wait_until_empty(self):
        for reader in (READER, SECOND_READER, YUBIKEY_READER):
            self.wait_for_card(reader, present=False)


def _has_card(reader):
    status, context = scard.SCardEstablishContext(scard.SCARD_SCOPE_USER)
    assert status == scard.SCARD_S_SUCCESS, scard.SCardGetErrorMessage(status)
    status, states = scard.SCardGetStatusChange(context, 0, [(reader.name, scard.SCARD_STATE_UNAWARE)])
    scard.SCardReleaseContext(context)
    assert status == scard.SCARD_S_SUCCESS, scard.SCardGetErrorMessage(status)
    return bool(states[0][1] & scard.SCARD_STATE_PRESENT)
