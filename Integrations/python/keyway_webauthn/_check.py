"""`keyway check`, with a driver that is an object."""

from __future__ import annotations

import contextlib
import copy
import inspect
import signal
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from ._connection import as_text
from ._errors import KeywayError, bad_input
from ._key import Options
from ._shared import shared

_METHODS = ("begin_registration", "finish_registration", "begin_sign_in", "finish_sign_in")


class Driver(Protocol):
    """Carries requests to the server. Each method returns a false value for a refusal, and raises for an error.

    `visitor` stands for one browser. Keep its cookies there as plain data, since it is copied to replay a request.
    """

    def begin_registration(self, visitor: dict[str, Any], account: str, /) -> Options | None:
        """Makes the account if it is new, and returns the server's reply with the options."""

    def finish_registration(self, visitor: dict[str, Any], account: str, response: dict[str, Any], /) -> object:
        """Posts the response, and returns whether the server took it."""

    def begin_sign_in(self, visitor: dict[str, Any], account: str, /) -> Options | None:
        """Returns the server's reply with the options. An empty `account` names nobody."""

    def finish_sign_in(self, visitor: dict[str, Any], account: str, response: dict[str, Any], /) -> object:
        """Posts the response, and returns the name of the account that is now signed in."""


@dataclass(frozen=True, repr=False)
class Report:
    """`ok` says that no case failed. `cases` is as with `--json`, `junit` is XML, and `str()` is for people."""

    ok: bool
    cases: list[dict[str, str]]
    junit: str
    _text: str

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self._text


def check(
    driver: Driver,
    *,
    origin: str | Iterable[str],
    cases: str | Iterable[str] | None = None,
    strict: bool = False,
    expect: Mapping[str, str] | None = None,
    timeout: float = 30,
) -> Report:
    """Finds what your own test server gets wrong, and makes about 100 accounts on it. The driver runs on this thread.

    Further origins are others that the server should accept. `expect` maps cases of policy to "accept" or "refuse".
    A method that takes more than `timeout` seconds is an error; on the main thread it is also interrupted.
    Raises `baselineFailed` if the server does not take a right response, since the run then proves nothing.
    """
    for name in _METHODS:
        if not callable(getattr(driver, name, None)):
            raise bad_input(f"the driver has no method {name}")
    if not isinstance(timeout, (int, float)) or not 0 < timeout <= 1e7:
        raise bad_input("timeout must be a number of seconds above zero")
    run = _Run(driver, timeout)
    params = {"origins": _listed(origin), "cases": _listed(cases), "strict": strict, "expect": expect}
    try:
        result = shared().call("check", params, {"driver": run.answer})
    except KeywayError as error:
        raise error from run.last_failure
    return Report(result["ok"], result["cases"], result["junit"], result["text"])


def _listed(names: object) -> object:
    return [names] if isinstance(names, str) else list(names) if isinstance(names, Iterable) else names


class _Overdue(BaseException):
    """Not an `Exception`, which a web framework would turn into a response."""


class _Run:
    def __init__(self, driver: Driver, timeout: float) -> None:
        self.driver = driver
        self.timeout = timeout
        self.visitors: defaultdict[int, dict[str, Any]] = defaultdict(dict)
        self.last_failure: BaseException | None = None

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        verb, self.last_failure = request["verb"].replace("-", "_"), None
        try:
            with _time_limit(self.timeout):
                return self._perform(verb, request)
        except _Overdue as error:
            self.last_failure = error
            return {"error": f"the driver's {verb} timed out after {self.timeout:g} seconds"}
        except Exception as error:
            self.last_failure = error
            action = f"the driver's {verb}" if verb in _METHODS else "copying a visitor, which must be plain data,"
            cause = f"{type(error).__name__}: {error}"[:500].encode(errors="replace").decode()
            return {"error": f"{action} raised {cause}"}

    def _perform(self, verb: str, request: dict[str, Any]) -> dict[str, Any]:
        visitor = self.visitors[request["visitor"]]
        if verb == "copy":
            visitor.update(copy.deepcopy(self.visitors[request["original"]]))
            return {"value": None}
        if verb == "is_empty":
            return {"value": not any(visitor.values())}

        response = [request["response"]] if "response" in request else []
        value = getattr(self.driver, verb)(visitor, request["account"], *response)
        if inspect.iscoroutine(value):
            value.close()
            return {"error": f"the driver's {verb} is async, and check calls it without await"}
        # A test client's response is a true value even for a refusal, and that of requests is false even for a crash.
        if (status := getattr(value, "status_code", 0)) >= (400 if value else 500):
            return {"error": f"the driver's {verb} returned a response with status {status}, and not what it means"}
        if verb == "finish_registration" or not value:
            return {"value": bool(value)}
        if isinstance(value, str if response else (str, bytes, bytearray, Mapping, list)):
            return {"value": as_text(value)}
        due = "the account's name" if response else "the server's reply as a dict, text or bytes"
        return {"error": f"the driver's {verb} returned a {type(value).__name__}, and not {due}"}


@contextlib.contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Raises `_Overdue` if the block takes too long: at that moment on the main thread, and elsewhere when it ends."""
    start = time.monotonic()
    with _alarm(seconds):
        yield
    if time.monotonic() - start >= seconds:
        raise _Overdue


@contextlib.contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """An alarm that is already set, such as pytest-timeout's, rings if it is due first, and otherwise is put back."""

    def ring(*_: object) -> None:
        raise _Overdue

    start, (remaining, interval) = time.monotonic(), signal.getitimer(signal.ITIMER_REAL)
    handler = None
    if not 0 < remaining <= seconds and signal.getsignal(signal.SIGALRM) is not None:
        with contextlib.suppress(ValueError):  # Only the main thread may.
            handler = signal.signal(signal.SIGALRM, ring)
    if handler is None:
        yield
        return
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds, 1)  # Again each second, in case the driver catches it.
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        if remaining:
            signal.setitimer(signal.ITIMER_REAL, max(remaining - (time.monotonic() - start), 0.001), interval)
