"""Each reply that Ping's and Okta's SDKs have recorded leads to the right next request, or the right error.

The stand-ins carry a sign-in up to the recorded reply, whose links are pointed at them.
"""

import json
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from standins.signin import AUTHORIZE, DISCOVERY, REDIRECT_URI, REVOKE, TOKEN, USERINFO
from standins.signin.identity_engine import error_messages
from standins.signin.keys import ASSERTION, ATTESTATION
from standins.web import Response, faults
from support import public_data
from support.signin import explains, rejects

pytest_plugins = ["support.signin"]

COVERED = set()
CLASSIC_STEP = "POST /api/v1/authn(?!/cancel).*"
IDX_STEP = "POST /idp/idx/(?!cancel).*"


def replays(folder, *cases):
    """Runs the test for each case: a file's name, or a tuple of that and a value for the parameter `expected`."""
    with_expected = isinstance(cases[0], tuple)
    names = [case[0] if with_expected else case for case in cases]
    COVERED.update(f"{folder}/{name}.json" for name in names)
    cases = [(f"{folder}/{case[0]}", case[1]) if with_expected else f"{folder}/{case}" for case in cases]
    return pytest.mark.parametrize("name, expected" if with_expected else "name", cases, ids=names)


def recorded(name, server):
    text = public_data("sign-in", f"{name}.json").read_text()
    document = json.loads(re.sub(r'("href":\s*")https?://[^/"]+', rf"\g<1>{server.url}", text))
    return document["response"] if name.startswith("okta-classic") else document


def am_reply(name, server):
    document = recorded(name, server)
    return Response.of(document.get("responsePayload", {}), document["response"]["statusCode"])


def play(site, pattern, replies, *arguments, **options):
    """Answers an Okta login's steps with `replies`. Returns the result, and the path and body of each later step."""
    for reply in replies:
        site.server.inject(faults.reply(Response.of(reply)), pattern)
    the_end = error_messages("idx.session.expired") if pattern == IDX_STEP else {"errorCode": "E0000011"}
    site.server.inject(faults.reply(Response.of(the_end, 401)), pattern, times=None)
    site.server.inject(faults.reply(Response.of({})), "POST .*/cancel", times=None)
    result = site.login(*arguments, **options)
    return result, [(request.path, request.json()) for request in site.server.seen(pattern)[1:]]


def check_assertion(site, answer, options):
    assert answer.keys() == ASSERTION
    site.server.keys.expect(options["challenge"])
    site.server.keys.verification = options.get("userVerification")
    site.server.keys.verify(answer, site.server.keys)


def check_attestation(site, answer, options):
    assert answer.keys() == ATTESTATION
    site.server.keys.expect(options["challenge"])
    site.server.keys.enroll(answer)


def test_every_recorded_reply_is_replayed():
    folder = public_data("sign-in")
    assert {str(file.relative_to(folder)) for file in folder.rglob("*.json")} == COVERED


# PingAM


@replays("am-oauth", "discoveryWithPingEndIdp")
def test_discovery_of_another_origin(am_site, name):
    am = am_site.server
    reply = am_reply(name, am)
    reply.body = reply.body.replace(b"https://auth.pingone.ca", am.elsewhere.url.encode())
    am.inject(faults.reply(reply), DISCOVERY)
    rejects(am_site.login(), f"localhost:{am.elsewhere.port}")


@replays("am-oauth", "OAuth2_AuthorizeRedirect_Success")
def test_the_code_of_a_redirect_is_redeemed(am_site, name):
    am = am_site.server
    response = recorded(name, am)["response"]
    query = dict(parse_qsl(urlsplit(response["headerFields"]["Location"]).query))

    def redirect(_, request):
        ours = {"iss": am.issuer, "state": request.query["state"], "client_id": am.oauth.client_id}
        return Response(response["statusCode"], headers=[("Location", f"{REDIRECT_URI}?{urlencode(query | ours)}")])

    am.inject(redirect, AUTHORIZE)
    am.inject(faults.empty(503), TOKEN)
    rejects(am_site.login(), "503")
    assert [request.form["code"] for request in am.seen(TOKEN)] == [query["code"]]


@replays("am-oauth", "OAuth2_AuthorizeRedirect_Failure")
def test_an_authorization_that_fails(am_site, name):
    am_site.server.inject(faults.reply(am_reply(name, am_site.server)), AUTHORIZE)
    explains(am_site.login(), "400", "")
    assert am_site.server.seen(TOKEN) == []


