"""Okta's errors, and a network that fails at the worst moment."""

import re

import pytest

from standins.okta import ANSWER, DELETE, ENROLL, PULL, TOKEN, UPDATE, errors
from standins.web import faults
from support.okta import PIN

pytest_plugins = ["support.okta"]

STATES = {
    "E0000008": "deleted",
    "E0000152": "suspended",
    "E0000153": "reset",
    "E0000154": "reset",
    "E0000155": "suspended",
    "E0000156": "deleted",
    "E0000180": "suspended",
}

MISHAPS = {
    "429": errors.rate_limited(),
    "500": errors.api("E0000009"),
    "empty 503": faults.empty(503),
    "502 after effect": faults.after_effect(faults.html_page(502)),
    "dropped": faults.drop,
    "dropped after effect": faults.drop_after_effect,
}


def each(mishaps):
    return pytest.mark.parametrize("mishap", mishaps.values(), ids=mishaps)


def test_every_error_has_its_own_message_and_state(okta, org):
    okta.enroll()
    keys, causes = okta.stored_keys(), set()
    for code, (status, _) in errors.API.items():
        # Only a 401 that a new token might cure is tried again, and only once.
        times = 2 if status == 401 and code != "E0000015" else 1
        org.inject(errors.api(code), PULL, times=times)
        before = len(org.seen(PULL))

        result = okta("pending").fails(1 if status >= 429 else 8, code)

        causes.add(re.search(rf"error: (.*) \({code}", result.stderr)[1])
        assert len(org.seen(PULL)) - before == times, code
        assert okta.listed("state") == [STATES.get(code, "active")], code
        if code in STATES:
            assert (okta.pending(), okta.listed("state")) == ([], ["active"]), code
    assert len(causes) == len(errors.API)
    assert okta.stored_keys() == keys


@pytest.mark.parametrize(
    ("error", "words"), [("invalid_grant", "clock"), ("invalid_token", "link"), ("unauthorized_client", "JWT Bearer")]
)
def test_a_refused_maintenance_token_is_explained(okta, org, error, words):
    okta.enroll()
    org.inject(errors.oauth(error), TOKEN)
    okta("pending").fails(8, error, words)


def test_update_uses_a_token_that_is_given(okta, org):
    enrollment = okta.enroll()
    org.sign_in.grants = set()

    okta("update", "--ciba", "--push-token", "00ff", token_of=okta.ada).ok()

    assert ("CIBA" in enrollment.transaction_types, enrollment.push_token, org.seen(TOKEN)) == (True, "00ff", [])


def test_the_advice_for_a_dead_enrollment_removes_that_one(okta, org):
    okta.enroll()
    alive = okta.enroll()

    advice = re.search("`keyway okta (.*?)`", okta("pending").ok().stderr)[1]
    okta(*advice.split(), "--yes").ok()

    assert okta.listed("enrollmentId") == [alive.id]


@pytest.mark.parametrize("other", ["ACTIVE", "DELETED"])
def test_a_failed_pull_is_not_taken_for_an_expired_challenge(okta, org, other):
    ada, bob = okta.enroll(), okta.enroll(user=org.add_user("bob"))
    challenge, bob.status = org.challenge(ada), other
    org.inject(faults.empty(503), f"GET .*/{ada.id}/push/notifications")

    okta("approve", challenge.id).fails(1, "503", "try again")

    okta("approve", "ft-unknown").fails(4, "expired")
    org.inject(faults.empty(503), f"GET .*/{bob.id}/push/notifications")
    okta("approve", challenge.id).ok()


@pytest.mark.parametrize("status", [400, 200])
def test_a_rejection_without_a_code_is_explained(okta, org, status):
    challenge = org.challenge(okta.enroll())
    org.inject(errors.rejected(status), ANSWER)
    okta("approve", challenge.id).fails(8, "rejected")


