"""`keyway okta` reports only what the org confirmed, says what may have happened, and never loses the org's key."""

import json
import re
import shlex
import signal
import threading
import time
from pathlib import Path

import pytest

from standins.okta import ANSWER, DELETE, DISCOVERY, ENROLL, PULL, TOKEN, UPDATE, errors
from standins.web import Response, faults
from support import wait_until
from support.journeys import PIN as KEY_PIN
from support.journeys import use_key
from support.okta import PIN

pytest_plugins = ["support.okta"]

NEW_PIN = {"KEYWAY_APP_PIN": "battery staple"}
CHANGE_PIN = ("update", "--user-verification", "pin")
SWITCH_OFF = ("update", "--user-verification", "off")

NOT_THE_ENROLLMENT = {
    "page": faults.html_page(200),
    "empty": faults.empty(200),
    "no content": faults.empty(204),
    "other JSON": faults.reply(Response.of({"status": "maintenance"})),
    "another enrollment": faults.reply(Response.of({"id": "pfd-other"})),
}


class Held:
    """A fault that keeps a request, before or after it takes effect, until `release` is set."""

    def __init__(self, after_effect):
        self.after_effect, self.arrived, self.release = after_effect, threading.Event(), threading.Event()

    def __call__(self, server, request):
        response = server.answer(request) if self.after_effect else None
        self.arrived.set()
        self.release.wait(60)
        return response or server.answer(request)


def approves_verified(okta, enrollment, env=PIN):
    challenge = okta.org.challenge(enrollment, user_verification="REQUIRED")
    okta("approve", challenge.id, env=env).ok()
    return challenge.answer.consent == "APPROVED_USER_VERIFICATION"


@pytest.fixture
def enrollment(okta):
    return okta.enroll("--user-verification", "pin", env=PIN)


@pytest.mark.parametrize("reply", NOT_THE_ENROLLMENT.values(), ids=NOT_THE_ENROLLMENT)
def test_only_the_enrollment_confirms_a_change(okta, org, enrollment, reply):
    org.inject(reply, UPDATE, times=None)
    for change in (CHANGE_PIN, SWITCH_OFF, ("update", "--ciba"), ("update", "--push-token", "00")):
        okta(*change, token_of=okta.ada, env=NEW_PIN).fails(1, "does not confirm", "may have")

    assert (okta.listed("userVerification"), okta.listed("ciba")) == (["pin"], [False])
    assert approves_verified(okta, enrollment)


@pytest.mark.parametrize(
    ("command", "reply"),
    [
        ("approve", faults.html_page(200)),
        ("approve", faults.empty(204)),
        ("approve", faults.empty(202)),
        ("deny", faults.html_page(200)),
    ],
)
def test_only_the_orgs_reply_confirms_an_answer(okta, org, command, reply):
    challenge = org.challenge(okta.enroll())
    org.inject(reply, ANSWER)
    okta(command, challenge.id).fails(1, "does not confirm", "may have arrived")


@pytest.mark.parametrize("reply", [faults.html_page(200), faults.empty(200), faults.drop_after_effect])
def test_an_unconfirmed_deletion_keeps_the_keys_and_can_be_repeated(okta, org, reply):
    enrollment = okta.enroll()
    org.inject(reply, DELETE)

    okta("delete", "--yes", token_of=okta.ada).fails(1, "may have deleted")
    assert okta.listed("enrollmentId") == [enrollment.id]
    okta("delete", "--yes", token_of=okta.ada).ok()


def test_a_page_does_not_make_a_suspended_enrollment_active(okta, org):
    okta.enroll()
    org.inject(errors.api("E0000180"), PULL)
    okta("pending").fails(8)
    org.inject(faults.html_page(200), PULL)
    okta("pending").fails(1)
    assert okta.listed("state") == ["suspended"]


