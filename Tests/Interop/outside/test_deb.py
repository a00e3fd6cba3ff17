"""The Debian package, installed in a clean root that has no Swift."""

import os
import platform
import shutil
import subprocess

import pytest

from support import PROJECT, rig_unavailable
from support.cli import BINARY

pytestmark = pytest.mark.slow


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=900).stdout


def confined(*command):
    """Runs in namespaces of its own, since debootstrap and package scripts mount, unmount and start things as root."""
    return output("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", *command)


def test_the_package_installs_and_runs_the_demo(tmp_path):
    if os.geteuid() != 0:
        rig_unavailable("debootstrap needs root")
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    mirror = output("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Release: {release}").split()[0]
    root = tmp_path / "root"
    confined("debootstrap", "--variant=minbase", "--include=ca-certificates", release, root, mirror)
    if mirror.startswith("https"):
        shutil.copy("/etc/ssl/certs/ca-certificates.crt", root / "etc/ssl/certs")
    output(PROJECT / "scripts/build-deb", BINARY, root / "tmp")

    install = "apt-get update -qq && apt-get install -qq --no-install-recommends /tmp/keyway_*.deb openssh-client"
    confined("chroot", root, "sh", "-c", install)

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
