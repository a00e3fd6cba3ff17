"""An Okta enrollment's life, each step in a process of its own."""

import platform

import pytest

from standins.okta import ENROLL, KEYS, MAINTENANCE_MANAGE, UPDATE, OktaOrg
from support.okta import PIN, Okta

pytest_plugins = ["support.okta"]


def answer_of(okta, verb, challenge, *arguments, **options):
    okta(verb, challenge.id, *arguments, **options).ok()
    return challenge.answer.consent, challenge.answer.amr


def test_the_whole_life_cycle(okta, org):
    ada = okta.enroll("--user-verification", "pin", env=PIN)
    bob = okta.enroll(user=org.add_user("bob@acme.example"))
    assert len(org.devices) == 1
    assert okta.listed("user") == ["ada@acme.example", "bob@acme.example"]

    first, second = org.challenge(ada), org.challenge(bob)
    assert okta.pending() == [first.id, second.id]
    assert answer_of(okta, "approve", second) == ("APPROVED_CONSENT_PROMPT", [])
    assert first.attempts == []
    assert answer_of(okta, "deny", first) == ("DENIED_CONSENT_PROMPT", [])

    verified = org.challenge(ada, user_verification="REQUIRED")
    assert answer_of(okta, "approve", verified, env=PIN) == ("APPROVED_USER_VERIFICATION", ["pin"])

    okta("update", "--ciba").fails(2, "--enrollment", ada.id, bob.id)
    okta("update", "--ciba", "--push-token", "00ff", "--enrollment", ada.id).ok()
    assert (ada.transaction_types, ada.push_token) == (["LOGIN", "CIBA"], "00ff")
    bearer = org.seen(UPDATE)[-1].headers["authorization"].removeprefix("Bearer ")
    assert org.tokens[bearer].scopes == {MAINTENANCE_MANAGE}
    payment = org.challenge(ada, binding_message="Pay 12 EUR", integrations=[{"name": "edr"}])
    assert "Pay 12 EUR" in okta("pending").ok().stdout
    assert "Pay 12 EUR" in okta("approve", payment.id).ok().stderr
    assert payment.answer.claims["challengeResponseContext"]["transactionType"] == "CIBA"

    org.rotate_signing_key(keep_old=False)
    assert answer_of(okta, "approve", org.challenge(bob)) == ("APPROVED_CONSENT_PROMPT", [])

    old_key, new_pin = ada.verification_key, {"KEYWAY_APP_PIN": "another"}
    okta("update", "--user-verification", "pin", "--enrollment", ada.id, token_of=ada.user, env=new_pin).ok()
    assert ada.verification_key != old_key
    assert answer_of(okta, "approve", org.challenge(ada, user_verification="PREFERRED"), env=new_pin)[1] == ["pin"]
    okta("update", "--user-verification", "off", "--enrollment", ada.id, token_of=ada.user).ok()
    assert (ada.verification_key, ada.transaction_types) == (None, ["LOGIN", "CIBA"])
    assert (okta.listed("userVerification"), okta.listed("ciba")) == ([None, None], [True, False])

    okta("delete", "--enrollment", ada.id, token_of=ada.user).fails(2, "--yes")
    okta("delete", "--enrollment", ada.id, "--yes", token_of=ada.user).ok()
    okta("delete", "--local", "--yes").ok()
    assert (ada.status, bob.status, okta.listed("user")) == ("DELETED", "ACTIVE", [])
    okta("pending").fails(4, "okta enroll")
    assert org.complaints == []

    stored = b"".join(file.read_bytes() for file in okta.keyway.home.iterdir())
    assert [token for token in org.tokens if token.encode() in stored] == []
    assert bob.possession_key["kid"].encode() not in stored


@pytest.mark.parametrize(
    ("protection", "profile", "amr"),
    [("security-key", None, "pin"), ("security-key", "fingerprint", "fpt"), ("fingerprint", "fingerprint", "fpt")],
)
def test_a_security_key_verifies_the_user(okta, org, keyway, protection, profile, amr):
    key = {"KEYWAY_DEVICE": f"virtual:{keyway.create_key(profile, pin='1234')}", "KEYWAY_PIN": "1234"}
    challenge = org.challenge(okta.enroll("--user-verification", protection, env=key), user_verification="REQUIRED")

    okta("approve", challenge.id).fails(3)
    assert challenge.attempts == []
    assert answer_of(okta, "approve", challenge, env=key) == ("APPROVED_USER_VERIFICATION", [amr])
    assert org.complaints == []


def test_a_failed_verification_sends_nothing_unless_asked(okta, org):
    challenge = org.challenge(okta.enroll("--user-verification", "pin", env=PIN), user_verification="PREFERRED")
    wrong = {"KEYWAY_APP_PIN": "wrong"}

    okta("approve", challenge.id).fails(5, "KEYWAY_APP_PIN")
    okta("approve", challenge.id, env=wrong).fails(5, "wrong")
    assert challenge.attempts == []
    assert answer_of(okta, "approve", challenge, "--allow-unverified", env=wrong) == ("UV_TEMPORARILY_UNAVAILABLE", [])


