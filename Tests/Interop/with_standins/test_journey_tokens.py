"""`journey login --client-id`: from a journey's session to OAuth tokens."""

import pytest

from standins.pingam import nodes
from standins.signin import AUTHORIZE, TOKEN
from support.journeys import use_key
from support.signin import explains

pytest_plugins = ["support.signin"]


@pytest.mark.parametrize("am_site", ["alpha", "/", "alpha/europe"], indirect=True)
def test_the_success_body_gains_the_tokens(am_site):
    printed = am_site.login().json()
    am_site.check_tokens(printed)
    assert printed["tokenId"] in am_site.server.sessions and printed["realm"] == am_site.server.realm_path
    assert am_site.oauth.grants[0].scopes == ["openid", "profile"]
    assert [request.method for request in am_site.server.seen(AUTHORIZE)] == ["GET"]

    am_site.save(printed | {"expires_at": 1})
    assert am_site.token("userinfo").json()["sub"] == "alice"
    assert am_site.saved()["tokenId"] == printed["tokenId"]


def test_from_a_key_to_tokens(am_site):
    use_key(am_site.keyway)
    am_site.login(journey=[nodes.Login(), nodes.WebAuthnRegistration()]).ok()
    am_site.check_tokens(am_site.login(journey=[nodes.Username(), nodes.WebAuthnAuthentication()]).json())
    assert am_site.server.last("WebAuthnAuthentication").outcome == "success"


def test_a_session_that_is_already_held_is_used(am_site):
    session = am_site.keyway.folder / "session"
    session.write_text(am_site.server.open_session(am_site.client.alice))
    am_site.check_tokens(am_site.login("--token-file", session).json())
    assert len(am_site.server.sessions) == 1


def test_consent_is_given_only_on_request(am_site):
    am_site.server.wants_consent = True
    explains(am_site.login(), "consent", "--consent")
    assert am_site.server.seen(TOKEN) == []
    am_site.check_tokens(am_site.login("--consent").json())


def test_an_app_without_the_code_grant(am_site):
    am_site.oauth.grant_types = set()
    am_site.login().fails(8, "authorization code", "admin")


def test_a_session_that_has_ended(am_site):
    def sign_out_first(am, request):
        am.sessions.clear()
        return am.answer(request)

    am_site.server.inject(sign_out_first, AUTHORIZE)
    explains(am_site.login(), "sign-in", "sign in again")
    assert am_site.server.seen("GET /am/UI/.*") == []


def test_tokens_need_a_session(am_site):
    am_site.login("--no-session").fails(2, "--no-session")
    assert am_site.server.requests == []
