"""The examples of the README and of testing-in-ci.md run as they are written, on the installed packages."""

import json
import re

from rigs.drivers import Workstation
from rigs.drivers.pages import serving_pages
from support import PROJECT, unb64url
from support.node import add_playwright_test, run_playwright_test

# What the examples leave to the reader: a server, and the `page` of pytest-playwright. That plug-in is not installed
# here, since every other test would load it too.
CONFTEST = """
import os, pytest
from playwright.sync_api import expect, sync_playwright
from support.servers import PyWebAuthn

expect.set_options(timeout=60_000)

@pytest.fixture
def server():
    return PyWebAuthn(verification="required")

@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ["CHROMIUM"])
        yield browser.new_context(base_url=os.environ["SITE"]).new_page()
"""


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (PROJECT / page).read_text(), re.DOTALL)


def test_the_readmes_pytest_example_on_two_workers(keyway, installed_wheel):
    example = examples("README.md", "python")[0]
    assert len(example.splitlines()) <= 10
    for number in range(8):
        (keyway.folder / f"test_{number}.py").write_text(example)
    command = [installed_wheel / "bin/python", "-m", "pytest", "-n2", "-v", "-s", "-Werror"]
    result = keyway.start_program(*command, env={"PATH": "/usr/bin:/bin"}).wait().ok()
    assert " 8 passed" in result.stdout and "[gw0]" in result.stdout and "[gw1]" in result.stdout
    assert result.stderr == ""


def test_the_readmes_node_example(keyway, node_project):
    example = examples("README.md", "js")[0]
    assert len(example.splitlines()) <= 10
    (node_project / "example.js").write_text(example)
    result = keyway.start_program("node", "example.js").wait()
    client_data = json.loads(unb64url(result.json()["response"]["clientDataJSON"]))
    assert (client_data["type"], result.stderr) == ("webauthn.get", "")


def test_the_manuals_python_examples(keyway, installed_wheel):
    for number, example in enumerate(examples("docs/testing-in-ci.md", "python")):
        (keyway.folder / f"test_{number}.py").write_text(example)
    (keyway.folder / "conftest.py").write_text(CONFTEST)
    env = Workstation(keyway, "playwright-sync").env | {"PYTHONPATH": PROJECT / "Tests/Interop"}
    with serving_pages(index="buttons.html") as origin:
        command = [installed_wheel / "bin/python", "-m", "pytest", "--ignore=t"]
        assert " 2 passed" in keyway.start_program(*command, env=env | {"SITE": origin}, timeout=300).wait().ok().stdout


def test_the_manuals_playwright_test_example(keyway, node_project):
    add_playwright_test(node_project)
    # As `npm init playwright` sets a project up: TypeScript, which is run as CommonJS.
    (node_project / "package.json").unlink()
    (node_project / "example.spec.ts").write_text(examples("docs/testing-in-ci.md", "js")[0])
    with serving_pages(index="buttons.html") as origin:
        assert "1 passed" in run_playwright_test(keyway, origin).ok().stdout