def test_the_pin_is_typed_on_a_terminal(okta, org):
    arguments = [*okta.naming_the_org, "--platform", "ios", "--user-verification", "pin"]
    person = okta.start("enroll", *arguments, token_of=okta.ada, on_terminal=True)
    person.send_secret("first", "Choose a PIN").send_secret("frist", "again").expect("differ")
    person.send_secret("second", "Choose a PIN").send_secret("second", "again").wait().ok()

    challenge = org.challenge(okta.ada.enrollment, user_verification="REQUIRED")
    person = okta.start("approve", challenge.id, on_terminal=True)
    person.send_secret("first", "Enter the PIN").expect("Tries left: 2").send_secret("second", "Enter the PIN")
    person.wait().ok()
    assert challenge.answer.key_type == "userVerification"


@pytest.mark.parametrize("declared", ["ios", "android"])
def test_only_the_platform_is_untrue_and_the_user_is_told(okta, org, declared):
    okta("enroll", *okta.naming_the_org, token_of=okta.ada).fails(2, "--platform")
    assert org.requests == []

    result = okta("enroll", *okta.naming_the_org, "--platform", declared, token_of=okta.ada).ok()

    assert f"list this machine as an {declared} device" in result.stderr.lower()
    signals, enrollment = org.devices[0].signals, okta.ada.enrollment
    assert (signals["platform"], signals["secureHardwarePresent"]) == (declared.upper(), False)
    assert (signals["model"], enrollment.push_token) == (f"Linux {platform.machine()}", "")
    assert platform.release().startswith(signals["osVersion"])
    assert {key["okta:kpr"] for key in (org.devices[0].key, enrollment.possession_key)} == {"SOFTWARE"}
    assert org.seen(ENROLL)[0].headers["user-agent"].startswith("Keyway/")


def test_a_chosen_device_name_is_kept(okta, org):
    ada, bob = okta.enroll("--device-name", "Work laptop"), okta.enroll(user=org.add_user("bob"))
    assert bob.device.signals["displayName"] == "Work laptop"
    for challenge in map(org.challenge, (ada, bob)):
        okta("approve", challenge.id).ok()
        assert challenge.answer.claims["deviceSignals"]["displayName"] == "Work laptop"


def test_each_org_gets_a_device_of_its_own(okta, org, keyway):
    with OktaOrg(custom_domain=True) as other_org:
        other = Okta(keyway, other_org)
        here, there = okta.enroll(), other.enroll()
        challenge = other_org.challenge(there, authorizationServerId="default")

        assert answer_of(other, "approve", challenge, "--enrollment", there.id)[0] == "APPROVED_CONSENT_PROMPT"
        assert [request.path for request in other_org.seen(KEYS)] == ["/oauth2/default/v1/keys"]
        assert here.device.key != there.device.key
        assert okta.listed("org") == [org.url, other_org.url]
        assert org.complaints + other_org.complaints == []


@pytest.mark.parametrize("mishap", ["deleted", "stale", "key lost"])
def test_a_device_that_cannot_be_reused_is_replaced(okta, org, mishap):
    device = okta.enroll().device
    if mishap == "deleted":
        device.status = "DELETED"
    elif mishap == "stale":
        device.client_instance_id = "another"
    else:
        with okta.database() as database:
            database.execute("UPDATE records SET keys = CAST('{}' AS BLOB) WHERE id LIKE 'device %'")

    bob, eve = (okta.enroll(user=org.add_user(name)) for name in ("bob", "eve"))

    assert bob.device is eve.device is not device
    assert len(org.seen(ENROLL)) == (3 if mishap == "key lost" else 4)


@pytest.mark.parametrize(
    ("setting", "value", "words"),
    [
        ("key_protection", "HARDWARE", "software keys"),
        ("pipeline", "v1", "Identity Engine"),
        ("client_id", "another", "client id"),
    ],
)
def test_an_unsuitable_org_is_explained(okta, org, setting, value, words):
    setattr(org, setting, value)

    okta.try_to_enroll().fails(8, words)
    okta("doctor", *okta.naming_the_org).fails(8, words)
    assert org.seen(ENROLL) == []


def test_doctor_says_what_an_admin_must_switch_on(okta, org):
    org.user_verification, org.ciba = "required", False
    org.sign_in.grants = {"authorization_code"}

    report = okta("doctor", *okta.naming_the_org).ok().stdout

    for words in ("Acme Approve", "requires user verification", "no CIBA", "Device Authorization", "JWT Bearer"):
        assert words in report
    assert not okta.keyway.home.exists()
    okta("enroll", *okta.naming_the_org, "--platform", "ios").fails(8, "--user-verification")
    assert org.seen("POST .*") == []


def test_the_pin_may_come_from_an_askpass_program(okta, org, tmp_path):
    program, prompts = tmp_path / "askpass", tmp_path / "prompts"
    program.write_text(f'#!/bin/sh\necho "$1" >>{prompts}\necho "$ANSWER"\n')
    program.chmod(0o700)
    asking = {"KEYWAY_ASKPASS": str(program), "ANSWER": "chosen"}
    challenge = org.challenge(okta.enroll("--user-verification", "pin", env=asking), user_verification="REQUIRED")

    okta("approve", challenge.id, env=asking | {"ANSWER": "another "}).fails(5, "gave it again", "ends in a space")
    okta("approve", challenge.id, env={"KEYWAY_APP_PIN": "chosen "}).fails(5, "ends in a space")
    okta("approve", challenge.id, env=asking).ok()

    first_words = [line.split()[0] for line in prompts.read_text().splitlines()]
    assert first_words == ["Choose", "Enter", "Enter", "Wrong", "Enter"]
