"""A socket that stands before a served key, and lets a test decide what each request is answered with."""

import contextlib
import itertools
import socket
import socketserver
import struct
import threading
from dataclasses import dataclass

from support.served import REPORT_SIZE

MESSAGE, INIT, CBOR, CANCEL, KEEP_ALIVE, ERROR = 0x83, 0x86, 0x90, 0x91, 0xBB, 0xBF
MAKE_CREDENTIAL, GET_ASSERTION, GET_INFO, CLIENT_PIN, BIO_ENROLLMENT = 1, 2, 4, 6, 9


@dataclass
class Message:
    channel: bytes
    command: int
    payload: bytes

    @classmethod
    def read(cls, stream):
        def report():
            if len(data := stream.recv(REPORT_SIZE, socket.MSG_WAITALL)) < REPORT_SIZE:
                raise ConnectionError("closed")
            return data

        channel, command, length, payload = struct.unpack(">4sBH57s", report())
        while len(payload) < length:
            payload += report()[5:]
        return cls(channel, command, payload[:length])

    def is_ctap(self, command):
        return self.command == CBOR and self.payload[0] == command

    def reply(self, payload, command=None):
        return Message(self.channel, command or self.command, payload)

    def reports(self):
        body = struct.pack(">H", len(self.payload)) + self.payload
        heads = [self.command, *range(128)]
        return [
            (self.channel + bytes([head]) + body[start : start + 59]).ljust(REPORT_SIZE, b"\0")
            for head, start in zip(heads, range(0, len(body), 59), strict=False)
        ]


class FaultyKey(socketserver.ThreadingUnixStreamServer):
    """Use it in a `with` block. `device` is the value for `--device`, and `requests` is all that it was sent.

    `answer(request, ask_key)` gives the reports to send back, and may go on giving them for ever.
    `ask_key()` passes the request on to the served key, and returns that key's reply.
    """

    daemon_threads = True
    _numbers = itertools.count()  # Gives each one its own socket, as several may stand before one key.

    def __init__(self, key, answer):
        self._key = key
        self.answer = answer
        self.requests = []
        path = f"{key.socket}-{next(self._numbers)}"
        self.device = f"socket:{path}"
        super().__init__(path, None)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        with socket.socket(socket.AF_UNIX) as key, contextlib.suppress(ConnectionError):
            key.connect(str(self._key.socket))

            def ask_key():
                key.sendall(b"".join(request.reports()))
                while (reply := Message.read(key)).command == KEEP_ALIVE:
                    pass
                return reply

            while request := Message.read(client):
                self.requests.append(request)
                for report in () if request.command == CANCEL else self.answer(request, ask_key):
                    client.sendall(report)


def honest(request, ask_key):
    return ask_key().reports()


def at(step, answer):
    """Is honest, except to INIT or to one CTAP2 command."""

    def chosen(request, ask_key):
        is_step = request.command == INIT if step == INIT else request.is_ctap(step)
        return (answer if is_step else honest)(request, ask_key)

    return chosen
