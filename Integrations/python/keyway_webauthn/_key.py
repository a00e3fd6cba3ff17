"""A security key, virtual or attached."""

from __future__ import annotations

import contextlib
import os
import weakref
from collections.abc import Callable, Mapping
from typing import Any, Union

from ._connection import Handlers, as_text, given
from ._errors import KeywayError, bad_input
from ._handle import Handle, print_notice
from ._shared import shared
from ._user import User

__tracebackhide__ = True

Options = Union[Mapping[str, Any], str, bytes]
_Path = Union[str, "os.PathLike[str]"]

# Keys that were dropped while open. The collector may run in the middle of a call, so the next new key closes them.
_dropped: list[Handle] = []


class Key:
    """A fresh virtual key, which approves every touch and gives its own PIN. With `file`, the key kept there.

    `profile` is a name, the path of a .json file, or what that file would hold. With `seed`, ids and keys repeat.
    `on_event` gets each touch and notice; without it, notices go to standard error.
    """

    _handle: Handle
    _env: dict[str, str] | None
    _when_dropped: weakref.finalize[..., Key]

    def __init__(
        self,
        *,
        pin: str | None = None,
        profile: _Path | Mapping[str, Any] | None = None,
        seed: str | None = None,
        file: _Path | None = None,
        on_event: Callable[[dict[str, Any]], object] | None = None,
    ) -> None:
        # Paths are made absolute, since the current folder may have changed since Keyway started.
        if isinstance(profile, os.PathLike) or (isinstance(profile, str) and profile.endswith(".json")):
            profile = os.path.abspath(profile)
        params = given(pin=_pin(pin), profile=profile, seed=seed, file=file and os.path.abspath(os.fsdecode(file)))
        self._open("key.new", params, given(event=on_event))

    @classmethod
    def attached(
        cls,
        device: str = "auto",
        *,
        ask_pin: Callable[[dict[str, Any]], str | None] | None = None,
        choose_account: Callable[[dict[str, Any]], str | None] | None = None,
        on_event: Callable[[dict[str, Any]], object] | None = None,
    ) -> Key:
        """A real key. `device` is a name as for `--device`.

        `ask_pin` returns the PIN, and `choose_account` the name of one of the request's `accounts`. None declines.
        """
        device = str(device)
        kind, _, path = device.partition(":")
        if path and kind in ("virtual", "socket", "remote"):
            device = f"{kind}:{os.path.abspath(path)}"
        key = cls.__new__(cls)
        ask = ask_pin and (lambda request: _pin(ask_pin(request)))
        key._open("key.attached", {"device": device}, given(pin=ask, account=choose_account, event=on_event))
        return key

    def create(
        self,
        options: Options,
        *,
        origin: str,
        top_origin: str | None = None,
        account: str | None = None,
        pin: str | None = None,
        timeout: float | None = None,
        secrets: bool | None = None,
        replace: bool | None = None,
        unchecked: bool | None = None,
        pick: int | None = None,
        challenge_is_text: bool | None = None,
        related_origins: bool | None = None,
    ) -> dict[str, Any]:
        """Registers with a server's creation options, as `navigator.credentials.create` does."""
        flags = given(secrets=secrets, replace=replace, unchecked=unchecked)
        flags |= given(challengeIsText=challenge_is_text, relatedOrigins=related_origins)
        params = given(topOrigin=top_origin, account=account, pin=_pin(pin), timeout=timeout, pick=pick, **flags)
        return self._ceremony("create", options, origin, params)

    def get(
        self,
        options: Options,
        *,
        origin: str,
        top_origin: str | None = None,
        account: str | None = None,
        pin: str | None = None,
        timeout: float | None = None,
        secrets: bool | None = None,
        replace: bool | None = None,
        unchecked: bool | None = None,
        pick: int | None = None,
        challenge_is_text: bool | None = None,
        related_origins: bool | None = None,
    ) -> dict[str, Any]:
        """Signs a server's request options, as `navigator.credentials.get` does."""
        flags = given(secrets=secrets, replace=replace, unchecked=unchecked)
        flags |= given(challengeIsText=challenge_is_text, relatedOrigins=related_origins)
        params = given(topOrigin=top_origin, account=account, pin=_pin(pin), timeout=timeout, pick=pick, **flags)
        return self._ceremony("get", options, origin, params)

    def control(self, *words: str | float) -> Any:
        """Does what `keyway virtual control` does with these words, and returns what it prints with `--json`."""
        return self._handle.call("key.control", {"words": [str(word) for word in words]})

    @property
    def env(self) -> dict[str, str]:
        """The variables through which a child process's `keyway` finds this key."""
        self._handle.check()
        if self._env is None:
            self._env = self._handle.call("key.serve", {})["env"]
            self._when_dropped.detach()  # A child process may go on using it.
        return dict(self._env)

    def install(self, browser: Any, *, unchecked: bool = False) -> User:
        """Has this key answer the pages of a Playwright context or a Selenium driver.

        With `unchecked`, a response that lacks presence or verification reaches the page.
        """
        self._handle.check()
        if hasattr(browser, "capabilities"):
            from ._selenium import install_in_selenium

            return install_in_selenium(browser, self, unchecked)
        if not hasattr(browser, "expose_binding"):
            raise bad_input(f"install takes a Playwright context or a Selenium driver, not a {type(browser).__name__}")
        from ._playwright import install_in_playwright

        return install_in_playwright(browser, self, unchecked)

    async def install_async(self, context: Any, *, unchecked: bool = False) -> User:
        """The same as `install`, for Playwright's async API."""
        from ._playwright import install_in_async_playwright

        self._handle.check()
        return await install_in_async_playwright(context, self, unchecked)

    def close(self) -> None:
        """Ends the key's calls, and discards it unless it has a file. Closing twice does no harm."""
        self._when_dropped.detach()
        _close(self._handle)

    def __enter__(self) -> Key:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind and Handle.watcher:
            Handle.watcher.keep_log(self._handle)
        self.close()

    def __reduce__(self) -> str:
        hint = "make a Key in each process; to share one, give each the same file="
        raise KeywayError("a Key cannot be copied or pickled", "usage", "TypeError", hint)

    def _open(self, method: str, params: dict[str, Any], handlers: Handlers) -> None:
        with contextlib.suppress(IndexError):
            while True:
                _close(_dropped.pop())
        connection = shared()
        handlers = {"event": print_notice, **handlers}
        name = connection.call(method, params, handlers)["key"]
        self._handle = Handle(connection, name, handlers, **({"prompts": True} if len(handlers) > 1 else {}))
        self._env = None
        self._when_dropped = weakref.finalize(self, _dropped.append, self._handle)

    def _ceremony(self, method: str, options: Options, origin: str, params: dict[str, Any]) -> dict[str, Any]:
        handle, text = self._handle, as_text(options)
        try:
            response: dict[str, Any] = handle.call(
                method, {"origin": origin, "options": text, **handle.params, **params}
            )
        except KeywayError as error:
            handle.record(method, origin, text, error)
            raise
        handle.record(method, origin, text, response)
        return response


def _pin(pin: object) -> str | None:
    """Bytes would travel as base64url, and so be another PIN, which costs the key a try."""
    if pin is not None and not isinstance(pin, str):
        raise bad_input(f"a PIN must be a str, and not {type(pin).__name__}")
    return pin


def _close(handle: Handle) -> None:
    if not handle.is_closed:
        handle.is_closed = True
        # A key whose process has gone is closed already.
        with contextlib.suppress(KeywayError):
            handle.connection.call("key.close", {"key": handle.name})
