"""A data folder that is full or read-only: a clear error, and nothing damaged."""

import functools
import itertools
import os
import subprocess
from pathlib import Path

import pytest

from support import rig_unavailable
from support.bindings import APPLICATION, binding, signing
from support.journeys import ping_fixture  # noqa: F401
from support.okta import okta, org  # noqa: F401
from support.servers import RP_ID

PIN = "246810"
PAGE = os.sysconf("SC_PAGE_SIZE")
PAGES = 128
FAULTS = {"full": "no space left", "read-only": "read-only"}


class Disk:
    """A small tmpfs on the data folder, in a mount namespace that only this test's commands enter."""

    def __init__(self, keyway):
        keyway.home.mkdir()
        mount = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size={PAGES * PAGE},mode=700 tmpfs "$0" && "$@"']
        trial = keyway.start_program(*mount, keyway.home, "true").wait()
        if trial.returncode:
            rig_unavailable(f"cannot mount a tmpfs in a namespace: {trial.stderr.strip()}")
        holder = keyway.start_program(*mount, keyway.home, "sh", "-c", "echo ready; sleep 3600").wait_for("ready")
        self.home = keyway.home
        self.enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        self.folder = Path(f"/proc/{holder.pid}/root{keyway.home}")
        self.filler = self.folder / "filler"
        keyway.start = functools.partial(keyway.start, prefix=self.enter)

    def fill(self, free_pages=0):
        self.filler.unlink(missing_ok=True)
        self.filler.write_bytes(bytes((os.statvfs(self.folder).f_bfree - free_pages) * PAGE))

    def spoil(self, fault):
        self.fill() if fault == "full" else self._remount("ro")

    def mend(self):
        self._remount("rw")
        self.filler.unlink(missing_ok=True)

    def contents(self):
        return {file.name: file.read_bytes() for file in self.folder.iterdir() if file != self.filler}

    def _remount(self, mode):
        subprocess.run([*self.enter, "mount", "-o", f"remount,bind,{mode}", self.home], check=True)


@pytest.fixture
def disk(keyway):
    keyway.env["KEYWAY_DEVICE"] = "virtual"
    return Disk(keyway)


def register(keyway, user):
    # Without --replace, looking for the account would move other credentials' counters, and so change the file.
    return keyway("register", "--rp", RP_ID, "--user", user, "--discoverable", "--replace")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_virtual_key_cannot_be_made_until_the_disk_is_mended(keyway, disk, fault):
    disk.spoil(fault)
    register(keyway, "alice").fails(1, "virtual.db", FAULTS[fault])
    disk.mend()
    register(keyway, "alice").ok()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_virtual_key_changes_and_signs_nothing(keyway, disk, fault):
    register(keyway, "alice").ok()
    keyway("pin", "set", env={"KEYWAY_NEW_PIN": PIN}).ok()
    before = disk.contents()
    disk.spoil(fault)

    keyway("info").ok()
    for pin, *command in [
        (None, "assert", "--rp", RP_ID, "--verification", "discouraged"),
        (PIN, "register", "--rp", RP_ID, "--user", "bob", "--discoverable"),
        (None, "reset", "--yes"),
        # A try that cannot be counted must not tell a right PIN from a wrong one.
        (PIN, "credentials", "list"),
        ("000000", "credentials", "list"),
    ]:
        keyway(*command, env={"KEYWAY_PIN": pin}).fails(1, "virtual.db", FAULTS[fault])
        assert disk.contents() == before

    disk.mend()
    keyway("assert", "--rp", RP_ID, "--account", "alice", env={"KEYWAY_PIN": PIN}).ok()


def test_the_disk_fills_at_each_point_of_a_registration(keyway, disk):
    register(keyway, "alice").ok()
    before = disk.contents()
    for free_pages in itertools.count():
        disk.fill(free_pages)
        if (result := register(keyway, "bob")).returncode == 0:
            break
        result.fails(1, FAULTS["full"])
        assert disk.contents() == before
    assert free_pages > 1


@pytest.mark.parametrize("fault", FAULTS)
def test_a_binding_that_cannot_be_stored_leaves_the_old_one_working(ping, disk, fault):
    ping.login(binding(), *APPLICATION).ok()
    before = disk.contents()
    disk.spoil(fault)

    ping.login(binding(), *APPLICATION).fails(1, "bindings.db", FAULTS[fault])

    assert disk.contents() == before and len(ping.alice.bound_devices) == 1
    assert ping.user_of(ping.login(signing())) == "alice"


@pytest.mark.parametrize("fault", FAULTS)
def test_an_enrollment_that_cannot_be_stored_leaves_the_old_one_working(okta, disk, fault):  # noqa: F811
    enrollment = okta.enroll()
    before = disk.contents()
    disk.spoil(fault)

    okta.try_to_enroll().fails(1, "okta.db", FAULTS[fault])

    assert disk.contents() == before and okta.org.enrollments == [enrollment]
    challenge = okta.org.challenge(enrollment)
    okta("approve", challenge.id).ok()
    assert challenge.answer