@pytest.mark.parametrize("endpoint", [ENROLL, UPDATE, DELETE, ANSWER], ids=["enroll", "update", "delete", "answer"])
def test_an_interrupt_says_that_the_org_may_have_acted(okta, org, endpoint):
    challenge = org.challenge(okta.enroll())
    org.inject(held := Held(after_effect=True), endpoint)
    command = {
        ENROLL: ("enroll", *okta.naming_the_org, "--platform", "ios"),
        UPDATE: ("update", "--ciba"),
        DELETE: ("delete", "--yes"),
        ANSWER: ("approve", challenge.id),
    }[endpoint]
    process = okta.start(*command, token_of=okta.ada)
    assert held.arrived.wait(60)

    result = process.stop(signal.SIGINT)
    held.release.set()

    result.fails(130, "interrupted", "may have")


def test_a_partial_update_says_what_has_changed(okta, org, enrollment):
    org.inject(errors.api("E0000006"), UPDATE, skip=1)
    okta(*CHANGE_PIN, "--ciba", token_of=okta.ada, env=NEW_PIN).fails(8, "already changed", "new PIN")
    assert approves_verified(okta, enrollment, NEW_PIN)


def test_a_change_that_was_never_sent_is_not_said_to_have_arrived(okta, org):
    okta.enroll()
    org.inject(faults.empty(503), TOKEN)
    assert "may have" not in okta("update", "--ciba").fails(1).stderr


@pytest.mark.parametrize("env", [PIN, {}], ids=["with the PIN", "without"])
def test_preferred_verification_after_a_lost_switch_off(okta, org, enrollment, env):
    org.inject(faults.drop_after_effect, UPDATE)
    okta(*SWITCH_OFF, token_of=okta.ada).fails(1, "may have")

    challenge = org.challenge(enrollment, user_verification="PREFERRED")
    assert "without user verification" in okta("approve", challenge.id, env=env).ok().stderr
    assert challenge.answer.consent == "APPROVED_CONSENT_PROMPT"
    okta("approve", org.challenge(enrollment, user_verification="REQUIRED").id, env=env).fails(5)


def test_a_switch_off_that_never_arrived_weakens_nothing(okta, org, enrollment):
    org.inject(faults.drop, UPDATE)
    okta(*SWITCH_OFF, token_of=okta.ada).fails(1, "may have")
    challenge = org.challenge(enrollment, user_verification="PREFERRED")

    okta("approve", challenge.id, env=NEW_PIN).fails(5, "wrong")
    assert approves_verified(okta, enrollment)
    okta("approve", challenge.id).fails(5, "needs a PIN")


def test_preferred_verification_after_a_first_key_that_never_arrived(okta, org):
    challenge = org.challenge(okta.enroll(), user_verification="PREFERRED")
    org.inject(faults.drop, UPDATE)
    okta(*CHANGE_PIN, token_of=okta.ada, env=PIN).fails(1)
    okta("approve", challenge.id, env=PIN).ok()


@pytest.mark.parametrize("mishap", [faults.html_page(403), faults.redirect("https://localhost", 303)])
def test_a_proxys_refusal_does_not_discard_the_new_key(okta, org, enrollment, mishap):
    org.inject(faults.after_effect(mishap), UPDATE)
    okta(*CHANGE_PIN, token_of=okta.ada, env=NEW_PIN).fails(8)
    assert approves_verified(okta, enrollment, NEW_PIN)


def test_a_weaker_key_signs_only_once_the_org_has_refused_the_stronger(okta, org, enrollment):
    use_key(okta.keyway, pin=KEY_PIN)
    org.inject(faults.drop, UPDATE)
    okta("update", "--user-verification", "security-key", token_of=okta.ada).fails(1)

    challenge = org.challenge(enrollment, user_verification="REQUIRED")
    assert "weaker protection" in okta("approve", challenge.id, env=PIN | {"KEYWAY_PIN": "000000"}).fails(5).stderr
    assert challenge.attempts == []
    assert approves_verified(okta, enrollment)


