"""Browser tests as a user runs them: an adapter printed into an empty folder, under `keyway virtual run`.

Each script here takes the steps on standard input, and prints the values of the `evaluate` steps as a JSON array:
["goto", URL], ["fill", SELECTOR, TEXT], ["click", SELECTOR], ["wait", SELECTOR], ["evaluate", EXPRESSION].
"""

import os
import pwd
import shutil
import subprocess
import sys
import sysconfig
import warnings
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from rigs import LIBRARIES, ROOT, UNPACKED, require_unpacked
from support import PATIENCE
from support.cli import BINARY

PACKAGES = Path(sysconfig.get_path("purelib")).resolve()
# Playwright's wheel holds Node and the JavaScript library.
PLAYWRIGHT = PACKAGES / "playwright/driver"

# For each driver: the adapter that it needs, the name of the adapter's file, its script and the script's argument.
DRIVERS = {
    "playwright-sync": ("playwright-python", "keyway_playwright.py", "with_playwright.py", "sync"),
    "playwright-async": ("playwright-python", "keyway_playwright.py", "with_playwright.py", "async"),
    "playwright-js": ("playwright-js", "keyway-playwright.mjs", "with_playwright.mjs", PLAYWRIGHT / "package"),
    "selenium-chromium": ("selenium-python", "keyway_selenium.py", "with_selenium.py", "chromium"),
    "selenium-firefox": ("selenium-python", "keyway_selenium.py", "with_selenium.py", "firefox"),
}
every_driver = pytest.mark.parametrize(
    "driver", [pytest.param(name, marks=[pytest.mark.slow] if "selenium" in name else []) for name in DRIVERS]
)

# Chromium finds no host but this machine.
OFFLINE = "--no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE *.localhost'"


class Workstation:
    """An ordinary user's folder with `keyway` installed, one driver, and nothing of the checkout."""

    def __init__(self, keyway, driver):
        require_unpacked("selenium" if "selenium" in driver else "browser")
        self.driver = driver
        self.keyway = keyway
        self.folder = keyway.folder / "t"
        programs = self.folder / "bin"
        programs.mkdir(parents=True)
        shutil.copy(BINARY, programs / "keyway")
        for name in ("chromium", "chromium-headless-shell"):
            self.add_program(name, f'exec {ROOT}/usr/lib/chromium/{name} --no-sandbox {OFFLINE} "$@"')
        libraries = [*keyway.env.get("LD_LIBRARY_PATH", "").split(":"), LIBRARIES, LIBRARIES / "pulseaudio"]
        self.env = {
            "PATH": f"{programs}:/usr/bin:/bin",
            "HOME": self.folder,
            "TMPDIR": self.folder,
            "KEYWAY_HOME": self.folder / "keyway-home",
            "PYTHONPATH": PACKAGES,
            "LD_LIBRARY_PATH": ":".join(str(folder) for folder in libraries if folder),
            # The headless shell is what Playwright runs unless it is told otherwise.
            "CHROMIUM": programs / ("chromium" if "selenium" in driver else "chromium-headless-shell"),
            "CHROMEDRIVER": ROOT / "usr/bin/chromedriver",
            "FIREFOX": ROOT / "usr/lib/firefox-esr/firefox-esr",
            "GECKODRIVER": UNPACKED / "selenium/bin/geckodriver",
            "SE_OFFLINE": "true",
        }
        self._prefix, self.python = self._give_up_root()

    def add_program(self, name, script):
        """Puts a shell script on the user's PATH."""
        (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def start(self, *command, env=None, **options):
        env = {**self.env, **(env or {})}
        return self.keyway.start_program(*self._prefix, *command, env=env, cwd=self.folder, timeout=300, **options)

    def run(self, *command, **options):
        return self.start(*command, **options).wait()

    def command(self):
        """Prints the driver's adapter, and returns the command that runs steps with it."""
        adapter, file, script, argument = DRIVERS[self.driver]
        (self.folder / file).write_text(self.run("keyway", "virtual", "browser", adapter).ok().stdout)
        shutil.copy(Path(__file__).parent / script, self.folder)
        return [PLAYWRIGHT / "node" if script.endswith(".mjs") else self.python, script, argument]

    def drive(self, steps, *key_options, env=None):
        """Runs the steps with a new key that has the PIN 1234, and returns the `Result`."""
        key = ["keyway", "virtual", "run", "--pin", "1234", *key_options, "--"]
        return self.run(*key, *self.command(), input=steps, env=env)

    def _give_up_root(self):
        """The prefix that runs a command as nobody if this is root, and a Python that the command may use."""
        if os.geteuid() != 0:
            return [], sys.executable
        user = pwd.getpwnam("nobody")
        prefix = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        probe = f"import greenlet, os; os.listdir({str(ROOT)!r})"
        for python in (sys.executable, "/usr/bin/python3"):
            env = {"PATH": "/usr/bin:/bin", "PYTHONPATH": str(PACKAGES)}
            if subprocess.run([*prefix, "env", python, "-c", probe], env=env, capture_output=True).returncode == 0:
                self.keyway.folder.chmod(0o755)
                os.chown(self.folder, user.pw_uid, user.pw_gid)
                return prefix, python
        warnings.warn("no ordinary user may read the test tools, so the browser runs as root", stacklevel=1)
        return [], sys.executable


@pytest.fixture
def page(keyway):
    """A page of Chromium, driven from this process."""
    env = {name: str(value) for name, value in Workstation(keyway, "playwright-sync").env.items()}
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=env["CHROMIUM"], env=env).new_context()
        context.set_default_timeout(PATIENCE * 1000)
        yield context.new_page()
