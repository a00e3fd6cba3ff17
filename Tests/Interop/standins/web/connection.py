"""HTTP/1.1 on a loopback socket, with keep-alive and without Nagle's delay."""

import socket
import socketserver
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

from .messages import Request, Response


class Listener(socketserver.ThreadingTCPServer):
    """Passes each request to `respond`, which returns a response, or None to drop the connection."""

    request_queue_size = 64

    def __init__(self, respond, tls):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.respond = respond
        self.accepted = 0
        self._tls = tls
        self._open = set()

    def get_request(self):
        connection, address = super().get_request()
        if self._tls:
            # The handshake then runs in the connection's own thread, where a silent client holds up nobody.
            connection = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        self.accepted += 1
        self._open.add(connection)
        return connection, address

    def close_request(self, request):
        self._open.discard(request)
        super().close_request(request)

    def server_close(self):
        for connection in list(self._open):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
        super().server_close()


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # Clients hang up in the middle on purpose: at a bad certificate, or an oversized body.
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass

    def _exchange(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}
        response = self.server.respond(Request(self.command, self.path, headers, body))
        if response is None or response.cut_at is not None:
            self.close_connection = True
        if response is not None:
            self._send(response)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _exchange

    def _send(self, response: Response):
        self.send_response(response.status)
        for name, value in response.headers:
            self.send_header(name, value)
        if isinstance(response.body, bytes):
            if response.status != 204:
                self.send_header("Content-Length", str(len(response.body)))
            self.end_headers()
            self.wfile.write(response.body[: response.cut_at])
            return
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in response.body:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")
