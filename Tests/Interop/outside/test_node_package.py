"""The Node package, installed from its tarball."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from rigs.drivers.pages import serving_pages
from standins.relying_party import RelyingParty, Settings, Site
from support import wait_until
from support.node import add_playwright_test, run_playwright_test
from support.package import children, has_ended

SOURCES = Path(__file__).parent / "node"
OPEN_KEY = """
import { Key } from "keyway-webauthn";
const key = await Key.create();
"""


@pytest.fixture
def project(node_project):
    return shutil.copytree(SOURCES, node_project, dirs_exist_ok=True)


def node(keyway, script, **env):
    return keyway.start_program("node", "--input-type=module", "--eval", script, env=env)


def test_keys(keyway, project):
    assert "# pass 9\n" in keyway.start_program("node", "--test-reporter=tap", "key.test.mjs").wait().ok().stdout


def test_passkeys_and_check(keyway, project):
    with Site(RelyingParty(Settings(fault="origin-prefix"))) as site:
        env = {"SITE": f"http://127.0.0.1:{site.port}", "ORIGIN": site.party.settings.origin}
        tests = keyway.start_program("node", "--test-reporter=tap", "passkey.test.mjs", env=env)
        assert "# pass 4\n" in tests.wait().ok().stdout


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


def test_the_fixtures_under_playwright_test(keyway, project):
    add_playwright_test(project, scoped=True)
    with serving_pages() as origin:
        result = run_playwright_test(keyway, origin)
    assert "1 failed" in result.stdout and "2 passed" in result.stdout, result
    assert "log of security key 1" in result.stdout and "getInfo" in result.stdout


def test_the_types_serve_a_typescript_user(keyway, project):
    add_playwright_test(project, scoped=True)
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
