"""`config`, `pin set` and `reset` on keys that do not keep a setting as CTAP says."""

import cbor2
import pytest
from fido2.ctap2 import Ctap2

from support.clients import PIN, KeywayClient, cost, creation_options, new_key
from support.ctap import CLIENT_DATA_HASH, descriptors, make, status_of
from support.faulty_key import CLIENT_PIN, GET_INFO, FaultyKey, at, honest
from support.managers import info
from support.servers import RP_ID

CONFIG, SET_PIN = 0x0D, 3


def stating(change):
    """A key whose getInfo is edited by `change`."""

    def answer(request, ask_key):
        reply = ask_key()
        change(members := cbor2.loads(reply.payload[1:]))
        return reply.reply(b"\0" + cbor2.dumps(members, canonical=True)).reports()

    return at(GET_INFO, answer)


def pretending(request, ask_key):
    return request.reply(b"\0").reports()


def length_told_to_the_site(key):
    with key.fido2() as device:
        made = make(Ctap2(device), extensions={"minPinLength": True})
    return (made.auth_data.extensions or {}).get("minPinLength")


@pytest.mark.parametrize(
    ("command", "parameters"),
    [("min-pin-length 7 --yes", {1: 7, 2: [RP_ID]}), ("force-pin-change", {2: [RP_ID], 3: True})],
)
def test_sites_travel_in_the_same_request(keyway, command, parameters):
    with FaultyKey(new_key(keyway, pin=PIN), honest) as key:
        KeywayClient(keyway, key, PIN)("config", *command.split(), "--rp", RP_ID).ok()

    assert [cbor2.loads(each.payload[1:])[2] for each in key.requests if each.is_ctap(CONFIG)] == [parameters]


@pytest.mark.parametrize("pin", [None, PIN], ids=["no-PIN", "PIN"])
def test_key_that_forgets_its_sites(keyway, pin):
    key = new_key(keyway, pin=pin, forgetsMinPINLengthRpIds=True)
    run = KeywayClient(keyway, key, pin)

    run(
        "config", "min-pin-length", 7, "--rp", "a" * 60 + ".org", "--rp", "b" * 60 + ".org", "--rp", RP_ID, "--yes"
    ).ok()
    assert length_told_to_the_site(key) == 7

    run("config", "min-pin-length", 8, "--yes").ok()
    assert length_told_to_the_site(key) is None


def test_too_many_sites_change_nothing(keyway):
    key = new_key(keyway, "small")

    result = KeywayClient(keyway, key)("config", "min-pin-length", 7, "--rp", RP_ID, "--rp", "example.org", "--yes")

    result.fails(2, "fewer")
    assert info(key).min_pin_length == 4


@pytest.mark.parametrize("command", ["always-uv on", "min-pin-length 7 --yes", "force-pin-change"])
def test_change_that_does_not_take_is_a_failure(keyway, command):
    with FaultyKey(new_key(keyway, pin=PIN), at(CONFIG, pretending)) as key:
        KeywayClient(keyway, key, PIN)("config", *command.split()).fails(3, "still states the old setting")


def test_pin_that_does_not_take_is_a_failure(keyway):
    def answer(request, ask_key):
        return (pretending if cbor2.loads(request.payload[1:])[2] == SET_PIN else honest)(request, ask_key)

    with FaultyKey(new_key(keyway), at(CLIENT_PIN, answer)) as key:
        KeywayClient(keyway, key)("pin", "set", env={"KEYWAY_NEW_PIN": PIN}).fails(3, "still states")


def test_key_that_ignores_the_toggle_costs_one_finger(keyway):
    key = new_key(keyway, "fingerprint", ignoresAlwaysUvToggle=True)

    assert cost(key, lambda: KeywayClient(keyway, key)("config", "always-uv", "on").fails(3))["fingers"] == 1


@pytest.mark.parametrize("is_unlocked_by_pin", [False, True])
def test_switching_off_does_not_switch_on_a_setting_that_a_locked_key_hides(keyway, is_unlocked_by_pin):
    """Pico FIDO states alwaysUv while it is locked, whatever its setting is."""

    def while_locked(members):
        if not (is_unlocked_by_pin and any(request.is_ctap(CLIENT_PIN) for request in key.requests)):
            members[4]["alwaysUv"] = True

    served = new_key(keyway, pin=PIN)
    with FaultyKey(served, stating(while_locked)) as key:
        result = KeywayClient(keyway, key, PIN)("config", "always-uv", "off")

    result.ok() if is_unlocked_by_pin else result.fails(3, "still states")
    assert not info(served).options["alwaysUv"]


def test_transports_in_capitals(keyway):
    key = new_key(keyway, "ctap2.2", transports=["USB", "NFC"], transportsForReset=["USB", "NFC"])
    run = KeywayClient(keyway, key)

    run("reset", "--yes").ok()
    assert run.create(creation_options())["response"]["transports"] == ["nfc", "usb"]


def test_versions_in_small_letters(keyway):
    def lower(members):
        members[1] = [version.lower() for version in members[1]]

    with FaultyKey(new_key(keyway, "ctap2.0", pin=PIN), stating(lower)) as key:
        made = KeywayClient(keyway, key).create(creation_options())

    assert made["id"], "U2F needs no PIN"


@pytest.mark.parametrize(
    ("profile", "status"),
    [("ctap2.0", "PIN_AUTH_INVALID"), ("ctap2.1-pre", "PIN_AUTH_INVALID"), ("standard", "SUCCESS")],
)
def test_made_up_pin_auth_on_a_key_with_no_pin(keyway, profile, status):
    auth = {"pin_uv_param": bytes(16), "pin_uv_protocol": 1}
    with new_key(keyway, profile).fido2() as device:
        ctap = Ctap2(device)
        allowed = descriptors(make(ctap).auth_data.credential_data.credential_id)

        assert status_of(make, ctap, **auth) == status
        assert status_of(ctap.get_assertion, RP_ID, CLIENT_DATA_HASH, allowed, **auth) == status
