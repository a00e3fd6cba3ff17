"""`okta login` on both pipelines: the ways in which an org says no."""

import json
import re

import pytest

from standins.okta import errors
from standins.signin import AUTHORIZE, TOKEN
from standins.signin.identity_engine import error_messages
from standins.signin.oauth import redirect
from standins.web import Response, faults
from support.signin import explains, rejects

pytest_plugins = ["support.signin"]

AUTHN = "POST /api/v1/authn"
IDENTIFY = "POST /idp/idx/identify"
FIRST_STEP = f"{AUTHN}|{IDENTIFY}"
ANSWER = "POST /idp/idx/challenge/answer"


def test_with_no_password_and_no_terminal_none_is_sent(okta_site):
    okta_site.login(env={"KEYWAY_OKTA_PASSWORD": None}).fails(2, "--password-file")
    assert okta_site.server.passwords == []


@pytest.mark.parametrize("with_name", [False, True])
def test_a_wrong_password_is_sent_once(okta_site, with_name):
    okta_site.server.policy.password_with_name = with_name
    result = okta_site.login(env={"KEYWAY_OKTA_PASSWORD": "not this one"})
    explains(result, "password", "check")
    assert okta_site.server.passwords == ["not this one"]


@pytest.mark.parametrize("fault", [faults.drop, faults.html_page(503), errors.rate_limited(0)])
def test_a_password_whose_reply_is_lost_is_not_sent_again(okta_site, fault):
    okta_site.server.inject(faults.after_effect(fault), f"{AUTHN}|{ANSWER}")
    rejects(okta_site.login(env={"KEYWAY_OKTA_PASSWORD": "not this one"}))
    assert okta_site.server.passwords == ["not this one"]


def test_a_password_that_is_asked_for_again_with_no_error_is_not_sent_again(engine):
    engine.server.policy.factors = ["password", "password"]
    rejects(engine.login(), "password")
    assert len(engine.server.passwords) == 1


def test_the_password_is_not_sent_as_a_one_time_code(engine):
    def as_a_code(step):
        step.update(json.loads(json.dumps(step).replace("okta_password", "google_otp")))

    engine.server.inject(faults.edited(as_a_code), "POST /idp/idx/.*", times=None)
    rejects(engine.login())
    assert engine.server.seen(IDENTIFY) and engine.server.seen(ANSWER) == []


def test_a_rate_limit_says_how_long_to_wait(okta_site):
    okta_site.server.inject(errors.rate_limited(600), FIRST_STEP, times=None)
    result = okta_site.login()
    explains(result, "rate limit", "again", code=1)
    assert len(okta_site.server.seen(FIRST_STEP)) == 1
    assert re.search(r"\b((5[4-9]|60)\d s|1[01] min)", result.stderr.partition("hint:")[2]), str(result)


@pytest.mark.parametrize(
    ("status", "cause", "remedy"),
    [("LOCKED_OUT", "locked", "unlock"), ("PASSWORD_EXPIRED", "expired", "change"), ("RECOVERY", "RECOVERY", "")],
)
def test_a_classic_status_that_ends_the_sign_in(classic, status, cause, remedy):
    classic.server.inject(faults.reply(Response.of({"status": status})), AUTHN)
    explains(classic.login(), cause, remedy)


def test_a_warning_of_the_password_s_expiry_is_skipped(classic):
    org = classic.server
    links = {"skip": {"href": f"{org.url}/api/v1/authn/skip"}}
    org.inject(faults.reply(Response.of({"status": "PASSWORD_WARN", "stateToken": "00warn", "_links": links})), AUTHN)
    org.inject(faults.reply(Response.of({"status": "SUCCESS", "sessionToken": "20111"})), f"{AUTHN}/skip")
    assert classic.run(*classic.command).json() == {"sessionToken": "20111"}
    assert org.requests[-1].json() == {"stateToken": "00warn"}


def test_classic_names_the_factors_that_it_cannot_answer(classic):
    classic.server.policy.factors = ["password", "key"]
    explains(classic.login(), "totp", "key")


def test_an_app_whose_policy_wants_more_than_classic_gave(classic):
    classic.server.inject(faults.html_page(200), AUTHORIZE)
    classic.login().fails(8, "policy", "keyway: hint:")


def test_classic_without_the_user_s_consent(classic):
    classic.server.inject(lambda _, sent: redirect(error="consent_required", state=sent.query["state"]), AUTHORIZE)
    explains(classic.login(), "consent", "browser")


def test_an_app_without_the_needed_grant(okta_site):
    okta_site.oauth.grant_types = set()
    needed = "interaction code" if okta_site.server.pipeline == "idx" else "authorization code"
    okta_site.login().fails(8, needed, "admin")


@pytest.mark.parametrize(
    ("messages", "cause", "remedy"),
    [
        (error_messages("idx.session.expired", "The session has expired."), "expired", "again"),
        (error_messages("errors.E0000069", "Your account is locked."), "locked", "unlock"),
        (error_messages("some.new.key", "Not from \x1b[31mthis network."), "this network", ""),
    ],
    ids=["expired", "locked", "unknown"],
)
def test_an_error_that_ends_the_interaction(engine, messages, cause, remedy):
    engine.server.inject(faults.reply(Response.of(messages, 401)), IDENTIFY)
    result = engine.login().fails(8, cause, remedy)
    assert "\x1b" not in result.stderr


@pytest.mark.parametrize(
    ("name", "cause"), [("reenroll-authenticator", "expired"), ("challenge-poll", "challenge-poll")]
)
def test_a_remediation_that_cannot_be_answered(engine, name, cause):
    def replace(reply):
        answer = reply["remediation"]["value"][-1]
        reply["remediation"]["value"] = [answer | {"name": name}]

    engine.server.policy.selects = False
    engine.server.inject(faults.edited(replace), IDENTIFY)
    explains(engine.login(), cause, "")
    assert engine.server.passwords == []


def test_an_org_that_wants_okta_verify_on_the_device(engine):
    demand = Response.of({}, 401, [("WWW-Authenticate", 'Oktadevicejwt realm="Okta Device"')])
    engine.server.inject(faults.reply(demand), IDENTIFY)
    explains(engine.login(), "Okta Verify", "")


def test_an_org_that_never_ends_the_sign_in_is_given_up(engine):
    org = engine.server
    org.policy.factors = ["key"] * 200
    engine.hold(org.keys.add())
    rejects(engine.login())
    assert org.proved and org.seen(TOKEN) == []
