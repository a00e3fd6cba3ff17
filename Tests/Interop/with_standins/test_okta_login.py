"""`okta login` on both pipelines: the flows that an org may ask for."""

import base64

import pytest

from standins.okta import MANAGE
from standins.web import faults
from support import b64url, unb64url
from support.signin import rejects

pytest_plugins = ["support.signin"]

ANSWER = "POST /idp/idx/challenge/answer"


def needs_key(site, factors=("password", "key")):
    site.server.policy.factors = list(factors)
    site.hold(site.server.keys.add())
    return site.server


def signs_in(site, *arguments, **options):
    site.check_tokens(site.login(*arguments, **options).json())
    assert site.server.proved == site.server.policy.factors


def test_a_password_and_a_key(okta_site):
    org = needs_key(okta_site)
    signs_in(okta_site)
    assert org.passwords == [org.password]
    assert sorted(org.oauth.grants[0].scopes) == ["offline_access", "openid", "profile"]


@pytest.mark.parametrize("selects", [True, False])
@pytest.mark.parametrize("factors", [["password"], ["key"], ["password", "key"], ["key", "password"]], ids="+".join)
def test_identity_engine_sets_the_order(engine, factors, selects):
    needs_key(engine, factors).policy.selects = selects
    signs_in(engine, env={} if "password" in factors else {"KEYWAY_OKTA_PASSWORD": None})


def test_the_password_goes_with_the_name_where_the_form_has_it(engine):
    needs_key(engine).policy.password_with_name = True
    signs_in(engine)


def test_without_an_app_classic_gives_a_session_token(classic):
    org = needs_key(classic)
    assert classic.run(*classic.command).json() == {"sessionToken": next(iter(org.session_tokens))}


def test_without_an_app_identity_engine_is_bad_usage(engine):
    engine.run(*engine.command).fails(2, "--client-id")
    assert engine.server.passwords == []


@pytest.mark.parametrize("name", ["ada+cli", "Ada+CLI@acme.example", "e1815"])
def test_any_name_that_the_org_knows_the_user_by(engine, name):
    needs_key(engine, ["key"])
    engine.user = name
    signs_in(engine, env={"KEYWAY_OKTA_PASSWORD": None})


def holds_the_second_of_three_keys(site):
    site.server.policy.factors = ["password", "key"]
    site.hold([site.server.keys.add() for _ in range(3)][1])


@pytest.mark.parametrize(("member", "requests"), [("factors", 2), ("factor", 2), (None, 3)])
def test_classic_offers_all_keys_at_once_or_else_in_turn(classic, member, requests):
    holds_the_second_of_three_keys(classic)
    classic.server.policy.all_keys_member = member
    signs_in(classic)
    assert len(classic.server.seen("POST .*/verify")) <= requests


def test_identity_engine_offers_all_keys(engine):
    holds_the_second_of_three_keys(engine)
    signs_in(engine)


def test_a_key_that_is_not_enrolled(okta_site):
    org = needs_key(okta_site)
    org.keys.clear()
    org.keys.add()
    okta_site.login().fails(4)


def test_a_key_enrolled_through_u2f_signs_for_the_appid(okta_site):
    org = okta_site.server
    org.policy.factors = ["password", "key"]
    org.keys.add()
    okta_site.hold(org.keys.add(rp_id=org.url))
    signs_in(okta_site)


def test_an_rp_id_that_is_not_the_org_s_is_not_signed_for(engine):
    def name_another(reply):
        reply["currentAuthenticator"]["value"]["contextualData"]["challengeData"]["rpId"] = "other.example"

    engine.server.policy.factors = ["key"]
    engine.hold(engine.server.keys.add(rp_id="other.example"))
    engine.server.inject(faults.edited(name_another), "POST /idp/idx/challenge")
    engine.login().fails(2, "other.example")
    assert engine.server.seen(ANSWER) == []


@pytest.mark.parametrize("is_listed", [True, False])
def test_another_rp_id_s_list_of_related_origins_is_consulted(engine, is_listed):
    def name_another(reply):
        reply["currentAuthenticator"]["value"]["contextualData"]["challengeData"]["rpId"] = "other.example"

    org = engine.server
    org.policy.factors = ["key"]
    engine.hold(org.keys.add(rp_id="other.example"))
    org.inject(faults.edited(name_another), "POST /idp/idx/challenge")
    listing = {"origins": [org.url if is_listed else "https://third.example"]}

    result = engine.login("--related-origins-file", "other.example=-", input=listing)

    # The stand-in is on localhost, which has no registrable domain, so even its own entry does not count.
    result.fails(2, "no registrable domain" if is_listed else "does not list the origin")
    assert org.seen(ANSWER) == []


