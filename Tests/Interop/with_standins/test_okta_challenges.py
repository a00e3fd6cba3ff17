"""Which challenges are shown, and what `watch` does with them."""

import json
import signal
import time

import pytest
from jwcrypto.jws import JWS

from standins.okta import ANSWER, BAD_CHALLENGES, KEYS, PULL, TOKEN, errors
from standins.web import faults
from support import wait_until
from support.okta import PIN

pytest_plugins = ["support.okta"]

QUICKLY = ("--interval", "0.05")


def polls_pass(org, count=3):
    goal = len(org.seen(PULL)) + count
    wait_until(lambda: len(org.seen(PULL)) >= goal, "more polls")


@pytest.mark.parametrize("kind", BAD_CHALLENGES)
def test_a_bad_challenge_is_never_shown_or_answered(okta, org, kind):
    enrollment = okta.enroll()
    before, bad, after = org.challenge(enrollment), org.bad_challenge(enrollment, kind), org.challenge(enrollment)

    result = okta("pending", "--json")

    assert [challenge["transactionId"] for challenge in result.json()] == [before.id, after.id]
    assert "ignored a challenge" in result.stderr
    assert bad.app not in result.stdout + result.stderr
    assert bad.id not in result.stdout + result.stderr
    for verb in ("approve", "deny"):
        assert bad.app not in okta(verb, bad.id).fails(4).stderr
    assert (org.seen(ANSWER), org.elsewhere.requests) == ([], [])


@pytest.mark.parametrize("algorithm", ["RS384", "RS512"])
def test_the_other_rsa_algorithms_verify(okta, org, algorithm):
    challenge, key = org.challenge(okta.enroll()), org.signing_keys()[-1]
    token = JWS(json.dumps(challenge.claims))
    token.add_signature(key, protected={"typ": "OKTA-PUSHBIND+JWT", "alg": algorithm, "kid": key["kid"]})
    challenge.jwt = token.serialize(compact=True)
    assert okta.pending() == [challenge.id]


def test_links_that_leave_the_org_are_not_followed(okta, org):
    def elsewhere(member):
        return faults.edited(lambda reply: (reply[0] if isinstance(reply, list) else reply).update({member: foreign}))

    foreign = f"{org.elsewhere.url}/idp"
    org.inject(elsewhere("appAuthenticatorEnrollEndpoint"), "GET .*/app-authenticator-configuration")
    okta.try_to_enroll().fails(1, "outside the org")

    org.challenge(okta.enroll())
    org.inject(elsewhere("jwks_uri"), "GET .*/openid-configuration")
    okta("pending").fails(1, "outside the org")
    org.inject(faults.redirect(org.elsewhere.url), PULL)
    okta("pending").fails(8, "redirect")
    assert org.elsewhere.requests == []


def test_text_from_the_org_cannot_drive_the_terminal(okta, org):
    org.challenge(okta.enroll(), app="Pay\x1b[2Jroll\u202e", binding_message="50% off\r\nApp: Bank")
    shown = okta("pending").ok().stdout
    assert "Pay[2Jroll\n" in shown
    assert "50% off App: Bank" in shown


def test_a_number_challenge_can_only_be_denied(okta, org):
    challenge = org.challenge(okta.enroll(), context={"challengeTextItems": ["12", "47", "80"]})
    okta("approve", challenge.id).fails(1, "number")
    assert challenge.attempts == []
    okta("deny", challenge.id).ok()


def test_one_dead_enrollment_does_not_hide_anothers_challenges(okta, org):
    okta.enroll().status = "DELETED"
    challenge = org.challenge(okta.enroll(user=org.add_user("bob")))
    assert okta.pending() == [challenge.id]
    assert okta.listed("state") == ["reset", "active"]


