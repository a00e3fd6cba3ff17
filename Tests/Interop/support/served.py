"""A virtual key behind `keyway virtual serve`, and python-fido2's view of it."""

import socket
import tempfile
from pathlib import Path

from fido2.hid import CtapHidDevice
from fido2.hid.base import CtapHidConnection, HidDescriptor

from support import PATIENCE

REPORT_SIZE = 64


class SocketConnection(CtapHidConnection):
    """Bare CTAPHID reports over a Unix stream socket."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(str(path))

    def write_packet(self, data):
        self.socket.sendall(data)

    def read_packet(self):
        report = b""
        while len(report) < REPORT_SIZE:
            if not (part := self.socket.recv(REPORT_SIZE - len(report))):
                raise ConnectionError("the key closed the connection")
            report += part
        return report

    def close(self):
        self.socket.close()


def fido2_device(path):
    """A python-fido2 device on the socket at `path`. Its framing is python-fido2's own."""
    descriptor = HidDescriptor(str(path), 0, 0, REPORT_SIZE, REPORT_SIZE, None, None)
    return CtapHidDevice(descriptor, SocketConnection(path))


class ServedKey:
    """`device` is the value for `--device`; `process` is the server."""

    def __init__(self, keyway, file, arguments=(), prefix=()):
        self._keyway = keyway
        folder = Path(tempfile.mkdtemp(prefix="served-", dir=keyway.folder))
        self.file = file
        self.socket = folder / "key"
        self.control_socket = folder / "control"
        self.device = f"socket:{self.socket}"
        sockets = ["--socket", self.socket, "--control", self.control_socket]
        self.process = keyway.start("virtual", "serve", file, *sockets, *arguments, prefix=prefix).wait_for("ready")

    def control(self, *action):
        """Runs `keyway virtual control`, which must succeed."""
        return self._keyway("virtual", "control", "--control", self.control_socket, *action).ok()

    def fido2(self):
        """Opens a python-fido2 device, which is a context manager."""
        return fido2_device(self.socket)
