"""Connects the page script to a `User`, under Playwright."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
from typing import Any

from playwright import async_api, sync_api

from ._errors import bad_input
from ._user import Bridge, HasHandle, User


def install_in_playwright(context: sync_api.BrowserContext, key: HasHandle, unchecked: bool) -> User:
    _require_context(context, is_async=False)
    if user := Bridge.reinstall(context, key, unchecked):
        return user
    bridge = Bridge(key, unchecked)
    context.expose_binding("keywayBridge", _binding(context, bridge))
    context.add_init_script(bridge.script)
    for frame in _frames(context):
        with contextlib.suppress(sync_api.Error):  # The frame is navigating, and its next document gets the script.
            frame.evaluate(bridge.script)
    return bridge.installed(context)


async def install_in_async_playwright(context: async_api.BrowserContext, key: HasHandle, unchecked: bool) -> User:
    _require_context(context, is_async=True)
    if user := Bridge.reinstall(context, key, unchecked):
        return user
    bridge = Bridge(key, unchecked)
    await context.expose_binding("keywayBridge", _binding(context, bridge))
    await context.add_init_script(bridge.script)
    for frame in _frames(context):
        with contextlib.suppress(async_api.Error):
            await frame.evaluate(bridge.script)
    return bridge.installed(context)


def _require_context(context: Any, *, is_async: bool) -> None:
    if not hasattr(context, "pages"):
        raise bad_input(f"install takes a BrowserContext, such as page.context, and not a {type(context).__name__}")
    if inspect.iscoroutinefunction(context.expose_binding) != is_async:
        raise bad_input("install is for Playwright's sync API, and install_async for its async API")


def _frames(context: Any) -> list[Any]:
    return [frame for page in context.pages for frame in page.frames]


def _binding(context: Any, bridge: Bridge) -> Any:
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
        loop = asyncio.get_running_loop()
        replies: asyncio.Queue[str] = asyncio.Queue()

        def reply(text: str) -> None:
            with contextlib.suppress(RuntimeError):  # Playwright has stopped, and closed its loop.
                loop.call_soon_threadsafe(replies.put_nowait, text)

        bridge.ask(source["frame"], _urls(source["frame"]), request, reply)
        return await replies.get()

    for page in context.pages:
        watch(page)
    context.on("page", watch)
    context.on("close", lambda _: bridge.close())
    return answer


def _urls(frame: Any) -> list[str]:
    """The address of the frame, and of each frame around it."""
    return [frame.url, *_urls(frame.parent_frame)] if frame else []
