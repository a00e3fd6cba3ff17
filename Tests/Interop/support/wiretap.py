"""Shows what a command sent to a served key, or that it sent nothing."""

import contextlib
import select
import socket
import socketserver
import threading

import cbor2

from support.served import REPORT_SIZE

MAKE_CREDENTIAL, GET_ASSERTION = 1, 2
CTAPHID_CBOR = 0x90


class Wiretap(socketserver.ThreadingUnixStreamServer):
    """Relays a key's socket, within a `with` block. `device` is the value for `--device`."""

    daemon_threads = True

    def __init__(self, key_socket):
        self.key_socket = key_socket
        self.device = f"socket:{key_socket}-tap"
        self.streams = []
        super().__init__(f"{key_socket}-tap", None)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        self.streams.append(sent := bytearray())
        with socket.socket(socket.AF_UNIX) as key, contextlib.suppress(ConnectionError):
            key.connect(str(self.key_socket))
            while data := (source := select.select([client, key], [], [])[0][0]).recv(4096):
                if source is client:
                    sent += data
                (key if source is client else client).sendall(data)

    def requests(self, command):
        """The decoded parameters of each CTAP2 request with this command byte."""
        messages = []
        for stream in self.streams:
            for start in range(0, len(stream), REPORT_SIZE):
                report = stream[start : start + REPORT_SIZE]
                if report[4] & 0x80:
                    messages.append((report[4], int.from_bytes(report[5:7]), report[7:]))
                else:
                    messages[-1][2].extend(report[5:])
        return [
            cbor2.loads(data[1:size]) for kind, size, data in messages if (kind, data[0]) == (CTAPHID_CBOR, command)
        ]
