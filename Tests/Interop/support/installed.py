"""The wheel, the npm tarball and the archive, built from the binary under test, and installed as a user would.

They carry this machine's libfido2, where those of `make dist` carry conda-forge's.
"""

import fcntl
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support import PROJECT
from support.cli import BINARY


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Packages:
    """The three files in a folder."""

    def __init__(self, folder):
        (self.wheel,) = folder.glob("*.whl")
        (self.tarball,) = folder.glob("*.tgz")
        (self.archive,) = folder.glob("*.tar.gz")

    @classmethod
    def build(cls, folder, **options):
        run(sys.executable, PROJECT / "Packaging", BINARY, folder, **options)
        return cls(folder)

    def pip_install(self, *options, python=sys.executable, **process):
        pip = [sys.executable, "-m", "pip", "--isolated", "--python", python]
        run(*pip, "install", "--no-index", "--no-cache-dir", *options, self.wheel, **process)


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """Built once, by whichever worker asks first."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    folder = shared / "packages"
    with open(shared / "packages.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return Packages(folder) if folder.exists() else Packages.build(folder)


@pytest.fixture(scope="session")
def installed_wheel(packages, tmp_path_factory):
    """A virtual environment that has the wheel, and also sees the tests' own packages. Its path has a space."""
    venv = tmp_path_factory.mktemp("wheel") / "my venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    packages.pip_install(python=venv / "bin/python")
    site = Path(sysconfig.get_path("purelib", "venv", {"base": venv}))
    (site / "tests.pth").write_text(sysconfig.get_path("purelib") + "\n")
    return venv


@pytest.fixture(scope="session")
def installed_tarball(packages, tmp_path_factory):
    """A Node project's folder, after an offline `npm install` of the tarball. Its path has a space."""
    home = tmp_path_factory.mktemp("tarball")
    project = home / "my project"
    project.mkdir()
    (project / "package.json").write_text('{"private": true, "type": "module"}')
    offline = ["--offline", "--no-audit", "--no-fund", "--no-update-notifier"]
    run("npm", "install", *offline, packages.tarball, cwd=project, env={"PATH": os.environ["PATH"], "HOME": home})
    return project
