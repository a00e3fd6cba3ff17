"""The browser test of testing-in-ci.md runs as it is written."""

import re

from rigs.drivers import Workstation
from support import PROJECT

# The two fixtures of pytest-playwright that the test uses, on the rig's Chromium. That plugin is not installed here,
# since every other test would load it too.
CONFTEST = """
import os, pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)

@pytest.fixture
def context():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ["CHROMIUM"]).new_context()

@pytest.fixture
def page(context):
    return context.new_page()
"""


def test_the_browser_test_to_paste(keyway):
    page = (PROJECT / "docs/testing-in-ci.md").read_text()
    test, commands = re.search(r"```python\n(.*?)```\s*```sh\npip install [^\n]*\n(.*?)```", page, re.DOTALL).groups()
    station = Workstation(keyway, "playwright-sync")
    (station.folder / "test_passkey.py").write_text(test)
    (station.folder / "conftest.py").write_text(CONFTEST)
    station.add_program("pytest", f'exec {station.python} -m pytest "$@"')
    assert " 1 passed" in station.run("sh", "-ec", commands).ok().stdout
