"""Where a browser keeps trying, so does Keyway."""

import itertools
import time

import cbor2
import pytest
from fido2.ctap2 import Ctap2

from support import wait_until
from support.clients import (
    HIDING,
    PIN,
    Fido2Client,
    KeywayClient,
    cost,
    creation_options,
    devices,
    foreign_ids,
    is_blinking,
    new_key,
    request_options,
)
from support.ctap import ask
from support.faulty_key import BIO_ENROLLMENT, ERROR, GET_INFO, INIT, MAKE_CREDENTIAL, MESSAGE, FaultyKey, at, honest
from support.prompts import ASSERT, REGISTER
from support.servers import PyWebAuthn


def as_hardware(answer=honest):
    """Gives the key another model number, so that Keyway does not know it for its own."""

    def disguised(request, ask_key):
        if not request.is_ctap(GET_INFO):
            return answer(request, ask_key)
        return request.reply(
            b"\0" + cbor2.dumps({**cbor2.loads(ask_key().payload[1:]), 3: b"another model 16"})
        ).reports()

    return disguised


def failing_first(status, after, command=MAKE_CREDENTIAL):
    calls = itertools.count()

    def answer(request, ask_key):
        if next(calls) > 0:
            return honest(request, ask_key)
        time.sleep(after)
        return request.reply(bytes([status])).reports()

    return at(command, answer)


def count(key, command):
    return sum(request.is_ctap(command) for request in key.requests)


class TestTheKeysOwnTimer:
    @pytest.mark.parametrize(("status", "after"), [(0x2F, 1), (0x3A, 1), (0x27, 10.1)])
    def test_key_is_asked_again_with_no_second_pin(self, keyway, status, after):
        server = PyWebAuthn(verification="required")
        with FaultyKey(new_key(keyway, pin=PIN), as_hardware(failing_first(status, after))) as key:
            made = KeywayClient(keyway, key, PIN).create(server.creation_options())

        assert server.register(made).user_verified
        assert count(key, MAKE_CREDENTIAL) == 2

    @pytest.mark.parametrize(("status", "after", "words"), [(0x2F, 0, "not touched"), (0x27, 1, "declined")])
    def test_timeout_at_once_and_early_denial_are_final(self, keyway, served_key, status, after, words):
        with FaultyKey(served_key, as_hardware(failing_first(status, after))) as key:
            KeywayClient(keyway, key)("register", input=creation_options()).fails(6, words)

    def test_finger_is_asked_for_again_while_it_is_enrolled(self, keyway):
        served = new_key(keyway, pin=PIN)
        with FaultyKey(served, as_hardware(failing_first(0x2F, 1, BIO_ENROLLMENT))) as key:
            KeywayClient(keyway, key, PIN)("fingerprints", "add").ok()

        assert len(KeywayClient(keyway, served, PIN)("fingerprints", "list", "--json").json()) == 1

    def test_reset_that_was_not_touched_in_time_leads_to_a_replug(self, keyway):
        key = new_key(keyway, pin=PIN)
        key.control("presence", "wait")
        terminal = KeywayClient(keyway, key).on_terminal("reset", "--yes").wait_for("Touch")

        key.control("clock", "31")
        terminal.wait_for("first marked")
        wait_until(lambda: is_blinking(key), "the key to blink")
        key.control("touch")
        terminal.wait_for("Unplug")
        key.control("unplug")
        terminal.wait_for("Plug it in again")
        key.control("presence", "approve")
        key.control("plug")

        terminal.wait().ok()
        with key.fido2() as device:
            assert not Ctap2(device).info.options["clientPin"]

    def test_reset_that_is_not_touched_after_the_replug_says_so(self, keyway, served_key):
        served_key.control("clock", "60")
        terminal = KeywayClient(keyway, served_key).on_terminal("reset", "--yes").wait_for("Unplug")
        served_key.control("presence", "wait")
        served_key.control("unplug")
        terminal.wait_for("Plug it in again")
        served_key.control("plug")
        wait_until(lambda: is_blinking(served_key), "the key to blink")

        served_key.control("clock", "31")

        terminal.wait().fails(6, "not touched")

    def test_virtual_keys_timer_is_final_for_a_script_and_not_for_a_person(self, keyway, served_key):
        served_key.control("presence", "wait")
        script = keyway.start(*REGISTER, input=creation_options())
        wait_until(lambda: is_blinking(served_key), "the key to blink")
        served_key.control("clock", "31")
        script.wait().fails(6, "not touched")

        person = keyway.on_terminal(*REGISTER, input=creation_options()).wait_for("Touch")
        served_key.control("clock", "31")
        wait_until(lambda: person.stderr.count("Touch") == 2, "the second prompt")
        served_key.control("presence", "approve")
        person.wait().ok()


