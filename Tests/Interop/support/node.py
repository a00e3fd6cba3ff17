"""A Node project that has the installed tarball, and perhaps Playwright Test."""

import json
import os
import shutil

import pytest

from rigs import UNPACKED, require_unpacked
from rigs.drivers import Workstation


@pytest.fixture
def node_project(keyway, installed_tarball):
    """The test's folder becomes a project that has the package."""
    shutil.copytree(installed_tarball, keyway.folder, dirs_exist_ok=True, symlinks=True, copy_function=_link_or_copy)
    return keyway.folder


def add_playwright_test(project, *, scoped=False):
    """Adds `playwright`, which holds the test runner, and perhaps a stand-in `@playwright/test` that passes it on."""
    require_unpacked("playwright")
    modules = project / "node_modules"
    runner = UNPACKED / "playwright/lib/node_modules/playwright"
    shutil.copytree(runner, modules / "playwright", copy_function=_link_or_copy)
    if scoped:
        (modules / "@playwright/test").mkdir(parents=True)
        (modules / "@playwright/test/package.json").write_text('{"name": "@playwright/test"}')
        (modules / "@playwright/test/index.js").write_text('module.exports = require("playwright/test");')
        (modules / "@playwright/test/index.d.ts").write_text('export * from "playwright/test";')


def run_playwright_test(keyway, origin):
    """Runs the project's specs in the rig's Chromium."""
    env = Workstation(keyway, "playwright-js").env | {"PATH": keyway.env["PATH"]}
    use = {"baseURL": origin, "launchOptions": {"executablePath": str(env["CHROMIUM"])}}
    config = {"timeout": 100_000, "expect": {"timeout": 60_000}, "reporter": "line", "use": use}
    config |= {"testMatch": "*.spec.[jt]s", "workers": 1}
    (keyway.folder / "playwright.config.mjs").write_text(f"export default {json.dumps(config)}")
    return keyway.start_program("node", "node_modules/playwright/cli.js", "test", env=env, timeout=300).wait()


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
