"""A token file that has several names, or several users, keeps its sign-in under all of them."""

import json
import os
import signal
import subprocess
import threading
import time

import pytest

from standins.signin import REVOKE, TOKEN
from standins.web import faults

pytest_plugins = ["support.signin"]

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture
def site(am_site):
    am_site.save(am_site.server.token_file())
    return am_site


def mounted(setup):
    """A prefix that runs the shell's `setup`, and then the command, with mounts of their own."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True, check=False).returncode:
        pytest.skip("this machine allows no mount namespace")
    return ["unshare", "-rm", "sh", "-c", f'{setup} && "$@"', "sh"]


def holds_the_newest_tokens(site, file):
    assert site.oauth.refreshes == 1
    assert json.loads(file.read_text())["refresh_token"] == site.oauth.issued[-1]["refresh_token"]


def test_a_refresh_through_a_bind_mount(site):
    site.token("get", "mount", prefix=mounted("touch mount && mount --bind tokens/tokens.json mount")).ok()
    holds_the_newest_tokens(site, site.file)


def test_a_refresh_outside_reaches_a_bind_mount(site):
    prefix = mounted('touch mount && mount --bind tokens/tokens.json mount && "$@" && cp mount seen')
    site.token("get", prefix=prefix).ok()
    holds_the_newest_tokens(site, site.keyway.folder / "seen")


def test_a_read_only_mount_spends_nothing_but_can_be_revoked(site):
    prefix = mounted("mount --bind -o ro tokens/tokens.json tokens/tokens.json")
    site.token("get", prefix=prefix).fails(1, "cannot write", "read-only")
    assert site.server.seen(TOKEN) == []
    site.token("revoke", prefix=prefix).fails(1, "are revoked", "still in the file")
    assert len(site.server.seen(REVOKE)) == 1


def test_a_full_disk_spends_nothing(site):
    fill = "mkdir d && mount -t tmpfs -o size=32k none d && cp tokens/tokens.json d"
    site.token("get", "d/tokens.json", prefix=mounted(fill)).fails(1, "no space")
    assert site.server.seen(TOKEN) == []


def test_a_reply_that_the_disk_has_no_room_for_leaves_its_refresh_token(site):
    site.server.inject(faults.edited(lambda reply: reply.update(padding="x" * 500_000)), TOKEN)
    setup = (
        'mkdir d && mount -t tmpfs -o size=128k none d && cp tokens/tokens.json d && ! "$@" && cp d/tokens.json seen'
    )
    site.token("get", "d/tokens.json", prefix=mounted(setup)).ok()
    seen = json.loads((site.keyway.folder / "seen").read_text())
    assert seen["refresh_token"] == site.oauth.issued[1]["refresh_token"]


def test_processes_that_use_two_hard_links_cause_one_refresh(site):
    def slowly(server, request):
        time.sleep(1)
        return server.answer(request)

    os.link(site.file, twin := site.keyway.folder / "twin.json")
    site.server.inject(slowly, TOKEN)
    processes = [site.keyway.start(*site.token_command("get", name)) for name in [site.file, twin] * 3]
    assert {process.wait().ok().stdout for process in processes} == {site.saved()["access_token"] + "\n"}
    holds_the_newest_tokens(site, twin)

    site.token("revoke").ok()
    site.token("get", twin).fails(8, "revoked")


@pytest.mark.parametrize("padding", ["x" * 9000, [0] * 2000], ids=["in a string", "in an array"])
def test_a_write_that_was_torn_is_finished(site, padding):
    old = json.dumps({"first": "a", "padding": padding} | site.server.token_file())
    new = json.dumps({"first": "bb", "padding": padding} | site.server.token_file(3000))
    (draft := site.file.with_name(".tokens.json.new")).write_text(new)
    os.utime(draft, (1, 1))
    site.file.write_text(new[:4096] + old[4096:])

    assert site.token("get").ok().stdout == site.oauth.issued[-1]["access_token"] + "\n"
    assert (site.file.read_text(), draft.exists(), site.server.requests) == (new, False, [])


def test_a_draft_that_later_tokens_have_overtaken_is_not_used(site):
    (draft := site.file.with_name(".tokens.json.new")).write_text(json.dumps(site.server.token_file(3000)))
    os.utime(draft, (1, 1))
    later = site.save(site.server.token_file(3000))
    assert site.token("get").ok().stdout == later["access_token"] + "\n"


@needs_root
def test_root_leaves_the_file_to_its_owner(site):
    os.chown(site.file, NOBODY, NOBODY)
    for run in lambda: site.token("get"), lambda: site.login("--output", site.file), lambda: site.token("revoke"):
        run().ok()
        assert [(each.stat().st_uid, each.stat().st_gid) for each in site.file.parent.iterdir()] == [(NOBODY, NOBODY)]


@needs_root
def test_a_sign_in_does_not_go_into_another_user_s_file_in_a_shared_folder(site):
    site.file.parent.chmod(0o1777)
    site.file.write_text("")
    os.chown(site.file, NOBODY, NOBODY)
    site.login("--output", site.file).fails(1, "cannot write")
    assert site.file.read_text() == ""


def test_the_wait_behind_a_stopped_refresh_is_announced_and_ends_at_the_timeout(site):
    stopped = threading.Event()

    def stop_then_reply(server, request):
        first.signal(signal.SIGSTOP)
        stopped.set()
        return server.answer(request)

    site.server.inject(stop_then_reply, TOKEN)
    first = site.keyway.start(*site.token_command("get"), "--timeout", "100")
    assert stopped.wait(60)
    for action in "get", "revoke":
        result = site.run(*site.token_command(action), "--timeout", "2", timeout=20)
        assert "Waiting for another program" in result.fails(1, "tokens.json", "locked").stderr

    first.signal(signal.SIGCONT)
    first.wait().ok()
    holds_the_newest_tokens(site, site.file)