def test_timeout_given_in_seconds_leaves_time_to_touch(keyway, served_key):
    served_key.control("presence", "wait")
    run = keyway.start(*REGISTER, input={**creation_options(), "timeout": 60}).wait_for("Touch")
    time.sleep(0.2)

    served_key.control("presence", "approve")

    run.wait().ok()


@pytest.mark.parametrize("first", ["is pulled out", "declines"])
def test_key_that_is_plugged_in_again_is_asked_again(keyway, first):
    returning, waiting = new_key(keyway), new_key(keyway)
    returning.control("presence", "wait")
    waiting.control("presence", "wait")
    run = keyway.start(*REGISTER, *devices(returning, waiting), input=creation_options())
    wait_until(lambda: is_blinking(returning) and is_blinking(waiting), "the keys to blink")

    if first == "declines":
        returning.control("presence", "deny")
        wait_until(lambda: not is_blinking(returning), "the key to decline")
    returning.control("unplug")
    returning.control("presence", "approve")
    returning.control("plug")

    id = run.wait().json()["id"]
    assert Fido2Client(returning).get(request_options(id))["id"] == id


def test_fallback_does_not_stand_in_for_a_damaged_key(keyway):
    damaged = keyway.folder / "damaged.db"
    damaged.write_bytes(b"not a database" * 100)

    result = keyway(*REGISTER, "--device", f"virtual:{damaged}", "--fallback", "virtual", input=creation_options())

    assert result.returncode != 0
    assert (result.stdout, str(damaged) in result.stderr, "fallback" in result.stderr) == ("", True, False)


def test_busy_key_is_waited_for(keyway, served_key):
    def busy_for(seconds):
        first = []

        def answer(request, ask_key):
            first.append(time.monotonic())
            is_busy = first[-1] - first[0] < seconds
            return request.reply(b"\x06", ERROR).reports() if is_busy else honest(request, ask_key)

        return answer

    with FaultyKey(served_key, at(INIT, busy_for(4))) as brief, FaultyKey(served_key, busy_for(7.5)) as long:
        script = KeywayClient(keyway, brief).start("register", input=creation_options())
        person = KeywayClient(keyway, long).on_terminal("register", input=creation_options())

        script.wait().ok()
        assert "in use by another program" in person.wait().ok().stderr


def test_every_touch_is_announced(keyway):
    key = new_key(keyway, pin=PIN, touchesBeforeNoCredentials=True)
    protected = creation_options(resident="required", credentialProtectionPolicy="userVerificationRequired")
    id = Fido2Client(key, PIN).create({**protected, "authenticatorSelection": {"residentKey": "required"}})["id"]
    key.control("presence", "wait")
    run = KeywayClient(keyway, key, PIN).start("assert", "--json", input=request_options())

    for touches in (1, 2):
        wait_until(lambda n=touches: run.stderr.count('"event":"touch"') == n, f"prompt {touches}")
        key.control("touch")

    assert run.wait().json()["id"] == id


