"""A key as `keyway rpc` knows it."""

from __future__ import annotations

import sys
from typing import Any, ClassVar, Protocol

from ._connection import Call, Connection, Handlers
from ._errors import KeywayError

__tracebackhide__ = True


class Watcher(Protocol):
    """What the pytest plug-in needs to hear, in order to explain a failure."""

    def add(self, handle: Handle, method: str, origin: str, options: Any, outcome: Any) -> None: ...
    def keep_log(self, handle: Handle) -> None: ...


class Handle:
    """`params` go with every ceremony, and `handlers` answer what Keyway sends during one."""

    watcher: ClassVar[Watcher | None] = None

    def __init__(self, connection: Connection, name: object, handlers: Handlers, **params: Any) -> None:
        self.connection = connection
        self.name = name
        self.handlers = handlers
        self.params = params
        self.is_closed = False

    def check(self) -> None:
        if self.is_closed:
            raise KeywayError("the key is closed", "usage", "InvalidStateError", "make a new Key")
        if self.connection.process.failure:
            raise self.connection.process.stop()

    def start(self, method: str, params: dict[str, Any]) -> Call:
        self.check()
        return self.connection.start(method, {"key": self.name, **params})

    def call(self, method: str, params: dict[str, Any]) -> Any:
        return self.connection.finish(self.start(method, params), self.handlers)

    def record(self, method: str, origin: str, options: Any, outcome: Any) -> None:
        """Notes a ceremony. Its outcome is the response, or the error."""
        if watcher := Handle.watcher:
            watcher.add(self, method, origin, options, outcome)


def print_notice(event: dict[str, Any]) -> None:
    """What becomes of an event unless the caller wants it."""
    if event["event"] == "notice":
        sys.stderr.write(f"keyway: warning: {event['message']}\n")