def test_watch_shows_each_challenge_and_asks(okta, org):
    enrollment = okta.enroll("--ciba")
    person = okta.start("watch", *QUICKLY, on_terminal=True)
    polls_pass(org)
    person.send("y\n").expect("y")  # Typed before anything was asked, so it answers nothing.

    payment = org.challenge(enrollment, app="Shop", binding_message="Pay 12 EUR")
    person.expect("Shop").expect("Pay 12 EUR").expect("Oslo, Norway").expect(time.strftime("%Y-", time.gmtime()))
    person.expect("Approve?")
    polls_pass(org)
    assert payment.attempts == []
    person.send("n\n")
    assert wait_until(lambda: payment.answer, "the denial").consent == "DENIED_CONSENT_PROMPT"

    skipped = org.challenge(enrollment, app="Wiki")
    person.expect("Wiki").expect("Approve?").send("\n")
    org.rotate_signing_key(keep_old=False)
    wanted = org.challenge(enrollment, app="Mail")
    person.expect("Mail").expect("Approve?").send("yes please\n").expect("Approve?").send("y\n")
    assert wait_until(lambda: wanted.answer, "the approval").consent == "APPROVED_CONSENT_PROMPT"

    polls_pass(org)
    assert person.stop(signal.SIGINT).returncode in (130, -signal.SIGINT)
    assert (skipped.attempts, person.screen.count("Wiki")) == ([], 1)
    assert (len(org.seen(KEYS)), len(org.seen(TOKEN)), org.complaints) == (2, 1, [])


def test_watch_asks_again_after_a_failed_verification(okta, org):
    challenge = org.challenge(okta.enroll("--user-verification", "pin", env=PIN), user_verification="REQUIRED")
    person = okta.start("watch", *QUICKLY, on_terminal=True)
    person.expect("Approve?").send("y\n")
    for _ in range(3):
        person.send_secret("wrong", "Enter the PIN")

    person.expect("Approve?")
    assert challenge.attempts == []
    person.send("y\n").send_secret(PIN["KEYWAY_APP_PIN"], "Enter the PIN")

    assert wait_until(lambda: challenge.answer, "the approval").consent == "APPROVED_USER_VERIFICATION"


def test_watch_lets_a_challenge_be_denied_when_the_security_key_fails(okta, org, keyway):
    own, other = ({"KEYWAY_DEVICE": f"virtual:{keyway.create_key('fingerprint', pin='1234')}"} for _ in range(2))
    enrollment = okta.enroll("--user-verification", "fingerprint", env=own)
    challenge = org.challenge(enrollment, user_verification="REQUIRED")
    person = okta.start("watch", *QUICKLY, on_terminal=True, env=other)

    person.expect("Approve?").send("y\n").expect("Approve?").send("n\n")

    assert wait_until(lambda: challenge.answer, "the denial").consent == "DENIED_CONSENT_PROMPT"
    assert len(challenge.attempts) == 1


def test_watch_withdraws_the_question_when_the_challenge_expires(okta, org):
    enrollment = okta.enroll()
    person = okta.start("watch", *QUICKLY, on_terminal=True)
    polls_pass(org)
    challenge = org.challenge(enrollment, exp=int(time.time()) + 4)

    person.wait_for("has expired").send("y\n")
    polls_pass(org)
    assert challenge.attempts == []


def test_watch_without_a_terminal_only_reports(okta, org):
    enrollment = okta.enroll()
    good, _ = org.challenge(enrollment), org.bad_challenge(enrollment, "unknown-key")
    process = okta.start("watch", "--json", *QUICKLY).wait_for(good.id)
    polls_pass(org, 5)

    assert [json.loads(line)["transactionId"] for line in process.stdout.splitlines()] == [good.id]
    assert process.stderr.count("ignored a challenge") == 1
    assert (len(org.seen(KEYS)), org.seen(ANSWER)) == (1, [])


def test_watch_rides_out_trouble_and_stops_when_the_enrollment_is_gone(okta, org):
    enrollment = okta.enroll()
    for fault in (errors.rate_limited(2), faults.html_page(502), faults.empty(200), errors.api("E0000180")):
        org.inject(fault, PULL)
    process = okta.start("watch", *QUICKLY).wait_for(org.challenge(enrollment).id)

    polls = org.seen(PULL)
    assert polls[1].time >= int(dict(polls[0].response.headers)["X-Rate-Limit-Reset"])
    assert polls[4].time - polls[3].time >= 0.05 * 2**4

    org.tokens.clear()
    process.wait_for(org.challenge(enrollment).id)
    enrollment.status = "DELETED"
    assert process.wait().returncode == 8
    assert "E0000154" in process.stderr


def test_watch_never_repeats_an_answer(okta, org):
    challenge = org.challenge(okta.enroll())
    org.inject(faults.drop, ANSWER)
    person = okta.start("watch", *QUICKLY, on_terminal=True)

    person.expect("Approve?").send("y\n").wait_for("not sent again")
    polls_pass(org)

    assert (challenge.listed, len(org.seen(ANSWER)), person.screen.count("Approve?")) == (True, 1, 1)
