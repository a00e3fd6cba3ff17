"""A loopback server that records what it sees and can be told to misbehave."""

import logging
import re
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .certificates import Authority
from .connection import Listener
from .messages import Refusal, Request, Response


@dataclass
class _Injection:
    fault: Callable
    pattern: str
    skip: int
    times: int | None


class WebServer:
    """A context manager; subclasses override `handle`. Once entered it has `url` and `ca_file`.

    `certificate` is "valid", "expired", "wrong-host", or None for plain HTTP. A client that is not given `ca_file`
    sees an untrusted certificate.
    """

    def __init__(self, certificate: str | None = "valid", authority: Authority | None = None):
        self.requests: list[Request] = []
        self.complaints: list[str] = []
        self.closing = threading.Event()
        self._certificate = certificate
        self._authority = authority
        self._injections: list[_Injection] = []
        self._crashes: list[Exception] = []
        self._changed = threading.Condition()
        self._resources = ExitStack()

    def __enter__(self):
        if self._authority is None:
            self._authority = Authority(Path(self._resources.enter_context(tempfile.TemporaryDirectory())))
        self.ca_file = str(self._authority.file)
        tls = self._certificate and self._authority.server_context(self._certificate)
        self._listener = self._resources.enter_context(Listener(self._respond, tls))
        self.port = self._listener.server_address[1]
        self.url = f"{'https' if tls else 'http'}://localhost:{self.port}"
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()
        self._resources.callback(self._listener.shutdown)
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._resources.close()
        if self._crashes:
            raise ExceptionGroup("the stand-in itself failed", self._crashes)

    @cached_property
    def elsewhere(self) -> "WebServer":
        """A server of another origin, trusted under the same `ca_file`, that answers `{}` to everything."""
        return self._resources.enter_context(WebServer(self._certificate, self._authority))

    @property
    def connections(self) -> int:
        return self._listener.accepted

    def inject(self, fault, pattern: str = ".*", *, skip: int = 0, times: int | None = 1):
        """Applies `fault` to requests whose whole "METHOD /path" matches `pattern`, after letting `skip` pass."""
        with self._changed:
            self._injections.append(_Injection(fault, pattern, skip, times))

    def clear_faults(self):
        with self._changed:
            self._injections.clear()

    def seen(self, pattern: str) -> list[Request]:
        """The requests whose whole "METHOD /path" matches `pattern`."""
        return [request for request in self.requests if re.fullmatch(pattern, request.line)]

    def wait_until(self, condition: Callable, timeout: float = 60):
        """Returns the first true value of `condition`, which is tried again whenever a request arrives or ends."""
        with self._changed:
            if result := self._changed.wait_for(condition, timeout):
                return result
        raise TimeoutError(f"gave up waiting; last requests: {[request.line for request in self.requests[-5:]]}")

    def complain(self, why: str):
        self.complaints.append(why)
        logging.getLogger(type(self).__name__).warning(why)

    def handle(self, request: Request) -> Response:
        return Response.of({})

    def answer(self, request: Request) -> Response:
        """Lets `request` take effect. Requests do so one at a time."""
        with self._changed:
            try:
                return self.handle(request)
            except Refusal as refusal:
                self.complain(f"{request.line}: {refusal}")
                return refusal.response

    def _respond(self, request: Request) -> Response | None:
        with self._changed:
            self.requests.append(request)
            fault = self._fault_for(request)
            self._changed.notify_all()
        try:
            request.response = fault(self, request) if fault else self.answer(request)
        except Exception as crash:  # Raised again on exit, in the thread of the test.
            self._crashes.append(crash)
        with self._changed:
            self._changed.notify_all()
        return request.response

    def _fault_for(self, request: Request):
        for injection in self._injections:
            if injection.times == 0 or not re.fullmatch(injection.pattern, request.line):
                continue
            if injection.skip:
                injection.skip -= 1
                continue
            if injection.times is not None:
                injection.times -= 1
            return injection.fault
        return None
