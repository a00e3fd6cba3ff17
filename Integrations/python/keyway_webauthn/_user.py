"""The person at a browser, who holds a key. Between the page script and Keyway, this only carries messages."""

from __future__ import annotations

import contextlib
import json
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from ._connection import Call, given
from ._errors import KeywayError, bad_input
from ._handle import Handle, print_notice


class HasHandle(Protocol):
    _handle: Handle


@dataclass(eq=False)
class _PageRequest:
    frame: Any
    urls: list[str]
    text: str
    entry: dict[str, Any]
    account: str | None = None  # The pick from the autofill list.
    sent: tuple[Handle, Call] | None = None

    def withdraw(self) -> None:
        sent, self.sent = self.sent, None
        if sent:
            sent[0].connection.cancel(sent[1])


class User:
    """What `install` returns."""

    def __init__(self, key: HasHandle, unchecked: bool) -> None:
        self._key = key
        self._unchecked = unchecked
        self._account: str | None = None
        self._autofill_account: str | None = None
        self._entries: list[dict[str, Any]] = []
        self._pending: list[_PageRequest] = []
        self._when_closed: list[Callable[[], object]] = []
        self._lock = threading.Lock()

    @property
    def requests(self) -> list[dict[str, Any]]:
        """The pages' calls so far. Each has `method`, `origin` and `options`, and once it ends, `result` or `error`."""
        return [dict(entry) for entry in self._entries]

    def use(self, key: HasHandle) -> None:
        """Swaps keys. A request that is waiting goes to the new key."""
        if not hasattr(key, "_handle"):
            raise bad_input(f"use takes a Key, not a {type(key).__name__}")
        key._handle.check()
        with self._lock:
            if key is not self._key:
                self._key = key
                for request in self._pending:
                    request.withdraw()

    def choose(self, account: str | None) -> None:
        """Sets the account to pick whenever a dialog offers several. Autofill is left waiting."""
        self._account = account

    def autofill(self, account: str) -> None:
        """Picks an account from the autofill list, once: for the request that is waiting, or else for the next."""
        with self._lock:
            waiting = [each for each in self._pending if each.entry["method"] == "autofill" and each.account is None]
            self._autofill_account = None if waiting else account
            if waiting:
                waiting[-1].account = account
                waiting[-1].withdraw()


class Bridge:
    """A driver's side of a `User`."""

    _of_browser: weakref.WeakKeyDictionary[Any, User] = weakref.WeakKeyDictionary()

    def __init__(self, key: HasHandle, unchecked: bool) -> None:
        self.script: str = key._handle.connection.call("page.script", {})["script"]
        self.user = User(key, unchecked)

    @classmethod
    def reinstall(cls, browser: Any, key: HasHandle, unchecked: bool) -> User | None:
        """Swaps keys, if the browser has one."""
        if user := cls._of_browser.get(browser):
            user._unchecked = unchecked
            user.use(key)
        return user

    def installed(self, browser: Any) -> User:
        self._of_browser[browser] = self.user
        return self.user

    def ask(self, frame: Any, urls: list[str], text: str, reply: Callable[[str], object]) -> None:
        """Returns at once. `reply` gets the answer later, on another thread."""
        user, request = self.user, _PageRequest(frame, urls, text, _entry(text))
        with user._lock:
            if request.entry["method"] == "autofill":
                request.account, user._autofill_account = user._autofill_account, None
            if request.entry["method"] != "isPlatformKey":
                user._entries.append(request.entry)
            user._pending.append(request)
        threading.Thread(target=lambda: reply(self._answer(request)), daemon=True).start()

    def cancel(self, *frames: Any) -> None:
        """Ends the requests of these frames, which frees the key."""
        with self.user._lock:
            for request in [request for request in self.user._pending if request.frame in frames]:
                self.user._pending.remove(request)
                request.withdraw()

    def waiting_frames(self) -> list[Any]:
        """The frames that have a request under way."""
        return [request.frame for request in self.user._pending.copy()]

    def close(self) -> None:
        """The browser has closed."""
        self.cancel(*self.waiting_frames())
        for action in self.user._when_closed:
            action()

    def _answer(self, request: _PageRequest) -> str:
        entry = request.entry
        try:
            outcome = self._relay(request)
        except Exception as error:  # Also one from a prompt, which nobody could catch on this thread.
            if getattr(error, "code", None) != "cancelled":
                print_notice({"event": "notice", "message": f"a page's request failed: {error}"})
            outcome = {"error": {"name": "NotAllowedError", "message": str(error)}}
        with self.user._lock, contextlib.suppress(ValueError):
            self.user._pending.remove(request)
        entry.update(outcome)
        if entry["method"] in ("create", "get", "autofill"):
            failure = outcome.get("error")
            ending = KeywayError(failure["message"], name=failure["name"]) if failure else outcome["result"]
            self.user._key._handle.record(entry["method"], entry["origin"], entry["options"], ending)
        return json.dumps(outcome)

    def _relay(self, request: _PageRequest) -> dict[str, Any]:
        """Sends the request, and again each time that it is withdrawn for another key or for a pick."""
        user = self.user
        while True:
            with user._lock:
                if request not in user._pending:
                    return {"error": {"name": "AbortError", "message": "the page withdrew the request"}}
                handle = user._key._handle
                account = request.account if request.entry["method"] == "autofill" else user._account
                params = given(request=request.text, frames=request.urls, account=account, unchecked=user._unchecked)
                call = handle.start("page", {**params, **handle.params})
                request.sent = handle, call
            try:
                return dict(handle.connection.finish(call, handle.handlers))
            except KeywayError as error:
                if error.code != "cancelled" or request.sent:
                    raise


def _entry(text: str) -> dict[str, Any]:
    """The request as the page made it. Whether it is well formed is for Keyway to say."""
    entry: dict[str, Any] = {"method": None, "origin": None, "options": None}
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        entry.update(json.loads(text))
    return entry