@replays("am-oauth", "OAuth2_Token_Success")
def test_tokens(am_site, name):
    payload = am_reply(name, am_site.server).json()
    del payload["id_token"]  # The recording has none that could be checked, so the stand-in's stays.
    am_site.server.inject(faults.edited(lambda reply: reply.update(payload)), TOKEN)
    assert am_site.login().json().items() >= payload.items()


@replays(
    "am-oauth",
    ("OAuth2_Token_Failure_InvalidClient", "client"),
    ("OAuth2_Token_Failure_InvalidGrant", "again"),
    ("OAuth2_Token_Failure_InvalidScope", "scope"),
)
def test_tokens_that_are_refused(am_site, name, expected):
    reply = am_reply(name, am_site.server)
    am_site.server.inject(faults.reply(reply), TOKEN, times=None)
    explains(am_site.login(), reply.json()["error_description"], expected)
    am_site.save(am_site.server.token_file())
    explains(am_site.token("get"), reply.json()["error_description"], "")


@replays("am-oauth", "OAuth2_Token_Refresh_Success", "OAuth2_Token_Refresh_No_RefreshToken_Success")
def test_a_refresh(am_site, name):
    old = am_site.save(am_site.server.token_file())
    payload = am_reply(name, am_site.server).json() | {"id_token": old["id_token"]}
    am_site.server.inject(faults.reply(Response.of(payload)), TOKEN)
    assert am_site.token("get").ok().stdout == payload["access_token"] + "\n"
    assert am_site.saved() | {"expires_at": 0} == old | payload | {"expires_at": 0}


@replays("am-oauth", "OAuth2_UserInfo_Failure")
def test_user_info_that_is_refused(am_site, name):
    am_site.save(am_site.server.token_file(3000))
    am_site.server.inject(faults.reply(am_reply(name, am_site.server)), USERINFO, times=None)
    explains(am_site.token("userinfo"), "expired, revoked", "again")


@replays("am-oauth", "OAuth2_Token_Revoke_Success")
def test_a_revocation(am_site, name):
    am_site.save(am_site.server.token_file())
    am_site.server.inject(faults.reply(am_reply(name, am_site.server)), REVOKE)
    am_site.token("revoke").ok()
    assert len(am_site.server.seen(REVOKE)) == 1


@replays("am-oauth", "OAuth2_EndSession_Success", "OAuth2_EndSession_Failure")
def test_end_session_is_never_called(am_site, name):
    """Like Ping's newer SDK, Keyway only revokes. So neither reply can reach it."""
    am_site.save(am_site.server.token_file())
    am_site.server.inject(faults.reply(am_reply(name, am_site.server)), ".*/endSession")
    am_site.token("revoke").ok()
    assert am_site.server.seen(".*/endSession") == []


# Okta Classic


@replays("okta-classic", "SUCCESS")
def test_a_session_token_is_taken_to_authorize(classic, name):
    reply = recorded(name, classic.server)
    classic.server.session_tokens.add(reply["sessionToken"])
    classic.check_tokens(play(classic, CLASSIC_STEP, [reply])[0].json())


@replays("okta-classic", "ACCOUNT_LOCKED_OUT")
def test_a_locked_account(classic, name):
    result, steps = play(classic, CLASSIC_STEP, [recorded(name, classic.server)])
    explains(result, "locked", "unlock")
    assert steps == []


@replays(
    "okta-classic",
    ("MFA_REQUIRED_multipleWebauthn", ("/factors/webauthn/verify", {})),
    ("MFA_ENROLL_webauthn", ("/factors", {"factorType": "webauthn", "provider": "FIDO"})),
)
def test_the_key_s_factor_is_picked(classic, name, expected):
    classic.keyway("virtual", "create", classic.key_file).ok()
    _, steps = play(classic, CLASSIC_STEP, [recorded(name, classic.server)], "--register")
    assert steps == [("/api/v1/authn" + expected[0], {"stateToken": "testStateToken"} | expected[1])]


@replays("okta-classic", ("MFA_CHALLENGE_webauthn", "webauthnFactorId"), ("MFA_CHALLENGE_multipleWebauthn", "webauthn"))
def test_a_classic_challenge_is_signed_without_its_foreign_appid(classic, name, expected):
    first, reply = (
        recorded("okta-classic/MFA_REQUIRED_multipleWebauthn", classic.server),
        recorded(name, classic.server),
    )
    classic.hold(classic.server.keys.add(id=first["_embedded"]["factors"][0]["profile"]["credentialId"]))
    result, [_, (path, body)] = play(classic, CLASSIC_STEP, [first, reply], verbose=False)
    assert (path, body.pop("stateToken")) == (f"/api/v1/authn/factors/{expected}/verify", "testStateToken")
    check_assertion(classic, body, reply["_embedded"].get("factor", reply)["_embedded"]["challenge"])
    assert "appid" in result.stderr.lower()


