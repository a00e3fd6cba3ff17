"""Gives Playwright's pages Keyway's virtual key: `install(context)`, or `await install_async(context)`.

Printed by `keyway virtual browser playwright-python`. Run the tests with `keyway virtual run -- pytest`.
"""

from __future__ import annotations

import asyncio
import contextlib
from concurrent.futures import Future
from typing import Any

from playwright import async_api, sync_api

from keyway_bridge import _PAGE_SCRIPT, _Bridge, _Environment


def install(context: sync_api.BrowserContext, *, env: _Environment | None = None) -> None:
    """Has the key of KEYWAY_DEVICE answer the context's pages. `env` adds to the environment that `keyway` gets."""
    context.expose_binding("keywayBridge", _binding(context, _Bridge(env)))
    context.add_init_script(_PAGE_SCRIPT)
    for frame in _frames(context):
        with contextlib.suppress(sync_api.Error):  # The frame is navigating, and its next document gets the script.
            frame.evaluate(_PAGE_SCRIPT)


async def install_async(context: async_api.BrowserContext, *, env: _Environment | None = None) -> None:
    """The same as `install`, for Playwright's async API."""
    await context.expose_binding("keywayBridge", _binding(context, await asyncio.to_thread(_Bridge, env)))
    await context.add_init_script(_PAGE_SCRIPT)
    for frame in _frames(context):
        with contextlib.suppress(async_api.Error):
            await frame.evaluate(_PAGE_SCRIPT)


def _frames(context: Any) -> list[Any]:
    return [frame for page in context.pages for frame in page.frames]


def _binding(context: Any, bridge: _Bridge) -> Any:
    """The function behind `keywayBridge`. Both of Playwright's APIs await it, so a waiting key blocks neither."""

    def watch(page: Any) -> None:
        page.on("framedetached", lambda frame: bridge.cancel(frame))
        page.on("close", lambda _: bridge.cancel(*page.frames))
        page.on("crash", lambda _: bridge.cancel(*page.frames))

    async def answer(source: dict[str, Any], request: str) -> str:
        if request == "cancel":
            bridge.cancel(source["frame"])
            # No answer: Playwright would deliver it as a user gesture, which every new page would then have had.
            raise asyncio.CancelledError
        reply: Future[str] = Future()
        reply.set_running_or_notify_cancel()
        bridge.ask(source["frame"], _urls(source["frame"]), request, reply.set_result)
        return await asyncio.wrap_future(reply)

    for page in context.pages:
        watch(page)
    context.on("page", watch)
    context.on("close", lambda _: bridge.cancel(*bridge.waiting_frames()))
    return answer


def _urls(frame: Any) -> list[str]:
    """The address of the frame, and of each frame around it."""
    return [frame.url, *_urls(frame.parent_frame)] if frame else []
