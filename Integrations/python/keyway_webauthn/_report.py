"""What the keys did during one test, as text."""

from __future__ import annotations

import threading
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from ._errors import KeywayError
from ._handle import Handle
from ._shared import shared

# Only the last few of each are kept, so that a long test needs no more memory than a short one.
_KEYS, _CEREMONIES, _LOG_LINES = 4, 3, 30


@dataclass
class _History:
    ceremonies: deque[tuple[str, str, Any, Any]] = field(default_factory=lambda: deque(maxlen=_CEREMONIES))
    log: list[str] | None = None


class Report:
    """Options and responses appear only as `keyway decode` prints them, which is without their secrets."""

    def __init__(self) -> None:
        self._histories: dict[Handle, _History] = {}
        self._lock = threading.RLock()

    def include(self, handle: Handle) -> _History:
        if history := self._histories.get(handle):
            return history
        with self._lock:
            if len(self._histories) == _KEYS:
                del self._histories[next(iter(self._histories))]
            return self._histories.setdefault(handle, _History())

    def add(self, handle: Handle, method: str, origin: str, options: Any, outcome: Any) -> None:
        self.include(handle).ceremonies.append((method, origin, options, outcome))

    def keep_log(self, handle: Handle) -> None:
        """Reads the log of a key that is about to be closed."""
        self.include(handle).log = _log(handle)

    def sections(self) -> list[tuple[str, str]]:
        """A title and a text for each key."""
        found = []
        for number, (handle, history) in enumerate(self._histories.copy().items(), 1):
            lines = []
            for method, origin, options, outcome in history.ceremonies.copy():
                lines += [f"{method} at {origin!r}", *_indented(_decoded(options))]
                if isinstance(outcome, KeywayError):
                    lines += [f"failed with {outcome.name or outcome.code}: {outcome}", ""]
                else:
                    lines += ["response", *_indented(_decoded(outcome)), ""]
            lines += ["the key's log", *_indented(history.log or _log(handle))]
            found.append((f"Keyway: security key {number}", "\n".join(lines)))
        return found


def _decoded(value: Any) -> list[str]:
    try:
        return str(shared().call("decode", {"value": value})["text"]).splitlines()
    except KeywayError as error:
        return [f"cannot be decoded: {error.message}"]


def _log(handle: Handle) -> list[str]:
    try:
        entries = handle.call("key.control", {"words": ["log"]})[-_LOG_LINES:]
    except KeywayError as error:
        return [f"cannot be read: {error.message}"]
    return [_log_line(**entry) for entry in entries] or ["is empty"]


def _log_line(command: str, statusName: str = "", **rest: Any) -> str:
    details = [f"{name}={value!r}" for name, value in rest.items() if name not in ("status", "time")]
    return " ".join([f"{command:<16}{statusName:<16}", *details]).rstrip()


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