@pytest.mark.parametrize("is_second", [False, True])
def test_enrolling_again_mends_a_lost_reply(okta, org, is_second):
    if is_second:
        okta.enroll()
    org.inject(faults.drop_after_effect, ENROLL)
    result = okta.try_to_enroll().fails(1, "may have enrolled", "enroll again")
    assert ("earlier enrollment" in result.stderr) == is_second
    okta("approve", org.challenge(okta.enroll()).id).ok()


def test_a_result_that_cannot_be_printed_does_not_hide_the_change(okta, org):
    def to_full_disk(*arguments):
        env = {"KEYWAY_OKTA_TOKEN": org.access_token(okta.ada)}
        prefix = ["sh", "-c", '"$@" >/dev/full', "sh"]
        return okta.keyway("okta", *arguments, "--ca-file", org.ca_file, env=env, prefix=prefix)

    to_full_disk("enroll", *okta.naming_the_org, "--platform", "ios").fails(1, "has been enrolled")
    to_full_disk("approve", org.challenge(okta.ada.enrollment).id).fails(1, "has been approved")
    to_full_disk("update", "--ciba").fails(1, "has been made")
    to_full_disk("delete", "--yes").fails(1, "has been deleted")


def test_two_changes_at_once_leave_the_orgs_key(okta, org, enrollment):
    org.inject(held := Held(after_effect=True), UPDATE)
    first = okta.start(*CHANGE_PIN, token_of=okta.ada, env=PIN)
    assert held.arrived.wait(60)
    second = okta.start(*CHANGE_PIN, token_of=okta.ada, env=NEW_PIN)
    # Time in which the second would overtake the first if it did not wait for it.
    deadline = time.monotonic() + 3
    while second.poll() is None and time.monotonic() < deadline:
        time.sleep(0.05)
    held.release.set()

    first.wait().ok()
    second.wait().ok()
    assert approves_verified(okta, enrollment, NEW_PIN)


@pytest.mark.parametrize("after_effect", [False, True])
@pytest.mark.parametrize("is_killed", [False, True])
def test_an_approval_during_a_change_leaves_the_orgs_key(okta, org, enrollment, after_effect, is_killed):
    old_key = enrollment.verification_key
    org.inject(held := Held(after_effect), UPDATE)
    change = okta.start(*CHANGE_PIN, token_of=okta.ada, env=PIN)
    assert held.arrived.wait(60)
    if is_killed:
        change.stop(signal.SIGKILL)

    assert approves_verified(okta, enrollment)
    held.release.set()
    org.wait_until(lambda: enrollment.verification_key != old_key)

    assert change.wait().returncode == (-signal.SIGKILL if is_killed else 0)
    assert approves_verified(okta, enrollment)


def test_keys_that_0_1_left_unconfirmed_are_still_tried(okta, org, enrollment):
    org.inject(faults.drop_after_effect, UPDATE)
    okta(*CHANGE_PIN, token_of=okta.ada, env=NEW_PIN).fails(1)
    with okta.database() as database:
        id, keys, metadata = database.execute("SELECT * FROM records WHERE id LIKE 'enrollment %'").fetchone()
        keys, metadata = json.loads(keys), json.loads(metadata)
        keys["unconfirmed 0"], keys["verification"] = keys["verification"], keys.pop("verification spare 1")
        del metadata["verification ring"]
        row = (json.dumps(keys).encode(), json.dumps(metadata).encode(), id)
        database.execute("UPDATE records SET keys = ?, metadata = ? WHERE id = ?", row)

    assert approves_verified(okta, enrollment, NEW_PIN)


@pytest.mark.parametrize("status", [401, 403])
@pytest.mark.parametrize("has_token", [True, False])
def test_discovery_is_repeated_with_the_token(okta, org, status, has_token):
    def guarded(server, request):
        return server.answer(request) if "authorization" in request.headers else Response(status)

    org.inject(guarded, DISCOVERY, times=None)
    user = okta.ada if has_token else None

    okta("enroll", *okta.naming_the_org, "--platform", "ios", token_of=user).ok()
    okta(*CHANGE_PIN, token_of=user, env=PIN).ok()
    assert ("not checked" in okta("doctor", token_of=user).ok().stdout) != has_token