@each(MISHAPS | {"empty 200": faults.after_effect(faults.empty(200)), "cut short": faults.truncated})
def test_an_enrollment_is_never_repeated(okta, org, mishap):
    ada = okta.enroll()
    keys = okta.stored_keys()
    org.inject(mishap, ENROLL)

    result = okta.try_to_enroll(user=org.add_user("bob")).fails(1)

    assert ("may have enrolled" in result.stderr) == (mishap is not MISHAPS["429"])
    assert (len(org.seen(ENROLL)), okta.stored_keys()) == (2, keys)
    okta("approve", org.challenge(ada).id).ok()


@each(MISHAPS)
def test_an_answer_is_never_repeated(okta, org, mishap):
    challenge = org.challenge(okta.enroll())
    keys = okta.stored_keys()
    org.inject(mishap, ANSWER)

    result = okta("approve", challenge.id).fails(1)

    assert ("may have arrived" in result.stderr) == (mishap is not MISHAPS["429"])
    assert (len(org.seen(ANSWER)), okta.stored_keys()) == (1, keys)


@each(MISHAPS)
def test_a_failed_key_change_keeps_whichever_key_the_org_holds(okta, org, mishap):
    enrollment = okta.enroll("--user-verification", "pin", env=PIN)
    org.inject(mishap, UPDATE)
    okta("update", "--user-verification", "pin", token_of=okta.ada, env=PIN).fails(1)

    for _ in range(2):
        challenge = org.challenge(enrollment, user_verification="REQUIRED")
        okta("approve", challenge.id, env=PIN).ok()
        assert challenge.answer.consent == "APPROVED_USER_VERIFICATION"
    assert len(challenge.attempts) == 1


@pytest.mark.parametrize(
    "mishaps",
    [
        ("dropped after effect", "empty 503"),
        ("empty 503", "dropped after effect", "429", "dropped"),
    ],
    ids=", ".join,
)
def test_several_failed_key_changes_lose_no_key(okta, org, mishaps):
    enrollment = okta.enroll("--user-verification", "pin", env=PIN)
    first_key = enrollment.verification_key["kid"]
    for name in mishaps:
        org.inject(MISHAPS[name], UPDATE)
        okta("update", "--user-verification", "pin", token_of=okta.ada, env=PIN).fails(1)

    challenge = org.challenge(enrollment, user_verification="REQUIRED")
    okta("approve", challenge.id, env=PIN).ok()

    assert challenge.answer.consent == "APPROVED_USER_VERIFICATION"
    assert not any(first_key.encode() in keys for _, keys in okta.stored_keys())


def test_a_confirmed_key_change_drops_the_unconfirmed_keys(okta, org):
    okta.enroll()
    org.inject(faults.drop, UPDATE)
    for is_confirmed in (False, True):
        result = okta("update", "--user-verification", "pin", token_of=okta.ada, env=PIN)
        assert (result.returncode == 0) == is_confirmed
        first_key = org.seen(UPDATE)[0].json()["methods"]["push"]["keys"]["userVerification"]["kid"]
        assert any(first_key.encode() in keys for _, keys in okta.stored_keys()) != is_confirmed


def test_a_refused_key_change_changes_nothing(okta, org):
    org.user_verification = "REQUIRED"
    okta.enroll("--user-verification", "pin", env=PIN)
    keys = okta.stored_keys()

    okta("update", "--user-verification", "off", token_of=okta.ada).fails(8, "E0000158")
    okta("update", "--user-verification", "pin", token_of=org.add_user("bob"), env=PIN).fails(8, "E0000007")

    assert okta.stored_keys() == keys


@each(MISHAPS | {"not found": errors.api("E0000007")})
def test_a_failed_delete_keeps_the_keys(okta, org, mishap):
    okta.enroll()
    keys = okta.stored_keys()
    org.inject(mishap, DELETE)

    assert okta("delete", "--yes", token_of=okta.ada).returncode in (1, 8)
    assert (len(org.seen(DELETE)), okta.stored_keys()) == (1, keys)


@pytest.mark.parametrize("code", STATES)
def test_delete_finishes_when_the_org_has_let_go(okta, org, code):
    okta.enroll()
    org.inject(errors.api(code), DELETE)
    assert code in okta("delete", "--yes", token_of=okta.ada).ok().stderr
    assert okta.listed("user") == []
