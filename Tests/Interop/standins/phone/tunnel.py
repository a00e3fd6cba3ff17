"""The tunnel server on loopback. The phone sits right behind it, so only the desktop's side is on the wire."""

import logging
import socket
import ssl
import threading
from contextlib import suppress

from websockets.sync.server import serve

from .conversation import Conversation

_PROTOCOL = "fido.cable"
_DETOUR = "/moved"


class Tunnel:
    def __init__(self, phone, tls: ssl.SSLContext | None):
        self._phone = phone
        self._tls = tls
        self._closing = threading.Event()
        self._sockets = []
        self._crashes: list[Exception] = []

    def __enter__(self):
        # The library would log, with a traceback, each connection that a client gives up on purpose.
        quiet = logging.Logger("tunnel", logging.CRITICAL)
        options = {"subprotocols": [_PROTOCOL], "compression": None, "ping_interval": None, "open_timeout": None}
        self._server = serve(
            self._talk, "127.0.0.1", 0, ssl=self._tls, process_request=self._admit, logger=quiet, **options
        )
        self.url = f"{'wss' if self._tls else 'ws'}://localhost:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        for each in self._sockets:
            with suppress(OSError):
                socket.socket.shutdown(each, socket.SHUT_RDWR)
        self._server.shutdown()
        if self._crashes:
            raise ExceptionGroup("the simulated phone itself failed", self._crashes)

    def _admit(self, connection, request):
        self._sockets.append(connection.socket)
        path = request.path.replace(_DETOUR, "")
        visit = next((each for each in self._phone.visits if path.lower() == each.path), None)
        if visit is None or request.headers.get_all("Sec-WebSocket-Protocol") != [_PROTOCOL]:
            self._phone.complain(f"no advert named the tunnel {path}, or the request did not ask for {_PROTOCOL}")
            return connection.respond(404, "No such tunnel\n")
        visit.headers = {name.lower(): value for name, value in request.headers.raw_items()}
        fault = visit.behaviour.fault_at("connect")
        if fault == "silence":
            self._closing.wait()
        if fault in ("silence", "not-found"):
            return connection.respond(404, "No such tunnel\n")
        if fault == "redirect-loop" or request.path.count(_DETOUR) < visit.behaviour.redirects:
            response = connection.respond(307, "")
            response.headers["Location"] = self.url + _DETOUR + request.path
            return response
        connection.visit = visit
        return None

    def _talk(self, connection):
        try:
            Conversation(self._phone, connection.visit, connection).run()
        except Exception as crash:  # Raised again on exit, in the thread of the test.
            self._crashes.append(crash)
        connection.visit.closed = True