def test_a_listed_challenge_that_looks_expired_blames_the_clock(okta, org):
    now = int(time.time())
    challenge = org.challenge(okta.enroll(), iat=now - 3600, exp=now - 3300)
    assert "clock may be wrong" in okta("pending").ok().stderr
    okta("approve", challenge.id).fails(4, "clock may be wrong")


@pytest.mark.parametrize("command", ["pending", "approve ft1", "deny ft1", "update --ciba", "doctor"])
def test_timeout_bounds_requests(okta, org, command):
    okta.enroll()
    org.inject(faults.hang, times=None)
    process = okta.start(*command.split(), "--timeout", "0.5")
    process.timeout = 25  # Without the option a request may take 30 s.
    process.wait().fails(1, "in time")


@pytest.mark.parametrize("id", ["x; touch PASTED #", "it's $(this)"])
def test_an_enrollments_id_is_quoted_in_a_command_to_paste(okta, org, id):
    org.inject(faults.edited(lambda reply: reply.update(id=id)), ENROLL)
    okta.enroll().status = "DELETED"

    advice = re.search("`keyway okta (.*)`", okta("pending").fails(8).stderr)[1]

    assert shlex.split(advice) == ["delete", "--local", "--enrollment", id]


def test_a_damaged_enrollment_does_not_stop_the_others(okta, org):
    ada, bob = okta.enroll(), okta.enroll(user=org.add_user("bob"))
    with okta.database() as database:
        database.execute("UPDATE records SET keys = x'00' WHERE id LIKE ?", [f"% {bob.id}"])

    advice = re.search("`keyway okta (.*)`", okta("approve", org.challenge(ada).id).ok().stderr)[1]
    okta("delete", "--local", "--yes").fails(2, "--enrollment")
    okta(*shlex.split(advice), "--yes").ok()

    assert (okta.listed("enrollmentId"), okta("list").stderr) == ([ada.id], "")


def test_requests_match_oktas_published_schema(okta, org):
    if not org.schema.present:
        pytest.skip("KEYWAY_TEST_DATA does not have Okta's schema")
    enrollment = okta.enroll("--user-verification", "pin", env=PIN)
    assert approves_verified(okta, enrollment)
    okta(*CHANGE_PIN, "--ciba", "--push-token", "00", token_of=okta.ada, env=PIN).ok()
    assert (org.complaints, len(org.schema.checked)) == ([], 5)


def test_an_interrupt_ends_the_wait_for_a_locked_file(okta):
    okta.enroll()
    with okta.database() as database:
        database.execute("BEGIN EXCLUSIVE")
        process = okta.start("list")
        process.timeout = 30  # The wait itself would last a minute.
        descriptors = Path(f"/proc/{process.pid}/fd")
        wait_until(lambda: any(each.resolve().name == "okta.db" for each in descriptors.iterdir()), "the file to open")
        process.stop(signal.SIGINT).fails(130, "interrupted")


def test_the_wait_for_a_locked_file_is_announced_and_ends_at_the_timeout(okta):
    okta.enroll()
    with okta.database() as database:
        database.execute("BEGIN EXCLUSIVE")
        process = okta.start("pending", "--timeout", "2")
        process.timeout = 30
        process.wait_for("Waiting for another program").wait().fails(1, "okta.db", "locked")


def test_the_wait_for_another_change_is_announced_and_ends_at_the_timeout(okta, org):
    okta.enroll()
    org.inject(held := Held(after_effect=False), UPDATE)
    first = okta.start("update", "--ciba")
    assert held.arrived.wait(60)
    second = okta.start("update", "--no-ciba", "--timeout", "2")
    second.timeout = 20
    second.wait_for("Waiting for another program").wait().fails(1, "another program")
    held.release.set()
    first.wait().ok()
