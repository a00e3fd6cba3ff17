"""What `make dist` built, in minimal roots of Debian 12 and 13. The roots are kept in .build/roots."""

import os
import platform
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from rigs import debian
from support import PROJECT, carried, rig_unavailable
from support.installed import Packages

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("roots")]

ROOTS = PROJECT / ".build/roots"
# Python needs SQLite, and apt some of the others. A test's copy of the root loses them.
ABSENT = ["fido2", "cbor", "sqlite3", "udev", "xml2", "swift"]
CURLS_OWN = ["psl", "idn2", "unistring"]


def kept_root(release, packages):
    """The release's minimal root with these packages added, each in a layer that is made once."""
    root = ROOTS / "+".join([release, *packages])
    if not root.exists():
        with tempfile.TemporaryDirectory(dir=ROOTS) as scratch:
            draft = Path(scratch, "root")
            if packages:
                debian.output("cp", "--archive", kept_root(release, packages[:-1]), draft)
                debian.install(draft, packages[-1])
            else:
                debian.bootstrap(release, draft)
            draft.rename(root)
    return root


@pytest.fixture
def dist():
    return Packages(PROJECT / ".build/dist")


@pytest.fixture(params=["bookworm", "trixie"])
def enter(request, keyway, dist):
    """Gives a function that starts programs, as nobody, in a copy of a root. It has no /sys, /run or hidraw node."""
    if os.geteuid() != 0 or platform.freedesktop_os_release()["ID"] != "debian":
        rig_unavailable("the Debian roots need root, and Debian's mirror")
    ROOTS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOTS) as scratch:
        root = Path(scratch, "root")

        def start(*command, **options):
            nobody = ["--root", root, "--wd", "/tmp", "--mount-proc", "--setuid", "65534", "--setgid", "65534"]
            clean = ["env", "-i", "PATH=/usr/bin", "HOME=/tmp"]
            return keyway.start_program(*debian.CONFINED, *nobody, *clean, *command, **options)

        def enter(*packages, without):
            debian.output("cp", "--archive", "--link", kept_root(request.param, packages), root)
            for name in without:
                for file in root.glob(f"usr/lib/*/lib{name}*.so*"):
                    file.unlink()
            for file in dist.wheel, dist.archive:
                shutil.copy(file, root / "tmp")
            return start

        yield enter


def unpack_archive(start, dist):
    start("tar", "-xf", dist.archive.name).wait().ok()
    return f"/tmp/{dist.archive.name.removesuffix('.tar.gz')}/bin/keyway"


def install_wheel(start, dist):
    start("python3", "-m", "venv", "venv").wait().ok()
    start("venv/bin/pip", "install", "--no-index", dist.wheel.name).wait().ok()
    return "/tmp/venv/bin/keyway"


def test_the_wheel_is_small_and_suits_ubuntu_22_04(dist):
    assert dist.wheel.stat().st_size <= 15_000_000
    assert int(re.search(r"-manylinux_2_(\d+)_", dist.wheel.name)[1]) <= 35


@pytest.mark.parametrize(("install", "packages"), [(unpack_archive, []), (install_wheel, ["python3-venv"])])
def test_with_only_libssl(enter, dist, install, packages):
    start = enter(*packages, without=ABSENT + CURLS_OWN)
    command = install(start, dist)

    carried.signs_in(start, command)
    carried.reads_a_page(start, command)
    carried.serves_hid(start, command)
    start(command, "journey", "login", "--server", "http://127.0.0.1:1/am").wait().fails(1, "apt install libcurl4")


def test_with_libcurl_added(enter, dist):
    start = enter("python3-venv", "libcurl4", without=ABSENT)
    for install in unpack_archive, install_wheel:
        carried.fetches_with_the_systems_libraries(start, install(start, dist))
