"""JSON-RPC calls to one process, from any number of threads."""

from __future__ import annotations

import base64
import contextlib
import itertools
import json
import threading
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import KeywayError, bad_input
from ._process import LONGEST_LINE, Process

# Keeps these frames, whose arguments may hold a PIN, out of pytest's reports.
__tracebackhide__ = True

# For each method that Keyway may send during a call, such as `pin`: a function from its params to its result.
Handlers = Mapping[str, Callable[[dict[str, Any]], Any]]

_METHOD_NOT_FOUND = {"error": {"code": -32601, "message": "Method not found"}}


class Call:
    """A call that is under way, and the messages for it that its thread has yet to take."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.thread = threading.get_ident()
        self.inbox: deque[dict[str, Any]] = deque()
        self.bell = threading.Lock()  # Held while there is no news.
        self.bell.acquire()

    def wake(self) -> None:
        with contextlib.suppress(RuntimeError):
            self.bell.release()


class Connection:
    """There is no reading thread, since a hop through one costs more than a signature. Of the threads that wait, the
    first reads for all, and when it has its own message the next takes over."""

    def __init__(self, command: str, env: Mapping[str, str] | None = None) -> None:
        self.process = Process(command, env)
        self._numbers = itertools.count(1)
        self._calls: dict[int, Call] = {}
        self._waiting: list[Call] = []
        self._writing = threading.RLock()

    def call(self, method: str, params: Mapping[str, Any], handlers: Handlers | None = None) -> Any:
        """Returns the result. Handlers run on this thread. If one raises, or on Ctrl-C, the call is cancelled."""
        return self.finish(self.start(method, params), handlers)

    def start(self, method: str, params: Mapping[str, Any]) -> Call:
        """The first half of `call`, for a caller that may want to `cancel`. Some thread must then `finish`."""
        call = Call(next(self._numbers))
        self._calls[call.number] = call
        try:
            self._send({"jsonrpc": "2.0", "id": call.number, "method": method, "params": params})
        except BaseException:
            self._abandon(call)
            raise
        return call

    def finish(self, call: Call, handlers: Handlers | None = None) -> Any:
        """The second half of `call`."""
        call.thread = threading.get_ident()
        try:
            while "method" in (message := self._next_message(call)):
                handler = handlers.get(message["method"]) if handlers else None
                answer = {"result": handler(message["params"])} if handler else _METHOD_NOT_FOUND
                if "id" in message:
                    self._send({"jsonrpc": "2.0", "id": message["id"], **answer})
            if error := message.get("error"):
                data = error.get("data") or {}
                raise KeywayError(error["message"], data.get("code", "usage"), data.get("exception"), data.get("hint"))
        except BaseException:
            self._abandon(call)
            raise
        return message["result"]

    def cancel(self, call: Call) -> None:
        """Has the call fail with the code `cancelled`, unless it is over."""
        with contextlib.suppress(KeywayError):
            self._send({"jsonrpc": "2.0", "id": next(self._numbers), "method": "cancel", "params": {"id": call.number}})

    def _abandon(self, call: Call) -> None:
        self._stop_waiting(call)
        if self._calls.pop(call.number, None):
            self.cancel(call)

    def _send(self, message: Mapping[str, Any]) -> None:
        try:
            line = to_json(message).encode() + b"\n"
        except UnicodeEncodeError:
            raise bad_input("an argument is not valid Unicode") from None
        if len(line) > LONGEST_LINE:
            raise bad_input("the arguments are larger than the limit of 4 MiB", "limitExceeded")
        # Before the lock, which another thread may have held at a fork.
        if self.process.failure:
            raise self.process.stop()
        with self._writing:
            self.process.write(line)

    def _next_message(self, call: Call) -> dict[str, Any]:
        self._waiting.append(call)
        while not call.inbox:
            if self.process.failure:
                raise self.process.stop()
            # By thread, and with a timeout, since a signal handler may make a call while its thread is in another.
            if self._waiting[0].thread == call.thread:
                self.process.read(self._deliver)
            else:
                call.bell.acquire(timeout=1)
        self._stop_waiting(call)
        return call.inbox.popleft()

    def _stop_waiting(self, call: Call) -> None:
        """May be repeated, so that it can be finished after Ctrl-C."""
        if call in self._waiting:
            self._waiting.remove(call)
        for first in self._waiting[:1]:
            first.wake()

    def _deliver(self, line: bytes) -> None:
        try:
            message = json.loads(line.decode())
            is_reply = "method" not in message
            number = message["id"] if is_reply else message["params"].get("call")
            if is_reply and "result" not in message and not isinstance(message["error"]["message"], str):
                raise TypeError
            call = self._calls.get(number)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self.process.stop("keyway rpc wrote a line that is not JSON-RPC", "check KEYWAY_BINARY") from None
        if call:
            call.inbox.append(message)
            if self._waiting[0] is not call:
                call.wake()
            if is_reply:
                self._calls.pop(number, None)
        elif number is None and is_reply:
            # Keyway could not read a line, and so cannot say whose it was. None may be left to wait for ever.
            for call in list(self._calls.values()):
                call.inbox.append(message)
                call.wake()


def _as_json(value: object) -> object:
    if isinstance(value, (bytes, bytearray, memoryview)):
        return base64.urlsafe_b64encode(value).rstrip(b"=").decode()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_as_json).encode


def to_json(value: object) -> str:
    try:
        return _encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise bad_input(f"an argument cannot be sent: {error}") from None


def as_text(document: object) -> str:
    """A server's reply as text, so that whatever is wrong with it is an error of its own call, and not of the line."""
    if isinstance(document, (bytes, bytearray)):
        try:
            return document.decode(json.detect_encoding(document))
        except UnicodeDecodeError:
            raise bad_input("the options are not UTF-8 text", "malformedInput") from None
    return document if isinstance(document, str) else to_json(document)


def given(**params: Any) -> dict[str, Any]:
    """The params that are not None."""
    return {name: value for name, value in params.items() if value is not None}
