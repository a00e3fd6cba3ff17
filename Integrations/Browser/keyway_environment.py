"""The key of a printed adapter, which the environment names."""

from __future__ import annotations

import os
from collections.abc import Mapping

from keyway_webauthn._connection import Connection, given
from keyway_webauthn._handle import Handle, print_notice
from keyway_webauthn._user import User


class EnvironmentKey:
    """The virtual key of KEYWAY_DEVICE, through a process of the `keyway` on PATH that lasts as long as the browser."""

    def __init__(self, env: Mapping[str, str] | None) -> None:
        env = {**os.environ, **(env or {})}
        connection = Connection("keyway", env)
        try:
            name = connection.call("key.attached", given(device=env.get("KEYWAY_DEVICE") or None, virtualOnly=True))
        except BaseException:
            connection.process.stop()
            raise
        pin = given(pin=env.get("KEYWAY_PIN") or None)
        self._handle = Handle(connection, name["key"], {"event": print_notice}, **pin)

    def closed_with_browser(self, user: User) -> User:
        user._when_closed.append(
            lambda: self._handle.connection.process.stop("the browser has closed", code="cancelled")
        )
        return user