@pytest.mark.parametrize("handle", [b"00utjm1GstPjCF9Ad0g3", b"\xfb\xff" * 7], ids=["text", "bytes"])
def test_the_user_handle_is_sent_where_the_form_lists_it(engine, handle):
    def list_it(reply):
        reply["remediation"]["value"][-1]["value"][0]["form"]["value"].append({"name": "userHandle"})

    org = engine.server
    org.policy.factors = ["key"]
    engine.hold(org.keys.add() | {"isResidentCredential": True, "userHandle": b64url(handle)})
    org.inject(faults.edited(list_it), "POST /idp/idx/challenge")
    org.inject(faults.empty(503), ANSWER)
    rejects(engine.login(), "503")
    expected = handle if handle.isalnum() else base64.b64encode(handle)
    assert org.seen(ANSWER)[0].json()["credentials"]["userHandle"] == expected.decode()


def test_required_verification_takes_the_pin(okta_site):
    needs_key(okta_site).keys.verification = "required"
    okta_site.set_pin()
    signs_in(okta_site)


def test_a_key_is_enrolled_only_on_request_and_then_signs_in(okta_site):
    org = okta_site.server
    okta_site.keyway("virtual", "create", okta_site.key_file).ok()
    org.policy.factors = ["password", "enroll"]
    okta_site.login().fails(8, "--register")
    assert org.keys == []

    signs_in(okta_site, "--register")
    org.policy.factors = ["password", "key"]
    signs_in(okta_site)

    org.policy.factors = ["password", "enroll"]
    okta_site.login("--register").fails(7)


def test_the_user_handle_is_the_decoded_id(engine):
    def discoverable(reply):
        options = reply["currentAuthenticator"]["value"]["contextualData"]["activationData"]
        options["authenticatorSelection"]["requireResidentKey"] = True

    engine.keyway("virtual", "create", engine.key_file).ok()
    engine.server.policy.factors = ["password", "enroll"]
    engine.server.inject(faults.edited(discoverable), "POST /idp/idx/credential/enroll")
    signs_in(engine, "--register")
    [credential] = engine.keyway("virtual", "export", engine.key_file).json()
    assert unb64url(credential["userHandle"]) == unb64url(engine.server.user.id)

    # The org forgets the key, so it excludes nothing.
    engine.server.keys.clear()
    engine.server.inject(faults.edited(discoverable), "POST /idp/idx/credential/enroll")
    engine.login("--register").fails(7, "--replace")
    engine.server.inject(faults.edited(discoverable), "POST /idp/idx/credential/enroll")
    signs_in(engine, "--register", "--replace")

    engine.server.policy.factors = ["password", "key"]
    engine.login("--account", "somebody").fails(4, "somebody")


@pytest.mark.parametrize("server", [None, "aus1custom"])
@pytest.mark.parametrize("custom_domain", [False, True])
def test_the_tokens_of_any_issuer_of_the_org_can_be_refreshed(okta_site, custom_domain, server):
    org = needs_key(okta_site)
    org.custom_domain = custom_domain
    tokens = okta_site.login(*["--authorization-server", server] if server else []).json()
    assert tokens["issuer"] == org.issuer(server)

    okta_site.save(tokens | {"expires_at": 1})
    assert okta_site.token("userinfo").json()["sub"] == org.user.id
    assert org.oauth.refreshes == 1


def test_the_output_serves_okta_enroll(engine):
    org = engine.server
    engine.login("--scope", f"openid {MANAGE}", "--output", engine.file).ok()
    naming_the_org = ["--org", org.url, "--client-id", org.client_id, "--ca-file", org.ca_file]
    engine.run("okta", "enroll", *naming_the_org, "--platform", "ios", "--token-file", engine.file).ok()
    assert org.user.enrollment


@pytest.mark.parametrize("shape", ["{}", "{}\n", "\ufeff{}\r\n"])
def test_a_password_file(classic, shape):
    file = classic.keyway.folder / "password"
    file.write_bytes(shape.format(classic.server.password).encode())
    signs_in(classic, "--password-file", file, env={"KEYWAY_OKTA_PASSWORD": None})


def test_a_password_is_typed_unseen(okta_site):
    terminal = okta_site.keyway.on_terminal(*okta_site.command, *okta_site.app, env={"KEYWAY_OKTA_PASSWORD": None})
    okta_site.check_tokens(terminal.send_secret(okta_site.server.password, "password").wait().json())
    assert okta_site.server.password not in terminal.screen
