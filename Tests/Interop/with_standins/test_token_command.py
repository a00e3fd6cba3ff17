"""`keyway token get`, `userinfo` and `revoke`, and the file that they share."""

import json
import os
import random
import signal
import time

import pytest

from standins.signin import DISCOVERY, REVOKE, TOKEN, USERINFO
from standins.web import faults
from support.signin import explains, rejects

pytest_plugins = ["support.signin"]

both_vendors = pytest.mark.parametrize("any_site", ["ping", "idx"], indirect=True)

# Root writes to any folder, unless it gives up the right to.
BOUND_BY_MODES = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []


@pytest.fixture
def expired(am_site):
    return am_site.save(am_site.server.token_file())


def prints_the_newest_token(site, **options):
    assert site.token("get", **options).ok().stdout == site.oauth.issued[-1]["access_token"] + "\n"


def test_a_valid_token_needs_no_server(am_site):
    am_site.save(am_site.server.token_file(3000))
    prints_the_newest_token(am_site)
    assert am_site.server.requests == []


@both_vendors
@pytest.mark.parametrize("rotates", [True, False])
def test_a_refresh_keeps_what_its_reply_lacks(any_site, rotates):
    any_site.oauth.rotates = rotates
    any_site.server.inject(faults.edited(lambda reply: reply.pop("scope")), TOKEN, times=None)
    tokens = any_site.server.token_file() | {"note": {"kept": [1, None, "é"]}}
    for count in 1, 2:
        before = any_site.save(tokens | {"expires_at": 1})
        any_site.file.chmod(0o644)
        prints_the_newest_token(any_site)
        tokens = any_site.saved()
        assert tokens == before | any_site.oauth.issued[-1] | {"expires_at": pytest.approx(time.time() + 3600, abs=120)}
        assert any_site.oauth.refreshes == count


@both_vendors
def test_userinfo_refreshes_and_revoke_ends_the_grant(any_site):
    any_site.save(any_site.server.token_file())
    assert any_site.token("userinfo").json() == any_site.server.seen(USERINFO)[0].response.json()
    tokens = any_site.saved()

    any_site.token("revoke").ok()
    assert any_site.server.seen(REVOKE)[0].form["token"] == tokens["refresh_token"]
    assert [secret for secret in any_site.server.secrets if secret in any_site.file.read_text()] == []

    for action in "get", "userinfo":
        explains(any_site.token(action), "revoked", "again")
    explains(any_site.token("get", "-", input=any_site.saved()), "revoked", "again")
    any_site.token("revoke").ok()
    any_site.save(tokens | {"expires_at": 1})
    explains(any_site.token("get"), "invalid_grant", "again")


def test_without_a_refresh_token(am_site):
    tokens = am_site.save(am_site.server.token_file() | {"refresh_token": ...})
    rejects(am_site.token("get"), "expired", "keyway: hint:")
    am_site.token("revoke").ok()
    assert [request.form["token"] for request in am_site.server.seen(REVOKE)] == [tokens["access_token"]]


def test_an_app_that_may_not_refresh(am_site, expired):
    am_site.oauth.grant_types = set()
    am_site.token("get").fails(8, "refresh", "admin")


def test_a_revocation_that_fails_is_not_reported_as_done(am_site, expired):
    for fault in faults.html_page(503), faults.drop, faults.redirect(am_site.server.elsewhere.url):
        am_site.server.inject(fault, REVOKE, times=None)
        rejects(am_site.token("revoke"))
        am_site.server.clear_faults()


def test_standard_input_is_read_but_never_refreshed(am_site):
    tokens = am_site.server.token_file(3000)
    prints_the_newest_token(am_site, file="-", input=tokens)
    assert am_site.token("userinfo", "-", input=tokens).json()["sub"] == "alice"
    for action in "get", "userinfo":
        rejects(am_site.token(action, "-", input=tokens | {"expires_at": 1}), "expired", "keyway: hint:")
    am_site.token("revoke", "-", input=tokens).ok()
    assert (len(am_site.server.seen(TOKEN)), len(am_site.server.seen(REVOKE))) == (0, 1)


