"""Ways for a request to go wrong, for `WebServer.inject`.

A fault is a function of the server and the request. It returns the response, or None to drop the connection. The
request takes effect only if the fault calls `server.answer(request)`.
"""

import itertools
from dataclasses import replace

from .messages import Response


def reply(response: Response):
    return lambda server, request: response


def empty(status: int = 200):
    return reply(Response(status))


def html_page(status: int = 502):
    """What a proxy or, with status 200, a captive portal sends."""
    page = f"<!DOCTYPE html><html><head><title>{status}</title></head><body><h1>Proxy notice</h1></body></html>"
    return reply(Response(status, page.encode(), [("Content-Type", "text/html; charset=utf-8")]))


def redirect(origin: str, status: int = 307):
    """Sends the client to the same path and query under `origin`."""
    return lambda server, request: Response(status, headers=[("Location", origin + request.target)])


def oversized(size: int = 5 << 20):
    """Valid JSON, with its length announced."""
    return reply(Response.of({"padding": "x" * size}))


def endless(server, request):
    """A body with no announced length and no end."""
    chunks = itertools.chain([b'{"padding":"'], itertools.repeat(b"x" * 65536))
    return Response(200, chunks, [("Content-Type", "application/json")])


def drop(server, request):
    """Closes the connection before the request takes effect."""
    return None


def hang(server, request):
    """Never answers."""
    server.closing.wait()


def after_effect(fault):
    """Lets the request take effect, then answers as `fault` does."""

    def apply(server, request):
        server.answer(request)
        return fault(server, request)

    return apply


drop_after_effect = after_effect(drop)


def truncated(server, request):
    """The request takes effect, and the connection closes half way through the body."""
    response = server.answer(request)
    return replace(response, cut_at=len(response.body) // 2)


def edited(change):
    """The request takes effect, and `change` alters the JSON reply in place."""

    def apply(server, request):
        response = server.answer(request)
        document = response.json()
        change(document)
        return replace(response, body=Response.of(document).body)

    return apply