@replays("okta-classic", "MFA_ENROLL_ACTIVATE_webauthn")
def test_a_classic_activation(classic, name):
    first, reply = recorded("okta-classic/MFA_ENROLL_webauthn", classic.server), recorded(name, classic.server)
    classic.keyway("virtual", "create", classic.key_file).ok()
    _, [_, (path, body)] = play(classic, CLASSIC_STEP, [first, reply], "--register")
    assert (classic.server.url + path, body.pop("stateToken")) == (reply["_links"]["next"]["href"], "testStateToken")
    check_attestation(classic, body, reply["_embedded"]["factor"]["_embedded"]["activation"])


# Okta Identity Engine


def next_step(engine, name, *arguments, **options):
    """The path under /idp/idx and the body, less its state handle, of the one request that follows the reply."""
    reply = recorded(name, engine.server)
    _, [(path, body)] = play(engine, IDX_STEP, [reply], *arguments, **options)
    assert body.pop("stateHandle") == reply["stateHandle"]
    return path.removeprefix("/idp/idx"), body


def options_of(reply):
    [options] = reply["currentAuthenticator"]["value"]["contextualData"].values()
    return options


def hold_last_key(engine, reply):
    ids = [each["credentialId"] for each in reply["authenticatorEnrollments"]["value"] if each["key"] == "webauthn"]
    engine.hold(engine.server.keys.add(id=ids[-1]))
    engine.set_pin()


@replays(
    "okta-idx", ("identify", False), ("identify-with-password", True), ("identify-with-webauthn-residentkey", False)
)
def test_the_user_is_named(engine, name, expected):
    password = {"credentials": {"passcode": engine.server.password}} if expected else {}
    assert next_step(engine, name) == ("/identify", {"identifier": engine.server.user.username} | password)


@replays(
    "okta-idx",
    ("authenticator-verification-select-authenticator", ("/challenge", "fwftheidkwh282hv8g3")),
    ("authenticator-enroll-select-authenticator", ("/credential/enroll", "aidtheidkwh282hv8g3")),
)
def test_the_key_s_option_is_picked(engine, name, expected):
    engine.keyway("virtual", "create", engine.key_file).ok()
    arguments = ["--register"] if "enroll" in name else []
    path, body = next_step(engine, name, *arguments, env={"KEYWAY_OKTA_PASSWORD": None})
    assert (path, body["authenticator"]["id"]) == expected


@replays("okta-idx", "authenticator-verification-password")
def test_the_password_is_given(engine, name):
    assert next_step(engine, name) == ("/challenge/answer", {"credentials": {"passcode": engine.server.password}})


@replays("okta-idx", "authenticator-verification-webauthn")
def test_a_challenge_is_signed(engine, name):
    reply = recorded(name, engine.server)
    hold_last_key(engine, reply)
    path, body = next_step(engine, name)
    assert (path, body.keys()) == ("/challenge/answer", {"credentials"})
    check_assertion(engine, body["credentials"], options_of(reply))


@replays("okta-idx", "authenticator-enroll-webauthn")
def test_a_key_is_enrolled(engine, name):
    engine.keyway("virtual", "create", engine.key_file).ok()
    path, body = next_step(engine, name, "--register")
    assert (path, body.keys()) == ("/challenge/answer", {"credentials"})
    check_attestation(engine, body["credentials"], options_of(recorded(name, engine.server)))


@replays("okta-idx", "error-authenticator-webauthn-failure")
def test_an_assertion_that_is_refused(engine, name):
    org, reply = engine.server, recorded(name, engine.server)
    org.policy.factors = ["key"]
    hold_last_key(engine, reply)
    org.inject(faults.reply(Response.of(reply, 403)), "POST /idp/idx/challenge/answer", times=None)
    org.inject(faults.reply(Response.of({})), "POST .*/cancel")
    explains(engine.login(), reply["messages"]["value"][0]["message"], "")
    assert org.passwords == []


@replays("okta-idx", "success-with-interaction-code")
def test_an_interaction_code_is_redeemed(engine, name):
    org, reply = engine.server, recorded(name, engine.server)
    success, engine.user = reply["successWithInteractionCode"], reply["user"]["value"]["identifier"]
    org.inject(faults.empty(503), TOKEN)
    play(engine, IDX_STEP, [reply], "--authorization-server", success["href"].split("/")[-3])
    [request] = org.seen(TOKEN)
    assert org.url + request.path == success["href"]
    assert request.form.keys() - {"redirect_uri"} == {field["name"] for field in success["value"]}
    assert request.form.items() >= {(field["name"], field["value"]) for field in success["value"][:2]}
