"""Where a browser keeps trying, so does Keyway; and what it then says is true."""

import hashlib
import itertools
import socket
import time

import cbor2
import pytest
from fido2.ctap import CtapError
from fido2.ctap2 import ClientPin, Ctap2

from support import b64url, wait_until
from support.clients import (
    PIN,
    Fido2Client,
    KeywayClient,
    cost,
    creation_options,
    events,
    foreign_ids,
    is_blinking,
    new_key,
    request_options,
)
from support.ctap import ask
from support.faulty_key import ERROR, GET_INFO, INIT, MAKE_CREDENTIAL, MESSAGE, FaultyKey, at, honest
from support.prompts import ASSERT, REGISTER
from support.servers import PyWebAuthn


def devices(*keys):
    return [word for key in keys for word in ("--device", key.device)]


def as_hardware(answer=honest):
    """Gives the key another model number, so that Keyway does not know it for its own."""

    def disguised(request, ask_key):
        if not request.is_ctap(GET_INFO):
            return answer(request, ask_key)
        return request.reply(
            b"\0" + cbor2.dumps({**cbor2.loads(ask_key().payload[1:]), 3: b"another model 16"})
        ).reports()

    return disguised


def failing_first(status, after):
    calls = itertools.count()

    def answer(request, ask_key):
        if next(calls) > 0:
            return honest(request, ask_key)
        time.sleep(after)
        return request.reply(bytes([status])).reports()

    return at(MAKE_CREDENTIAL, answer)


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


def test_pin_that_cannot_be_tried_does_not_hide_that_the_key_is_the_wrong_one(keyway):
    key, options = new_key(keyway, pin=PIN), request_options(*foreign_ids(2))
    with key.fido2() as device:
        for _ in range(3):
            with pytest.raises(CtapError):
                ClientPin(Ctap2(device)).get_pin_token("wrong-pin", ClientPin.PERMISSION.CREDENTIAL_MGMT)

    for pin in (None, PIN):
        KeywayClient(keyway, key, pin)("assert", input=options).fails(4, "no matching credential", "three wrong PINs")


@pytest.mark.parametrize("others", [0, 10])
def test_listed_credential_that_hides_is_found_with_the_pin(keyway, others):
    key = new_key(keyway, pin=PIN)
    hiding = creation_options(verification="required", credentialProtectionPolicy="userVerificationRequired")
    id = Fido2Client(key, PIN).create(hiding)["id"]
    options = request_options(*foreign_ids(others), id)

    KeywayClient(keyway, key)("assert", input=options).fails(4, f"--device {key.device} --pin-file")
    assert KeywayClient(keyway, key, PIN).get(options)["id"] == id


@pytest.mark.parametrize(("transports", "is_passkey"), [(["internal"], True), (["hybrid"], True), (["usb"], False)])
def test_passkey_elsewhere_is_named(keyway, served_key, transports, is_passkey):
    options = request_options(*foreign_ids(1))
    options["allowCredentials"][0]["transports"] = transports

    result = keyway(*ASSERT, input=options)

    result.fails(4)
    assert ("phone or another computer" in result.stderr, "--device phone" in result.stderr) == (is_passkey,) * 2


@pytest.mark.parametrize("profile", ["standard", "ctap2.0"])
def test_full_key_makes_the_other_kind_and_warns(keyway, profile):
    run = KeywayClient(keyway, new_key(keyway, profile, discoverableSlots=1))

    results = [run("register", input=creation_options(user, "preferred", credProps=True)) for user in "ab"]

    assert [result.json()["clientExtensionResults"]["credProps"]["rk"] for result in results] == [True, False]
    assert ["not discoverable" in result.stderr for result in results] == [False, True]


def test_site_whose_id_was_cut_short_can_be_managed(keyway):
    site = "openam-a-long-tenant-name-usw1.id.example.com"
    run = KeywayClient(keyway, new_key(keyway, pin=PIN, storedRpIdLength=32), PIN)
    options = {**creation_options(resident="required"), "rp": {"id": site, "name": "Tenant"}}
    id = run("register", "--origin", f"https://{site}", input=options).json()["id"]

    run("credentials", "rename", "--", id, "renamed").ok()
    (listed,) = run("credentials", "list", "--json").json()
    assert (listed["id"], listed["name"], listed["rpId"] == site) == (id, "renamed", False)
    run("credentials", "delete", "--yes", "--", id).ok()
    assert run("credentials", "list", "--json").json() == []


