"""The Node package, installed from its tarball."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from rigs import UNPACKED, require_unpacked
from rigs.drivers import Workstation
from rigs.drivers.pages import serving_pages
from support import wait_until
from support.package import children, has_ended

SOURCES = Path(__file__).parent / "node"
OPEN_KEY = """
import { Key } from "keyway-webauthn";
const key = await Key.create();
"""


@pytest.fixture
def project(keyway, installed_tarball):
    """The test's folder becomes a project that has the package."""
    shutil.copytree(SOURCES, keyway.folder, dirs_exist_ok=True)
    shutil.copytree(installed_tarball, keyway.folder, dirs_exist_ok=True, symlinks=True, copy_function=link_or_copy)
    return keyway.folder


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


@pytest.fixture
def playwright_test(project):
    """Adds `playwright`, which holds the test runner, and `@playwright/test`, which only passes it on."""
    require_unpacked("playwright")
    modules = project / "node_modules"
    shutil.copytree(
        UNPACKED / "playwright/lib/node_modules/playwright", modules / "playwright", copy_function=link_or_copy
    )

    def add_other_name():
        (modules / "@playwright/test").mkdir(parents=True)
        (modules / "@playwright/test/package.json").write_text('{"name": "@playwright/test"}')
        (modules / "@playwright/test/index.js").write_text('module.exports = require("playwright/test");')
        (modules / "@playwright/test/index.d.ts").write_text('export * from "playwright/test";')

    return add_other_name


def node(keyway, script, **env):
    return keyway.start_program("node", "--input-type=module", "--eval", script, env=env)


def test_keys(keyway, project):
    assert "# pass 9\n" in keyway.start_program("node", "--test-reporter=tap", "key.test.mjs").wait().ok().stdout


def test_node_waits_for_a_call_but_not_for_an_open_key(keyway, project):
    script = """
        const { KEYWAY_CONTROL } = await key.env();
        await key.control("fault", "delay", 0.3);
        key.get({ challenge: "AAEC" }, { origin: "https://example.com" }).catch(({ code }) => console.log(code));
        console.log(KEYWAY_CONTROL);"""
    socket, code = node(keyway, OPEN_KEY + script).wait().ok().stdout.split()
    assert code == "noCredential"
    wait_until(lambda: not os.path.exists(socket), "keyway to end")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_keyway_ends_with_node(keyway, project, number):
    process = node(keyway, OPEN_KEY + "console.log('ready'); setTimeout(() => {}, 1e5)").wait_for("ready")
    (child,) = children(process.pid)
    process.stop(number)
    wait_until(lambda: has_ended(child), "keyway to end")


@pytest.mark.parametrize(
    ("program", "message"),
    [(None, "cannot run"), ("exit 3", "ended with status 3"), ("echo Usage; exec sleep 100", "not JSON-RPC")],
)
def test_a_command_that_is_missing_or_is_no_keyway(keyway, project, program, message):
    if program:
        (project / "other").write_text(f"#!/bin/sh\n{program}\n")
        (project / "other").chmod(0o755)
    script = 'import { Key } from "keyway-webauthn"; Key.create().catch((error) => console.log(error.message))'
    assert message in node(keyway, script, KEYWAY_BINARY=project / "other").wait().ok().stdout


@pytest.mark.parametrize("has_other_name", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_the_fixtures_under_playwright_test(keyway, project, playwright_test, has_other_name):
    if has_other_name:
        playwright_test()
    env = Workstation(keyway, "playwright-js").env
    with serving_pages() as origin:
        use = {"baseURL": origin, "launchOptions": {"executablePath": str(env["CHROMIUM"])}}
        config = {"testMatch": "*.spec.js", "timeout": 100_000, "reporter": "line", "workers": 1, "use": use}
        (project / "playwright.config.js").write_text(f"export default {json.dumps(config)}")
        result = keyway.start_program("node", "node_modules/playwright/cli.js", "test", env=env, timeout=300).wait()
    assert "1 failed" in result.stdout and "2 passed" in result.stdout, result
    assert "log of security key 1" in result.stdout and "getInfo" in result.stdout


def test_the_types_serve_a_typescript_user(keyway, project, playwright_test):
    playwright_test()
    (project / "deno.json").write_text('{"compilerOptions": {"checkJs": true}}')
    # In a folder with node_modules, Deno insists on this package. An empty one leaves Node's modules untyped.
    (project / "node_modules/@types/node").mkdir(parents=True)
    (project / "node_modules/@types/node/package.json").write_text('{"name": "@types/node", "version": "24.0.0"}')
    (project / "node_modules/@types/node/index.d.ts").write_text('declare module "node:*";')
    fixture = shutil.copytree(
        project / "node_modules/keyway-webauthn", project / "source", ignore=lambda *_: ["bin", "lib"]
    )
    (fixture / "package.json").unlink()
    deno = [Path(sys.executable).parent / "deno", "check", "typed.ts", fixture / "playwright.js"]
    keyway.start_program(*deno, env={"DENO_NO_UPDATE_CHECK": "1", "NO_COLOR": "1"}, timeout=300).wait().ok()
