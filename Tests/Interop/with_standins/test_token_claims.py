"""What ties tokens to their issuer, client and user, and how long they last, on Ping and on Okta."""

import json
import time
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

import pytest

from standins.signin import AUTHORIZE, DISCOVERY, TOKEN, USERINFO
from standins.signin.oauth import redirect
from standins.web import faults
from support import b64url
from support.signin import explains

pytest_plugins = ["support.signin"]


def refresh(site):
    site.save(json.loads(site.file.read_text()) | {"expires_at": 1})
    return site.token("get")


@pytest.mark.parametrize("server", [None, "default"])
def test_id_tokens_that_name_the_org_s_other_address(okta_site, server):
    org = okta_site.server
    alias = {"alternate": {"href": "https://id.acme.example"}}
    org.inject(faults.edited(lambda reply: reply["_links"].update(alias)), "GET .*/okta-organization")
    org.oauth.id_claims = {"iss": org.issuer(server).replace(org.url, "https://id.acme.example")}
    okta_site.login("--output", okta_site.file, *["--authorization-server", server] if server else []).ok()
    for _ in range(2):
        assert refresh(okta_site).ok().stdout == org.oauth.issued[-1]["access_token"] + "\n"

    org.oauth.id_claims = {"iss": "https://third.example"}
    explains(refresh(okta_site), "issuer", "")
    org.oauth.id_claims = {}
    refresh(okta_site).ok()


def test_user_info_about_another_user(any_site):
    any_site.save(any_site.server.token_file(3000))
    any_site.server.inject(faults.edited(lambda reply: reply.update(sub="another")), USERINFO)
    explains(any_site.token("userinfo"), "subject", "again")


def test_an_id_token_with_a_second_audience(any_site):
    any_site.save(any_site.server.token_file())
    client = any_site.oauth.client_id
    any_site.oauth.id_claims = {"aud": [client, "another-app"], "azp": client}
    explains(any_site.login(), "audience", "")
    explains(any_site.token("get"), "audience", "")


def test_a_stored_sign_in_keeps_the_audiences_that_it_had(am_site):
    am_site.oauth.id_claims = {"aud": [am_site.oauth.client_id, "another-app"]}
    am_site.save(am_site.server.token_file())
    am_site.token("get").ok()


@pytest.mark.parametrize("any_site", ["ping", "v1"], indirect=True)
@pytest.mark.parametrize(("is_promised", "is_given"), [(True, True), (True, False), (False, False)])
def test_the_issuer_that_discovery_promises(any_site, is_promised, is_given):
    def authorize(server, request):
        response = server.answer(request)
        query = dict(parse_qsl(urlsplit(dict(response.headers)["Location"]).query))
        issuer = {"iss": server.oauth.grants[-1].issuer} if is_given else {}
        return replace(response, headers=redirect(code=query["code"], state=query["state"], **issuer).headers)

    promise = {"authorization_response_iss_parameter_supported": is_promised}
    any_site.server.inject(faults.edited(lambda reply: reply.update(promise)), DISCOVERY)
    any_site.server.inject(authorize, AUTHORIZE)
    if is_promised and not is_given:
        explains(any_site.login(), "issuer", "")
        assert any_site.server.seen(TOKEN) == []
    else:
        any_site.check_tokens(any_site.login().json())


JWT = ".".join(b64url(part) for part in (b'{"alg":"RS256"}', b'{"iat":1000,"exp":8200}', b"signature"))


@pytest.mark.parametrize(
    ("changes", "seconds"),
    [({}, 300), ({"refresh_token": None}, 3600), ({"access_token": JWT}, 7200)],
    ids=["refreshable", "not refreshable", "JWT"],
)
def test_a_token_reply_without_a_lifetime(any_site, changes, seconds):
    def edit(reply):
        del reply["expires_in"]
        reply.update(changes)

    any_site.server.inject(faults.edited(edit), TOKEN, times=None)
    any_site.login("--output", any_site.file).ok()
    tokens = any_site.saved()
    assert tokens["expires_at"] == pytest.approx(time.time() + seconds, abs=120) and "expires_in" not in tokens
    assert any_site.token("get").ok().stdout == tokens["access_token"] + "\n"
    if "refresh_token" in tokens:
        refresh(any_site).ok()
        assert any_site.saved()["expires_at"] == pytest.approx(time.time() + seconds, abs=120)
