"""Minimal Debian roots, made with debootstrap. Making and entering one needs root."""

import os
import platform
import shutil
import subprocess

from support import rig_unavailable

# Namespaces of its own, since debootstrap and package scripts mount, unmount and start things as root.
CONFINED = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=900).stdout


def confined(*command):
    return output(*CONFINED, "--mount-proc", *command)


def bootstrap(release, root):
    """A root with apt and certificates, and so with libssl3, from this machine's mirror."""
    if os.geteuid() != 0:
        rig_unavailable("debootstrap needs root")
    own = platform.freedesktop_os_release()["VERSION_CODENAME"]
    mirror = output("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Release: {own}").split()[0]
    confined("debootstrap", "--variant=minbase", "--include=ca-certificates", release, root, mirror)
    if mirror.startswith("https"):
        shutil.copy("/etc/ssl/certs/ca-certificates.crt", root / "etc/ssl/certs")


def install(root, packages):
    confined(
        "chroot", root, "sh", "-c", f"apt-get update -qq && apt-get install -qq --no-install-recommends {packages}"
    )
