"""Gives Playwright's pages Keyway's virtual key: `install(context)`, or `await install_async(context)`.

Printed by `keyway virtual browser playwright-python`. Run the tests with `keyway virtual run -- pytest`.
"""

from __future__ import annotations

from collections.abc import Mapping

from playwright import async_api, sync_api

from keyway_environment import EnvironmentKey
from keyway_webauthn._playwright import install_in_async_playwright, install_in_playwright
from keyway_webauthn._user import User


def install(context: sync_api.BrowserContext, *, env: Mapping[str, str] | None = None, unchecked: bool = False) -> User:
    """Has the key of KEYWAY_DEVICE answer the context's pages. `env` adds to the environment that `keyway` gets."""
    key = EnvironmentKey(env)
    return key.closed_with_browser(install_in_playwright(context, key, unchecked))


async def install_async(
    context: async_api.BrowserContext, *, env: Mapping[str, str] | None = None, unchecked: bool = False
) -> User:
    """The same as `install`, for Playwright's async API."""
    key = EnvironmentKey(env)
    return key.closed_with_browser(await install_in_async_playwright(context, key, unchecked))
