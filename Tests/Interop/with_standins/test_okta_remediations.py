"""`okta login` on Identity Engine: the steps besides a password and a key. What each takes is from Okta's widget."""

import pytest

from standins.signin import TOKEN
from standins.signin.identity_engine import Detour, error_messages
from standins.web import faults
from support.signin import explains

pytest_plugins = ["support.signin"]

STEP = "POST /idp/idx/.*"
ANSWER = "POST /idp/idx/challenge/answer"
OLD_SYSTEM = error_messages("idx.error.code.access_denied.device_assurance.remediation", "Update \x1b[31myour system")
MAINTENANCE = error_messages("idx.error.server.safe.mode.enrollment.unavailable", "Set up is unavailable")
POLL = Detour(["poll"], form={"refresh": 1})


def search(method, reason):
    body = {"reason": reason, "statusCode": None}
    return Detour(["device-challenge-poll"], body, challenge={"challengeMethod": method})


DETOURS = {
    "keep me signed in": [Detour(["keep-me-signed-in"], {"keepMeSignedIn": False})],
    "FastPass by loopback": [search("LOOPBACK", "OV_UNREACHABLE_BY_LOOPBACK")],
    "FastPass by link": [search("CUSTOM_URI", "USER_CANCELED")],
    "Apple's extension": [
        Detour(["device-apple-sso-extension"], wants_okta_verify=True),
        Detour(["cancel-transaction"], wants_okta_verify=True),
    ],
    "grace period": [Detour(["device-assurance-grace-period"], members=OLD_SYSTEM)],
    "maintenance": [Detour(["profile-update", "skip"]), Detour(["skip"], members=MAINTENANCE)],
    "more polls than a sign-in has steps": [POLL] * 22,
}


@pytest.fixture
def org(engine):
    engine.server.policy.factors = ["password", "key"]
    engine.hold(engine.server.keys.add())
    return engine.server


def signs_in(site, *arguments, **options):
    result = site.login(*arguments, **options)
    site.check_tokens(result.json())
    assert site.server.proved == site.server.policy.factors
    assert not any(site.server.policy.detours.values())
    return result.stderr


@pytest.mark.parametrize("detours", DETOURS.values(), ids=DETOURS)
def test_a_step_that_asks_for_no_factor_is_passed_wherever_it_comes(engine, org, detours):
    org.policy.detours = {place: list(detours) for place in ("start", 0, 1, 2)}
    signs_in(engine)
    assert (org.passwords, len(org.seen(ANSWER))) == ([org.password], 2)


def test_the_search_for_fastpass_contacts_no_port(engine, org):
    detour = search("LOOPBACK", "OV_UNREACHABLE_BY_LOOPBACK")
    detour.challenge |= {"domain": "https://localhost", "ports": [org.elsewhere.port], "href": org.elsewhere.url}
    org.policy.detours = {"start": [detour]}
    signs_in(engine)
    assert org.elsewhere.connections == 0


def test_the_messages_of_a_step_that_is_passed_are_shown(engine, org):
    org.policy.detours = {2: list(DETOURS["grace period"])}
    shown = signs_in(engine, verbose=False)
    assert "your system" in shown and "\x1b" not in shown


def test_an_error_beside_a_factor_that_can_be_chosen(engine, org):
    org.inject(faults.edited(lambda reply: reply.update(OLD_SYSTEM)), "POST /idp/idx/identify")
    assert "your system" in signs_in(engine, verbose=False)


@pytest.mark.parametrize("factor", ["password", "key"])
def test_credentials_that_are_refused_with_status_200_are_not_sent_again(engine, org, factor):
    org.policy.factors, org.policy.selects = [factor, factor], False
    org.inject(faults.edited(lambda reply: reply.update(error_messages("some.key", "Not so"))), ANSWER)
    explains(engine.login(), "Not so", "")
    assert len(org.seen(ANSWER)) == 1


def test_an_org_that_begins_with_signing_up(engine, org):
    org.policy.detours = {"start": [Detour(["enroll-profile", "select-identify"])]}
    signs_in(engine)


def test_an_org_that_stays_busy(engine, org):
    org.policy.detours = {"start": [POLL] * 1000}
    explains(engine.login("--timeout", "1"), "waiting", "again", code=1)


@pytest.mark.parametrize(
    ("detour", "cause"),
    [
        (Detour(["consent"]), "consent"),
        (Detour(["profile-update"]), "profile-update"),
        (Detour(["enroll-profile", "select-identify"]), "enroll-profile"),
        (Detour(["launch-authenticator", "unlock-account"]), "Okta Verify"),
        (Detour([], members={"deviceEnrollment": {}}), "this device"),
        (Detour(["resend"], members=OLD_SYSTEM), "your system"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nothing_is_posted_to_a_step_that_is_the_user_s_to_take(engine, org, detour, cause):
    org.policy.detours = {1: [detour]}
    explains(engine.login(), cause, "")
    assert org.requests[-1].line == ANSWER


@pytest.fixture
def promoting(engine):
    policy = engine.server.policy
    policy.factors, policy.selects, policy.enrollment = ["password", "enroll"], False, "enroll-authenticator-promotion"
    engine.keyway("virtual", "create", engine.key_file).ok()
    return engine.server


def test_a_promoted_key_is_enrolled_on_request(engine, promoting):
    def without_the_list(reply):
        del reply["remediation"]["value"][0]

    promoting.inject(faults.edited(without_the_list), ANSWER)
    promoting.policy.detours = {2: list(DETOURS["grace period"])}
    assert "now enrolled" in signs_in(engine, "--register")
    assert len(promoting.keys) == 1


def test_a_promotion_is_otherwise_skipped(engine, org):
    key = {"currentAuthenticator": {"value": {"key": "webauthn"}}}
    org.policy.detours = {2: [Detour(["enroll-authenticator-promotion", "skip"], members=key)]}
    signs_in(engine)


def test_a_key_that_the_org_did_not_take_is_not_called_enrolled(engine, promoting):
    promoting.policy.detours = {2: [Detour(["skip"], members=MAINTENANCE)]}
    result = engine.login("--register").fails(8, "Set up is unavailable")
    assert "now enrolled" not in result.stderr and promoting.seen(TOKEN) == []


def without_keys(node):
    if isinstance(node, dict):
        node.pop("key", None)
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else []:
        without_keys(child)


def test_authenticators_with_a_type_and_no_key(engine, org):
    org.inject(faults.edited(without_keys), STEP, times=None)
    signs_in(engine)


def test_a_token_for_one_time_codes_is_no_security_key(engine, org):
    def as_a_token(reply):
        del reply["remediation"]["value"][0]
        reply["currentAuthenticator"]["value"] = {"type": "security_key", "methods": [{"type": "otp"}]}

    org.policy.factors, org.policy.selects = ["key"], False
    org.inject(faults.edited(as_a_token), "POST /idp/idx/identify")
    explains(engine.login(), "another authenticator", "")