def test_listing_takes_one_pin_check_however_many_sites(keyway):
    key = new_key(keyway, pin=PIN)
    run = KeywayClient(keyway, key, PIN)
    for site in "abc":
        run("register", "--rp", f"{site}.example", "--user", "u", "--discoverable", env={"KEYWAY_ORIGIN": None}).ok()
    listed = []

    assert cost(key, lambda: listed.extend(run("credentials", "list", "--json").json()))["pinChecks"] == 1
    assert sorted(entry["rpId"] for entry in listed) == ["a.example", "b.example", "c.example"]


def test_pin_that_was_spent_on_another_key_is_not_asked_for_again(keyway):
    empty, holder = new_key(keyway, pin=PIN), new_key(keyway, pin=PIN)
    Fido2Client(holder, PIN).create(creation_options(resident="required", verification="required"))
    holder.control("presence", "wait")
    options, env = request_options(verification="required"), {"KEYWAY_PIN": PIN}
    run = keyway.start(*ASSERT, *devices(empty, holder), input=options, env=env).wait_for("Use another key")
    holder.control("presence", "approve")

    result = run.wait()

    result.fails(5, "already used for another key", f"--device {holder.device}")
    assert "KEYWAY_PIN" not in result.stderr
    keyway(*ASSERT, *devices(holder), input=options, env=env).ok()


@pytest.mark.parametrize("is_running", [False, True])
def test_pcscd_is_not_started_beside_other_devices(keyway, is_running):
    """Where systemd holds pcscd's socket, connecting is what starts it."""
    with socket.socket(socket.AF_UNIX) as activator:
        activator.bind(keyway.env["PCSCLITE_CSOCK_NAME"])
        activator.listen()
        if is_running:
            (keyway.folder / "pcscd.pid").write_text("1\n")
        absent = ["--device", keyway.env["KEYWAY_DEVICE"], "--device", "nfc"]
        run = keyway.start(*REGISTER, *absent, "--timeout", 1, input=creation_options())

        if is_running:
            activator.settimeout(30)
            activator.accept()[0].close()
        else:
            run.wait().fails(3, "no security key")
            assert "pcscd" not in run.stderr
            activator.setblocking(False)
            with pytest.raises(BlockingIOError):
                activator.accept()


class TestReset:
    def test_long_touch_is_asked_for(self, keyway):
        run = KeywayClient(keyway, new_key(keyway, "ctap2.2", longTouchForReset=True))

        assert "hold" in run("reset", "--yes").ok().stderr

    def test_wrong_transport_is_refused_before_the_question(self, keyway):
        terminal = KeywayClient(keyway, new_key(keyway, "ctap2.2", transportsForReset=["nfc"])).on_terminal("reset")

        terminal.wait().fails(3, "only over nfc")
        assert "[y/N]" not in terminal.screen


@pytest.mark.parametrize("array", [b"\x81\xff", b"\xa0", b"\x80\x00"], ids=["garbled", "a map", "trailing bytes"])
def test_large_blobs_that_cannot_be_decoded_are_not_overwritten(keyway, served_key, array):
    id = Fido2Client(served_key).create(creation_options(resident="required", largeBlob={"support": "required"}))["id"]
    stored = array + hashlib.sha256(array).digest()[:16]
    with served_key.fido2() as device:
        Ctap2(device).large_blobs(0, set=stored, length=len(stored))

    result = keyway(*ASSERT, "--json", input=request_options(id, largeBlob={"write": b64url(b"mine")}))

    assert result.json()["clientExtensionResults"]["largeBlob"] == {"written": False}
    assert "notice" in events(result)
    with served_key.fido2() as device:
        assert Ctap2(device).large_blobs(0, get=100)[1] == stored


def test_pin_rules_of_the_key_are_explained(keyway):
    key = new_key(keyway, "ctap2.2", maxPINLength=10, pinComplexityPolicy=True)
    run = KeywayClient(keyway, key)

    run("pin", "set", env={"KEYWAY_NEW_PIN": "x7#kq-93mzp"}).fails(2, "at most 10 characters")
    run("pin", "set", env={"KEYWAY_NEW_PIN": "11111111"}).fails(2, "complexity policy")
    run("pin", "set", env={"KEYWAY_NEW_PIN": "x7#kq-93mé"}).ok()
    with key.fido2() as device:
        assert ClientPin(Ctap2(device)).get_pin_token("x7#kq-93mé", ClientPin.PERMISSION.CREDENTIAL_MGMT)
