"""Serves the test pages on loopback, under a strict Content-Security-Policy."""

import contextlib
import functools
import http.server
import threading
from urllib.parse import unquote

from support import PROJECT


class _Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        if path == "/":
            self.path = f"/{self.server.index}"
        if path != "/control":
            return super().do_GET()
        reply = self.server.control(*unquote(query).split()).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(reply)

    def end_headers(self):
        self.send_header("Content-Security-Policy", "script-src http://*.localhost:*")
        self.send_header("Access-Control-Allow-Origin", "*")  # For a sandboxed frame's modules.
        super().end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving_pages(control=None, index="index.html"):
    """Yields the pages' origin. `control` takes the words of `/control?ACTION`, and returns the reply's text."""
    handler = functools.partial(_Handler, directory=PROJECT / "Tests/Interop/outside/pages")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.control, server.index = control, index
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://site.localhost:{server.server_port}"
        server.shutdown()


def call(module, function="run()"):
    """The step that calls a function of one of the pages' modules."""
    return ["evaluate", f"import('/{module}.js').then((module) => module.{function})"]
