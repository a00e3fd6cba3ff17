"""`keyway virtual control`, with python-fido2 as the client and py_webauthn as the server."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from cryptography.exceptions import InvalidSignature
from fido2.attestation import Attestation
from fido2.attestation import InvalidSignature as InvalidAttestation
from fido2.ctap2 import ClientPin, Ctap2
from webauthn.helpers.exceptions import InvalidAuthenticationResponse, InvalidBackupFlags

from support import wait_until
from support.ctap import CLIENT_DATA_HASH, Browser, ask, get, make, status_of
from support.servers import ORIGIN, RP_ID, PyWebAuthn, register


def without_times(log):
    return [{name: value for name, value in entry.items() if name != "time"} for entry in log]


@pytest.fixture
def ctap(served_key):
    with served_key.fido2() as device:
        yield Ctap2(device)


@pytest.fixture
def waiting(served_key, ctap):
    """A registration that waits for a touch. Gives the future of its status, and an event that cancels it."""
    served_key.control("presence", "wait")
    asked, cancel = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(
            status_of, make, ctap, event=cancel, on_keepalive=lambda status: status == 2 and asked.set()
        )
        wait_until(asked.is_set, "the key to ask for a touch")
        yield future, cancel
        cancel.set()


@pytest.mark.parametrize(
    ("action", "status"),
    [
        ("touch", "SUCCESS"),
        ("presence approve", "SUCCESS"),
        ("presence deny", "OPERATION_DENIED"),
        ("clock 31", "USER_ACTION_TIMEOUT"),
    ],
)
def test_wait_is_ended(served_key, waiting, action, status):
    future, _ = waiting
    wait_until(lambda: ask(served_key, "status")["waitingForTouch"], "the key to wait")

    served_key.control(*action.split())

    assert future.result() == status
    assert not ask(served_key, "status")["waitingForTouch"]


def test_wait_is_cancelled(waiting):
    future, cancel = waiting
    cancel.set()
    assert future.result() == "KEEPALIVE_CANCEL"


def test_unplugging_drops_clients_and_plugging_in_lifts_the_pin_block(served_key, ctap):
    pin = ClientPin(ctap)
    pin.set_pin("4711")
    assert [status_of(pin.get_pin_token, "0000") for _ in range(3)][-1] == "PIN_AUTH_BLOCKED"

    served_key.control("unplug")
    assert not served_key.socket.exists()
    with pytest.raises(ConnectionError):
        ctap.get_info()
    served_key.control("plug")

    with served_key.fido2() as device:
        ClientPin(Ctap2(device)).get_pin_token("4711")
    assert ask(served_key, "status")["pinChecks"] == 4


def test_finger_matches_or_not(keyway):
    key = keyway.serve(profile="fingerprint")
    with key.fido2() as device:
        pin = ClientPin(Ctap2(device))
        key.control("finger", "mismatch")
        assert status_of(pin.get_uv_token, ClientPin.PERMISSION.GET_ASSERTION, RP_ID) == "UV_INVALID"
        assert pin.get_uv_retries() == 2
        key.control("finger", "match")
        pin.get_uv_token(ClientPin.PERMISSION.GET_ASSERTION, RP_ID)
        assert pin.get_uv_retries() == 3


@pytest.mark.parametrize(
    ("fault", "refusal", "words"),
    [
        ("bad-signature", InvalidAuthenticationResponse, "signature"),
        ("zero-counter", InvalidAuthenticationResponse, "sign count of 0"),
        ("rewound-counter", InvalidAuthenticationResponse, "sign count of 1"),
        ("no-presence", InvalidAuthenticationResponse, "not present"),
        ("no-verification", InvalidAuthenticationResponse, "not verified"),
        ("backup-flags invalid", InvalidBackupFlags, "backed up"),
    ],
)
def test_server_catches_the_fault_once(keyway, fault, refusal, words):
    """python-fido2 looks for the credential silently first, which must not use the fault up."""
    key = keyway.serve(profile="fingerprint")
    with key.fido2() as device:
        browser, server = Browser(device), PyWebAuthn(verification="required")
        browser.register(server)
        key.control("fault", *fault.split())

        with pytest.raises(refusal, match=words):
            browser.sign_in(server)

        browser.sign_in(server)
    struck = [(entry["command"], entry["faults"]) for entry in key.control("log", "--json").json() if "faults" in entry]
    assert struck == [("getAssertion", [fault])]


def test_a_counter_fault_is_signed_and_named(keyway, served_key):
    server = PyWebAuthn()
    register(keyway, server)
    served_key.control("fault", "counter", "4294967295")
    result = keyway("assert", "--origin", ORIGIN, "--verbose", input=server.request_options())
    assert server.authenticate(result.json()).new_sign_count == 2**32 - 1
    assert "injected fault counter 4294967295" in result.stderr
    assert "fault counter 4294967295" in served_key.control("log").stdout


@pytest.mark.parametrize(("fault", "words"), [("rewound-counter", "always 0"), ("counter 4294967296", "whole number")])
def test_a_counter_fault_that_cannot_be_is_refused(keyway, fault, words):
    run = ["virtual", "run", "--profile", "platform", "--", "keyway"]
    keyway(*run, "virtual", "control", "fault", *fault.split()).fails(2, words)


def test_error_spares_get_info_unless_it_is_named(served_key, ctap):
    served_key.control("fault", "error", "0x2f")
    assert [status_of(ctap.get_info), status_of(make, ctap), status_of(make, ctap)] == [
        "SUCCESS",
        "USER_ACTION_TIMEOUT",
        "SUCCESS",
    ]
    served_key.control("fault", "error", "127", "on", "getInfo")
    assert [status_of(make, ctap), status_of(ctap.get_info)] == ["SUCCESS", "OTHER"]


def test_delay_sends_keep_alives(served_key, ctap):
    served_key.control("fault", "delay", "0.3")
    statuses, start = [], time.monotonic()

    make(ctap, on_keepalive=statuses.append)

    assert time.monotonic() - start >= 0.3
    assert statuses == [1, 2]


def test_unplug_in_mid_command(served_key, ctap):
    served_key.control("fault", "unplug")

    with pytest.raises(ConnectionError):
        make(ctap)

    assert not ask(served_key, "status")["plugged"]
    unanswered = {"command": "makeCredential", "rpId": RP_ID, "status": None, "faults": ["unplug"]}
    assert without_times(ask(served_key, "log"))[-1] == unanswered


def test_full_store_refuses_only_a_discoverable_credential(served_key, ctap):
    served_key.control("fault", "full-store")
    statuses = [status_of(make, ctap, options={"rk": rk}) for rk in (False, True, True)]
    assert statuses == ["SUCCESS", "KEY_STORE_FULL", "SUCCESS"]


def test_bad_signature_can_be_aimed_at_the_attestation(served_key, ctap):
    served_key.control("fault", "bad-signature", "on", "makeCredential")
    made = make(ctap)
    with pytest.raises(InvalidAttestation):
        Attestation.for_type("packed")().verify(made.att_stmt, made.auth_data, CLIENT_DATA_HASH)
    get(ctap, made)


def test_faults_can_be_cleared(served_key, ctap):
    made = make(ctap)
    for _ in range(2):
        served_key.control("fault", "bad-signature")
    with pytest.raises(InvalidSignature):
        get(ctap, made)

    served_key.control("fault", "clear")

    get(ctap, made)


def test_log_shows_what_the_key_saw(served_key, ctap):
    served_key.control("log", "clear")
    start = datetime.now(UTC) - timedelta(seconds=1)
    get(ctap, make(ctap), options={"up": False})
    status_of(ClientPin(ctap).get_pin_retries)

    log = ask(served_key, "log")

    assert without_times(log) == [
        {"command": "makeCredential", "rpId": RP_ID, "status": 0, "statusName": "OK", "flags": ["UP", "AT"]},
        {"command": "getAssertion", "rpId": RP_ID, "silent": True, "status": 0, "statusName": "OK", "flags": []},
        {"command": "clientPIN", "subcommand": 1, "status": 0x35, "statusName": "PIN_NOT_SET"},
    ]
    times = [start, *(datetime.fromisoformat(entry["time"]) for entry in log), datetime.now(UTC) + timedelta(seconds=1)]
    assert times == sorted(times)
    assert [line.split() for line in served_key.control("log").stdout.splitlines()] == [
        ["makeCredential", RP_ID, "0x00", "OK", "UP", "AT", log[0]["time"]],
        ["getAssertion", f"{RP_ID},", "silent", "0x00", "OK", log[1]["time"]],
        ["clientPIN", "subcommand", "1", "0x35", "PIN_NOT_SET", log[2]["time"]],
    ]


def test_any_program_can_use_the_control_socket(served_key):
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
        connection.connect(str(served_key.control_socket))
        connection.sendall(b"presence deny\n\xff\x00\nstatus\n" + bytes(10_000))

        assert json.loads(replies.readline()) == {"result": None}
        assert "no action" in json.loads(replies.readline())["error"]
        assert json.loads(replies.readline())["result"]["presence"] == "deny"
        assert replies.readline() == b""

    served_key.control("touch")


def test_mistakes_are_named(keyway):
    keyway("virtual", "control", "touch").fails(2, "--control", "KEYWAY_CONTROL")
    keyway("virtual", "control", "--control", "absent", "fault", "smoke").fails(2, "smoke", "bad-signature")
    keyway("virtual", "control", "--control", "absent", "touch").fails(3, "absent")