def test_a_file_saved_with_a_byte_order_mark_and_crlf(am_site, expired):
    am_site.file.write_bytes(f"\ufeff\n{json.dumps(expired, indent=2)}\n\n".replace("\n", "\r\n").encode())
    prints_the_newest_token(am_site)
    assert am_site.saved()["refresh_token"] == am_site.oauth.issued[1]["refresh_token"]


def test_a_file_that_is_no_token_file_is_refused_and_left(am_site, expired):
    whole = json.dumps(expired)
    for text in "", "[]", whole[:-30], expired["access_token"], json.dumps({"sessionToken": "x"}):
        am_site.file.write_text(text)
        am_site.token("get").fails(2)
        assert am_site.file.read_text() == text


def test_a_link_to_the_file_stays_a_link(am_site, expired):
    link = am_site.keyway.folder / "link.json"
    link.symlink_to(am_site.file)
    prints_the_newest_token(am_site, file=link)
    assert link.is_symlink() and am_site.saved()["refresh_token"] == am_site.oauth.issued[1]["refresh_token"]


@pytest.mark.parametrize(
    ("action", "member"),
    [("get", "token_endpoint"), ("userinfo", "userinfo_endpoint"), ("revoke", "revocation_endpoint")],
)
def test_tokens_stay_on_the_issuer_s_origin(am_site, expired, action, member):
    other = am_site.server.elsewhere
    am_site.server.inject(faults.edited(lambda reply: reply.update({member: other.url})), DISCOVERY, times=None)
    rejects(am_site.token(action), f"localhost:{other.port}")


def test_sixteen_processes_cause_one_refresh(am_site, expired):
    def slowly(server, request):
        time.sleep(1)  # Gives the others time to find the file expired. The result must not depend on it.
        return server.answer(request)

    am_site.server.inject(slowly, TOKEN)
    processes = [am_site.keyway.start(*am_site.token_command("get")) for _ in range(16)]
    printed = {process.wait().ok().stdout for process in processes}
    assert printed == {am_site.saved()["access_token"] + "\n"}
    assert (len(am_site.server.seen(TOKEN)), am_site.oauth.refreshes) == (1, 1)


def test_kills_never_leave_a_damaged_file(am_site):
    server, delays = am_site.server, random.Random(1)
    for _ in range(30):
        # The padding makes the write long enough for a kill to land in it.
        old = am_site.save(server.token_file() | {"padding": "x" * 30000})
        am_site.file.chmod(0o600)
        count = am_site.oauth.refreshes
        process = am_site.keyway.start(*am_site.token_command("get"))
        server.wait_until(lambda count=count: am_site.oauth.refreshes > count)
        time.sleep(delays.uniform(0, 0.15) ** 2)
        printed = process.stop(signal.SIGKILL).stdout

        left = am_site.saved()
        renewed = old | am_site.oauth.issued[-1] | {"expires_at": left["expires_at"]}
        assert left == renewed or (left == old and printed == "")
    assert all(file.stat().st_mode & 0o077 == 0 for file in am_site.file.parent.iterdir())


def test_a_process_that_is_killed_holds_up_no_other(am_site, expired):
    am_site.server.inject(faults.hang, TOKEN)
    stuck = am_site.keyway.start(*am_site.token_command("get"))
    am_site.server.wait_until(lambda: am_site.server.seen(TOKEN))
    waiting = am_site.keyway.start(*am_site.token_command("get"))
    stuck.stop(signal.SIGKILL)
    assert waiting.wait().ok().stdout == am_site.saved()["access_token"] + "\n"


