"""`keyway serve`, and a host that speaks its protocol as docs/remote.md describes it."""

import contextlib
import json
import select
import socket
import socketserver
import tempfile
import threading
from pathlib import Path

from support import PATIENCE
from support.servers import ORIGIN, RP_ID


class Desk:
    """Serves `keys`. `device` is the other host's value for `--device`; `process` is the server."""

    def __init__(self, keyway, *keys, arguments=(), rp=RP_ID, env=None, on_terminal=False):
        self.socket = Path(tempfile.mkdtemp(prefix="desk-", dir=keyway.folder)) / "socket"
        self.device = f"remote:{self.socket}"
        devices = [word for key in keys for word in ("--device", getattr(key, "device", key))]
        start = keyway.on_terminal if on_terminal else keyway.start
        self.process = start("serve", "--socket", self.socket, "--rp", rp, *devices, *arguments, env=env)
        self.process.wait_for("ready")
        keyway.env["KEYWAY_DEVICE"] = self.device


class Host(socket.socket):
    """A connection to a desk, past its greeting."""

    def __init__(self, desk):
        super().__init__(socket.AF_UNIX)
        self.settimeout(PATIENCE)
        self.connect(str(desk.socket))
        assert self.receive() == {"keyway": "remote", "version": 1}

    def ask(self, ceremony, options, **members):
        request = {"version": 1, "ceremony": ceremony, "origin": ORIGIN, "timeout": 60_000, "options": options}
        self.sendall(frame(request | members))
        return self

    def receive(self):
        """The next message, or None at the end."""
        length = self.recv(4, socket.MSG_WAITALL)
        return json.loads(self._exactly(int.from_bytes(length))) if length else None

    def messages(self):
        """All that the desk says until it closes the connection."""
        with self:
            return list(iter(self.receive, None))

    def _exactly(self, count):
        data = b""
        while len(data) < count:
            piece = self.recv(count - len(data))
            assert piece, "the message was cut short"
            data += piece
        return data


def frame(message):
    body = json.dumps(message).encode()
    return len(body).to_bytes(4) + body


class Recorder(socketserver.ThreadingUnixStreamServer):
    """Relays a desk's socket, within a `with` block, and keeps in `seen` every byte that crosses."""

    daemon_threads = True

    def __init__(self, desk):
        self.desk, self.seen = desk, bytearray()
        self.device = f"remote:{desk.socket}-tap"
        super().__init__(f"{desk.socket}-tap", None)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, host, _):
        with socket.socket(socket.AF_UNIX) as desk, contextlib.suppress(ConnectionError):
            desk.connect(str(self.desk.socket))
            while data := (source := select.select([host, desk], [], [])[0][0]).recv(4096):
                self.seen += data
                (desk if source is host else host).sendall(data)
