"""A credential that answers options with no device."""

from __future__ import annotations

import contextlib
import itertools
import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._connection import Call, Connection, as_text
from ._errors import bad_input
from ._key import Options
from ._shared import shared

__tracebackhide__ = True

# `get_many` is sent in parts, so that Keyway signs some while Python writes and reads others.
_PART_LENGTH = 100
_PART_CHARACTERS = 100_000
_PARTS_UNDER_WAY = min(4 * (os.cpu_count() or 1), 64)

_numbers = itertools.count(1)
# Passkeys that Keyway may forget. The collector may run in the middle of a call, so the next new passkey tells it.
_dropped: deque[int] = deque()
# For each process, since a fork copies a lock that is held.
_counting: dict[int, threading.RLock] = {}


class Passkey:
    """For load tests and altered responses. Threads may share one. A copy, by pickle or by fork, counts on its own.

    Keyway holds the loaded key and gives out the counts. The record here follows it, so any process can load it again.
    """

    __slots__ = ("__weakref__", "_connection", "_number", "_record")
    _connection: Connection | None
    _number: int
    _record: dict[str, Any]

    def __init__(self) -> None:
        raise bad_input("make a passkey with Passkey.create or Passkey.from_json")

    @classmethod
    def create(cls, options: Options, *, origin: str, case: str | None = None) -> tuple[Passkey, dict[str, Any]]:
        """Returns a new passkey, and its registration. `case` alters that as the case of this name in `check` does."""
        passkey = cls._unloaded({})
        result = passkey._add(shared(), "passkey.create", options=as_text(options), origin=origin, case=case)
        passkey._record = result["record"]
        return passkey, result["credential"]

    @classmethod
    def from_json(cls, record: Mapping[str, Any] | str | bytes) -> Passkey:
        """Reads what `to_json` gave, or one of the credentials that `keyway virtual export` prints."""
        passkey = cls._unloaded({})
        passkey._record = passkey._add(shared(), "passkey.load", record=as_text(record))["record"]
        return passkey

    def to_json(self) -> dict[str, Any]:
        """All of its state, private key and counter included, as a credential of WebDriver's."""
        return dict(self._record)

    def get(self, options: Options, *, origin: str, case: str | None = None) -> dict[str, Any]:
        """Raises the counter, and signs a server's request options. `case` is as for `create`."""
        connection = shared()
        params = {"passkey": self._number_in(connection), "options": as_text(options), "origin": origin, "case": case}
        return _note_counts([self], [connection.call("passkey.get", params)])[0]

    @staticmethod
    def get_many(requests: Iterable[tuple[Passkey, Options]], *, origin: str) -> list[dict[str, Any]]:
        """Does `get` for each passkey and its options, on every core. Results, and each counter, are in their order."""
        connection = shared()
        assertions: list[dict[str, Any]] = []
        under_way: deque[tuple[list[Passkey], Call]] = deque()

        def collect(*, leaving: int) -> None:
            while len(under_way) > leaving:
                passkeys, call = under_way.popleft()
                assertions.extend(_note_counts(passkeys, connection.finish(call)))

        first = 0
        for passkeys, part in _parts(list(requests), connection):
            call = connection.start("passkey.getMany", {"requests": part, "origin": origin, "first": first})
            under_way.append((passkeys, call))
            first += len(part)
            collect(leaving=_PARTS_UNDER_WAY)
        collect(leaving=0)
        return assertions

    def __repr__(self) -> str:
        return f"<Passkey {self._record.get('credentialId')} for {self._record.get('rpId')!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._unloaded, (self.to_json(),)

    def __del__(self) -> None:
        with contextlib.suppress(AttributeError):
            if self._connection:
                _dropped.append(self._number)

    @classmethod
    def _unloaded(cls, record: dict[str, Any]) -> Passkey:
        passkey = cls.__new__(cls)
        passkey._connection, passkey._number, passkey._record = None, next(_numbers), record
        return passkey

    def _number_in(self, connection: Connection) -> int:
        if self._connection is not connection:
            self._add(connection, "passkey.load", record=self._record)
        return self._number

    def _add(self, connection: Connection, method: str, **params: Any) -> Any:
        forget: list[int] = []
        with contextlib.suppress(IndexError):
            while len(forget) < 10_000:
                forget.append(_dropped.popleft())
        result = connection.call(method, {"passkey": self._number, "forget": forget, **params})
        self._connection = connection
        return result


def _parts(requests: list[Any], connection: Connection) -> Iterator[tuple[list[Passkey], list[tuple[int, str]]]]:
    """Cuts requests into parts that each fit on a line, and that are enough to keep every core busy."""
    longest = min(_PART_LENGTH, 1 + 2 * len(requests) // _PARTS_UNDER_WAY)
    passkeys: list[Passkey] = []
    part: list[tuple[int, str]] = []
    size = 0
    for request in requests:
        try:
            passkey, options = request
        except (TypeError, ValueError):
            passkey = None
        if not isinstance(passkey, Passkey):
            raise bad_input("get_many takes pairs of a Passkey and its options")
        text = as_text(options)
        size += len(text)
        if part and (len(part) == longest or size > _PART_CHARACTERS):
            yield passkeys, part
            passkeys, part, size = [], [], len(text)
        passkeys.append(passkey)
        part.append((passkey._number_in(connection), text))
    if part:
        yield passkeys, part


def _note_counts(passkeys: list[Passkey], answers: list[Any]) -> list[dict[str, Any]]:
    """Brings the records up to date, and returns the assertions. Threads may come here in any order."""
    with _counting.setdefault(os.getpid(), threading.RLock()):
        for passkey, (_, count) in zip(passkeys, answers):
            if count and count > passkey._record["signCount"]:
                passkey._record["signCount"] = count
    return [assertion for assertion, _ in answers]