class TestSubstituteForSelection:
    def test_error_after_a_wait_is_the_touch(self, keyway):
        odd, other = new_key(keyway, "ctap2.0", PIN, selectionStatus=0x14), new_key(keyway, pin="other-pin")
        for key in (odd, other):
            key.control("presence", "wait")
        options = creation_options(verification="required")
        run = keyway.start(*REGISTER, *devices(odd, other), input=options, env={"KEYWAY_PIN": PIN})
        wait_until(lambda: run.stderr.count("to choose it") == 2, "both prompts")

        odd.control("presence", "approve")

        run.wait().ok()
        assert ask(other, "status")["pinChecks"] == 0

    def test_error_at_once_is_none(self, keyway):
        odd, other = new_key(keyway, "ctap2.0", "other-pin"), new_key(keyway, pin=PIN)
        other.control("presence", "wait")
        with FaultyKey(odd, failing_first(0x14, after=0)) as hasty:
            options = creation_options(verification="required")
            run = keyway.start(*REGISTER, *devices(hasty, other), input=options, env={"KEYWAY_PIN": PIN})
            wait_until(lambda: count(hasty, MAKE_CREDENTIAL) and is_blinking(other), "both keys to be asked")
            other.control("presence", "approve")

            run.wait().ok()
        assert ask(odd, "status")["pinChecks"] == 0


def test_missing_parameter_in_place_of_the_pin(keyway):
    with FaultyKey(new_key(keyway, pin=PIN), failing_first(0x14, after=0)) as key:
        server = PyWebAuthn(verification="discouraged")
        assert server.register(KeywayClient(keyway, key, PIN).create(server.creation_options())).user_verified
    with FaultyKey(new_key(keyway), failing_first(0x14, after=0)) as key:
        KeywayClient(keyway, key)("register", input=creation_options()).fails(1, "0x14")


@pytest.mark.parametrize("profile", ["ctap2.0", "ctap2.1-pre"])
def test_old_key_registers_a_second_factor_without_its_pin(keyway, profile):
    key = new_key(keyway, profile, PIN)
    run = KeywayClient(keyway, key)

    terminal = run.on_terminal("register", input=creation_options())
    id = terminal.wait().json()["id"]

    assert "PIN" not in terminal.screen
    assert Fido2Client(key).get(request_options(id))["id"] == id
    run("register", input=creation_options(exclude=[id])).fails(7)
    run("register", input=creation_options(prf={})).fails(5, "PIN")
    assert cost(key, lambda: KeywayClient(keyway, key, PIN).create(creation_options()))["pinChecks"] == 1


@pytest.mark.parametrize(
    ("command", "refusal"),
    [(ERROR, b"\x01"), (MESSAGE, b"\x6d\x00"), (MESSAGE, b"\x69\x86")],
    ids=["HID", "6D00", "6986"],
)
def test_old_key_that_lists_u2f_and_refuses_it_is_given_its_pin(keyway, command, refusal):
    def answer(request, ask_key):
        return request.reply(refusal, command).reports() if request.command == MESSAGE else honest(request, ask_key)

    server = PyWebAuthn(verification="discouraged")
    with FaultyKey(new_key(keyway, "ctap2.0", PIN), answer) as key:
        terminal = KeywayClient(keyway, key).on_terminal("register", input=server.creation_options())
        terminal.send_secret(PIN)

        assert server.register(terminal.wait().json()).user_verified


@pytest.mark.parametrize("others", [0, 10])
def test_listed_credential_that_hides_is_found_with_the_pin(keyway, others):
    key = new_key(keyway, pin=PIN)
    id = Fido2Client(key, PIN).create(creation_options(**HIDING))["id"]
    options = request_options(*foreign_ids(others), id)

    KeywayClient(keyway, key)("assert", input=options).fails(4, f"--device {key.device} --pin-file")
    assert KeywayClient(keyway, key, PIN).get(options)["id"] == id


def test_key_that_cannot_verify_does_not_keep_another_from_revealing_its_credential(keyway):
    holder, unset = new_key(keyway, pin=PIN), new_key(keyway, "always-uv")
    id = Fido2Client(holder, PIN).create(creation_options(**HIDING))["id"]

    result = keyway(*ASSERT, *devices(unset, holder), input=request_options(id), env={"KEYWAY_PIN": PIN})

    assert result.json()["id"] == id
