"""What both logins must check in a server's replies, and where they put the result."""

import json
import time
from dataclasses import replace

import pytest

from standins.signin import AUTHORIZE, DISCOVERY, TOKEN, USERINFO
from standins.signin.oauth import redirect
from standins.web import faults
from support.signin import rejects

pytest_plugins = ["support.signin"]


def pointing_elsewhere(server, request):
    """The request takes effect, and every link in the reply names another origin."""
    response = server.answer(request)
    assert server.url.encode() in response.body
    return replace(response, body=response.body.replace(server.url.encode(), server.elsewhere.url.encode()))


def test_output_replaces_a_file_that_others_could_read(any_site):
    any_site.save({"sessionToken": "old " * 5000})
    any_site.file.chmod(0o644)
    result = any_site.login("--output", any_site.file).ok()
    assert result.stdout == "" and "POST" in result.stderr
    any_site.check_tokens(any_site.saved())
    assert any_site.token("get").ok().stdout == any_site.oauth.issued[0]["access_token"] + "\n"


def test_a_failed_login_leaves_the_output_file(any_site):
    old = any_site.save({"sessionToken": "old"})
    any_site.server.inject(faults.html_page(502), TOKEN)
    rejects(any_site.login("--output", any_site.file), "502")
    assert any_site.file.read_text() == json.dumps(old)


def test_state_nonce_and_challenge_are_new_each_time(any_site):
    for _ in range(2):
        any_site.login().ok()
    names = "state", "nonce", "code_challenge"
    assert len({grant.parameters[name] for grant in any_site.oauth.grants for name in names}) == 6


def test_scopes_without_openid_need_no_id_token(any_site):
    tokens = any_site.login("--scope", "read a+b&c").json()
    assert sorted(tokens["scope"].split(" ")) == ["a+b&c", "read"] and "id_token" not in tokens


@pytest.mark.parametrize("any_site", ["ping", "v1"], indirect=True)
@pytest.mark.parametrize("state", [{"state": "of-another-sign-in"}, {}], ids=["other", "missing"])
def test_a_code_with_the_wrong_state_is_not_redeemed(any_site, state):
    any_site.server.inject(faults.reply(redirect(code="stray", **state)), AUTHORIZE)
    rejects(any_site.login(), "state")
    assert any_site.server.seen(TOKEN) == []


BAD_CLAIMS = [
    ("iss", "https://other.example"),
    ("aud", "another-app"),
    ("aud", ["another-app"]),
    ("exp", int(time.time()) - 86400),
    ("nonce", "of-another-sign-in"),
    *((claim, ...) for claim in ("iss", "aud", "exp", "nonce", "sub")),
]


def test_an_id_token_with_a_wrong_claim_is_refused(any_site):
    for claim, value in BAD_CLAIMS:
        any_site.oauth.id_claims = {claim: value}
        rejects(any_site.login("--output", any_site.file), "ID token")
        assert not any_site.file.exists()


def test_the_audience_may_be_a_list(any_site):
    any_site.oauth.id_claims = {"aud": [any_site.oauth.client_id]}
    any_site.check_tokens(any_site.login().json())


def test_another_audience_beside_the_client_is_refused(any_site):
    any_site.oauth.id_claims["aud"] = [any_site.oauth.client_id, "another-app"]
    rejects(any_site.login(), "audience")


def test_a_token_response_may_lack_its_lifetime(any_site):
    any_site.server.inject(faults.edited(lambda reply: reply.pop("expires_in")), TOKEN)
    any_site.login("--output", any_site.file).ok()
    assert any_site.token("get").ok().stdout == any_site.oauth.issued[0]["access_token"] + "\n"


def test_user_info_about_another_subject_is_refused(any_site):
    any_site.login("--output", any_site.file).ok()
    any_site.server.inject(faults.edited(lambda reply: reply.update(sub="another")), USERINFO)
    rejects(any_site.token("userinfo"), "subject")


def test_a_refresh_may_name_the_issuer_that_the_sign_in_did(engine):
    """An org with a custom domain can name its other address in ID tokens."""
    engine.oauth.id_claims["iss"] = "https://login.example.com"
    engine.save(engine.server.token_file())
    engine.token("get").ok()
    engine.save(engine.saved() | {"expires_at": 1})
    engine.oauth.id_claims["iss"] = "https://other.example"
    rejects(engine.token("get"), "issuer")


def test_a_token_response_without_an_access_token(am_site):
    am_site.server.inject(faults.edited(lambda reply: reply.pop("access_token")), TOKEN)
    rejects(am_site.login(), "not the token")


@pytest.mark.parametrize("any_site", ["ping", "v1"], indirect=True)
@pytest.mark.parametrize("member", ["issuer", "authorization_endpoint", "token_endpoint"])
def test_a_discovery_document_that_points_elsewhere_is_refused(any_site, member):
    server, other = any_site.server, any_site.server.elsewhere
    edit = faults.edited(lambda reply: reply.update({member: reply[member].replace(server.url, other.url)}))
    server.inject(edit, DISCOVERY, times=None)
    rejects(any_site.login(), f"localhost:{other.port}")


@pytest.mark.parametrize(
    ("okta_site", "step"), [("v1", 0), ("v1", 1), *(("idx", step) for step in range(6))], indirect=["okta_site"]
)
def test_a_link_that_points_elsewhere_is_refused(okta_site, step):
    org = okta_site.server
    org.policy.factors = ["password", "key"]
    okta_site.hold(org.keys.add())
    org.inject(pointing_elsewhere, "POST /(api|idp)/.*", skip=step)
    rejects(okta_site.login(), f"localhost:{org.elsewhere.port}")


def test_an_alias_that_the_org_does_not_list_is_refused(okta_site):
    org = okta_site.server
    org.custom_domain = True
    org.inject(faults.edited(lambda reply: reply["_links"].pop("alternate")), "GET .*/okta-organization", times=None)
    rejects(okta_site.login(), "127.0.0.1")
    assert {request.headers["host"] for request in org.requests} == {f"localhost:{org.port}"}


@pytest.mark.parametrize("pattern", [f"{AUTHORIZE}|POST .*/identify", TOKEN], ids=["authorize", "token"])
def test_a_redirect_to_another_origin_is_not_followed(any_site, pattern):
    any_site.server.inject(faults.redirect(any_site.server.elsewhere.url), pattern)
    rejects(any_site.login())
    assert any_site.server.requests[-1].response.status == 307