def test_an_interrupt_during_a_refresh_does_not_lose_the_new_token(am_site, expired):
    """The server has spent the old token by then, so the reply holds the only way to go on."""

    def interrupt_then_reply(server, request):
        response = server.answer(request)
        process.signal(signal.SIGINT)
        time.sleep(0.3)
        return response

    am_site.server.inject(interrupt_then_reply, TOKEN)
    process = am_site.keyway.start(*am_site.token_command("get"))
    process.wait()
    assert json.loads(am_site.file.read_text())["refresh_token"] == am_site.oauth.issued[1]["refresh_token"]


BAD_REPLIES = {
    "no access token": lambda reply: reply.pop("access_token"),
    "a number for the access token": lambda reply: reply.update(access_token=7),
    "a line break in the access token": lambda reply: reply.update(access_token="a\r\nX-Injected: 1"),
    "no lifetime": lambda reply: reply.pop("expires_in"),
    "words for the lifetime": lambda reply: reply.update(expires_in="soon"),
    "a lifetime past any integer": lambda reply: reply.update(expires_in=1e300),
    "a broken ID token": lambda reply: reply.update(id_token="not.a.jwt"),
    "a list for the scope": lambda reply: reply.update(scope=["openid"]),
}


@pytest.mark.parametrize("spoil", BAD_REPLIES.values(), ids=BAD_REPLIES)
def test_a_rotated_token_is_kept_from_a_reply_that_is_otherwise_bad(am_site, expired, spoil):
    am_site.server.inject(faults.edited(spoil), TOKEN)
    result = am_site.token("get")
    assert result.returncode in (0, 1, 8) and result.stdout in ("", am_site.oauth.issued[1]["access_token"] + "\n")
    assert am_site.saved()["refresh_token"] == am_site.oauth.issued[1]["refresh_token"]
    prints_the_newest_token(am_site)


@pytest.mark.parametrize("nothing", [None, ""])
def test_an_empty_refresh_token_does_not_replace_the_old_one(am_site, expired, nothing):
    am_site.oauth.rotates = False
    am_site.server.inject(faults.edited(lambda reply: reply.update(refresh_token=nothing)), TOKEN)
    prints_the_newest_token(am_site)
    assert am_site.saved()["refresh_token"] == expired["refresh_token"]


def test_a_refreshed_id_token_of_another_issuer_is_refused(am_site, expired):
    am_site.oauth.id_claims = {"iss": "https://other.example"}
    rejects(am_site.token("get"), "ID token")
    assert am_site.saved()["refresh_token"] == am_site.oauth.issued[1]["refresh_token"]
    assert am_site.saved()["id_token"] == expired["id_token"]


def test_a_refresh_that_fails_leaves_the_file(am_site, expired):
    for fault in faults.html_page(502), faults.html_page(200), faults.redirect(am_site.server.elsewhere.url):
        am_site.server.inject(fault, TOKEN)
        rejects(am_site.token("get"))
        assert json.loads(am_site.file.read_text()) == expired
    prints_the_newest_token(am_site)


def test_a_reply_with_very_many_members(am_site, expired):
    """With the second count, the members would not fit in a token file."""
    for count, are_kept in (90_000, True), (250_000, False):
        am_site.save(am_site.server.token_file())
        extra = {f"{number:x}": 0 for number in range(count)}
        am_site.server.inject(faults.edited(lambda reply, extra=extra: reply.update(extra)), TOKEN)
        prints_the_newest_token(am_site)
        assert (extra.items() <= am_site.saved().items()) == are_kept
        prints_the_newest_token(am_site)


def test_a_read_only_file_in_a_read_only_folder(am_site, expired):
    am_site.file.parent.chmod(0o500)
    am_site.file.chmod(0o400)
    prints_the_newest_token(am_site, prefix=BOUND_BY_MODES)
    assert am_site.saved()["refresh_token"] == am_site.oauth.issued[1]["refresh_token"]

    am_site.save(am_site.server.token_file(3000))
    am_site.file.chmod(0o400)
    prints_the_newest_token(am_site, prefix=BOUND_BY_MODES)
