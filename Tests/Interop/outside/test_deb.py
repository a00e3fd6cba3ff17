"""The Debian package, installed in a clean root that has no Swift."""

import platform
import shutil

import pytest

from rigs.debian import bootstrap, confined, install, output
from support import PROJECT
from support.cli import BINARY

pytestmark = pytest.mark.slow


def test_the_package_installs_and_runs_the_demo(tmp_path):
    root = tmp_path / "root"
    bootstrap(platform.freedesktop_os_release()["VERSION_CODENAME"], root)
    output(PROJECT / "scripts/build-deb", BINARY, root / "tmp")
    install(root, "/tmp/keyway_*.deb openssh-client")

    # No /proc, /sys, /run or hidraw node is mounted there, so no real key can be found.
    assert "verified with a throw-away virtual key" in confined("chroot", root, "keyway", "demo")
    # --hid lists the virtual key alone, so mounting /proc and /sys for it shows ssh-keygen no real one.
    mounts = f"mount -t proc proc {root}/proc && mount -o bind,ro /sys {root}/sys"
    keygen = "keyway virtual run --hid -- ssh-keygen -q -t ed25519-sk -N '' -f /tmp/id"
    confined("sh", "-c", f"{mounts} && env -u TMPDIR chroot --userspec=nobody:nogroup {root} {keygen}")
    assert (root / "tmp/id.pub").read_text().startswith("sk-ssh-ed25519@openssh.com ")
    assert "def install(" in confined("chroot", root, "keyway", "virtual", "browser", "playwright-python")
    assert not list(root.rglob("libswift*"))
    assert {
        "/usr/lib/udev/rules.d/70-keyway.rules",
        "/usr/share/man/man1/keyway.1.gz",
        "/usr/share/bash-completion/completions/keyway",
        "/usr/share/zsh/vendor-completions/_keyway",
        "/usr/share/fish/vendor_completions.d/keyway.fish",
    } <= set(confined("chroot", root, "dpkg", "--listfiles", "keyway").split())
    shutil.rmtree(root)
