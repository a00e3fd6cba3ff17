"""Runs steps through Playwright's sync or async API. With OWN_KEY set, Chromium's virtual authenticator answers."""

import asyncio
import json
import os
import sys

from playwright.async_api import async_playwright
from playwright.sync_api import sync_playwright

from keyway_playwright import install, install_async

METHODS = {"wait": "wait_for_selector"}
OWN_KEY = {
    "protocol": "ctap2",
    "ctap2Version": "ctap2_1",
    "transport": "usb",
    "isUserVerified": True,
    **{f"has{feature}": True for feature in ("ResidentKey", "UserVerification", "Prf", "LargeBlob", "CredBlob")},
}


def run_sync(steps):
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=os.environ["CHROMIUM"]).new_context()
        page = context.new_page()
        if "OWN_KEY" in os.environ:
            devtools = context.new_cdp_session(page)
            devtools.send("WebAuthn.enable")
            devtools.send("WebAuthn.addVirtualAuthenticator", {"options": OWN_KEY})
        else:
            install(context)
        return [getattr(page, METHODS.get(name, name))(*arguments) for name, *arguments in steps]


async def run_async(steps):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=os.environ["CHROMIUM"])
        context = await browser.new_context()
        await install_async(context)
        page = await context.new_page()
        return [await getattr(page, METHODS.get(name, name))(*arguments) for name, *arguments in steps]


steps = json.load(sys.stdin)
values = run_sync(steps) if sys.argv[1] == "sync" else asyncio.run(run_async(steps))
print(json.dumps([value for value, step in zip(values, steps, strict=True) if step[0] == "evaluate"]))
