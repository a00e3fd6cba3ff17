"""What the `ctap2.2` profile adds, as python-fido2 sees it. Its device suite covers the rest."""

import contextlib
import json
import os
import sqlite3

import pytest
from fido2.ctap2 import ClientPin, Config, CredentialManagement, Ctap2
from fido2.ctap2.pin import PinProtocolV1, PinProtocolV2

from support.ctap import CLIENT_DATA_HASH, get, make, status_of
from support.servers import RP_ID

PIN = "a1b2c3"
PERMISSION = ClientPin.PERMISSION
DISCOVERABLE = {"rk": True}


@pytest.fixture
def serve(keyway):
    """`serve(**members)` serves a `ctap2.2` key with those profile members, and gives it and python-fido2's `Ctap2`."""
    devices = []

    def serve(file=None, **members):
        profile = keyway.folder / "profile.json"
        profile.write_text(json.dumps({"base": "ctap2.2", **members}))
        key = keyway.serve(file or keyway.create_key(profile=profile))
        devices.append(key.fido2())
        return key, Ctap2(devices[-1])

    yield serve
    for device in devices:
        device.close()


def token(ctap, permissions, pin=PIN):
    return ClientPin(ctap).get_pin_token(pin, permissions)


def verified(ctap, permission):
    """The arguments that verify the user in `make` or `get`."""
    parameter = PinProtocolV2().authenticate(token(ctap, permission), CLIENT_DATA_HASH)
    return {"pin_uv_param": parameter, "pin_uv_protocol": 2}


def configure(ctap):
    return Config(ctap, PinProtocolV2(), token(ctap, PERMISSION.AUTHENTICATOR_CFG))


def listing_status(ctap, persistent):
    return status_of(CredentialManagement(ctap, PinProtocolV2(), persistent).get_metadata)


@pytest.mark.parametrize("protocol", [PinProtocolV1(), PinProtocolV2()], ids=["one", "two"])
def test_secrets_at_registration_are_those_of_a_sign_in_verified_alike(serve, protocol):
    _, ctap = serve()
    ClientPin(ctap).set_pin(PIN)
    agreement, secret = protocol.encapsulate(ctap.client_pin(protocol.VERSION, 2)[1])
    salts = protocol.encrypt(secret, os.urandom(64))
    request = {1: agreement, 2: salts, 3: protocol.authenticate(secret, salts), 4: protocol.VERSION}
    extensions = {"hmac-secret": True, "hmac-secret-mc": request}

    def secrets(reply, name="hmac-secret"):
        return protocol.decrypt(secret, reply.auth_data.extensions[name])

    def at_sign_in(made):
        asking = {"hmac-secret": request}
        plain = secrets(get(ctap, made, extensions=asking))
        return [plain, secrets(get(ctap, made, extensions=asking, **verified(ctap, PERMISSION.GET_ASSERTION)))]

    plain = make(ctap, extensions=extensions)
    with_pin = make(ctap, extensions=extensions, **verified(ctap, PERMISSION.MAKE_CREDENTIAL))

    assert [value == secrets(plain, "hmac-secret-mc") for value in at_sign_in(plain)] == [True, False]
    assert [value == secrets(with_pin, "hmac-secret-mc") for value in at_sign_in(with_pin)] == [False, True]
    assert status_of(make, ctap, extensions={"hmac-secret-mc": request}) == "MISSING_PARAMETER"
    assert (
        status_of(make, ctap, extensions=extensions | {"hmac-secret-mc": request | {3: bytes(32)}})
        == "PIN_AUTH_INVALID"
    )


def test_payment_flag_belongs_to_one_credential(serve):
    _, ctap = serve()
    asking = {"thirdPartyPayment": True}
    made = [make(ctap, extensions=asking), make(ctap)]

    assert [get(ctap, each, extensions=asking).auth_data.extensions["thirdPartyPayment"] for each in made] == [
        True,
        False,
    ]
    assert get(ctap, made[0]).auth_data.extensions is None


def test_persistent_token_outlives_the_process_and_stands_alone(serve):
    key, ctap = serve()
    ClientPin(ctap).set_pin(PIN)
    persistent = token(ctap, PERMISSION.PERSISTENT_CREDENTIAL_MGMT)
    identifier = ctap.get_info().get_identifier(persistent)
    combined = PERMISSION.PERSISTENT_CREDENTIAL_MGMT | PERMISSION.CREDENTIAL_MGMT

    _, other = serve(key.file)

    assert listing_status(other, persistent) == "SUCCESS"
    assert other.get_info().get_identifier(persistent) == identifier
    assert status_of(token, other, combined) == "UNAUTHORIZED_PERMISSION"


@pytest.mark.parametrize("event", ["change", "force", "reset"])
def test_persistent_token_is_revoked(serve, event):
    key, ctap = serve()
    ClientPin(ctap).set_pin(PIN)
    persistent = token(ctap, PERMISSION.PERSISTENT_CREDENTIAL_MGMT)
    identifier = ctap.get_info().get_identifier(persistent)

    if event == "reset":
        serve(key.file)[1].reset()  # A new process counts as plugging in, which opens the window for a reset.
        ClientPin(ctap).set_pin(PIN[::-1])
    else:
        if event == "force":
            configure(ctap).set_min_pin_length(force_change_pin=True)
            assert listing_status(ctap, persistent) == "PIN_AUTH_INVALID"
        ClientPin(ctap).change_pin(PIN, PIN[::-1])

    assert listing_status(ctap, persistent) == "PIN_AUTH_INVALID"
    renewed = token(ctap, PERMISSION.PERSISTENT_CREDENTIAL_MGMT, PIN[::-1])
    assert (ctap.get_info().get_identifier(renewed) == identifier) == (event != "reset")


def test_store_state_follows_discoverable_credentials_only(serve):
    _, ctap = serve()
    ClientPin(ctap).set_pin(PIN)
    persistent = token(ctap, PERMISSION.PERSISTENT_CREDENTIAL_MGMT)
    states = []

    def changed():
        states.append(ctap.get_info().get_cred_store_state(persistent))
        return states.count(states[-1]) == 1

    changed()
    made = make(ctap, options=DISCOVERABLE, **verified(ctap, PERMISSION.MAKE_CREDENTIAL))
    assert changed()
    get(ctap, made)
    make(ctap)
    assert not changed()
    manager = CredentialManagement(ctap, PinProtocolV2(), token(ctap, PERMISSION.CREDENTIAL_MGMT))
    descriptor = {"type": "public-key", "id": made.auth_data.credential_data.credential_id}
    manager.update_user_info(descriptor, {"id": b"1", "name": "bob"})
    assert changed()


def test_pin_complexity_is_switched_on_and_shown_to_listed_sites(serve):
    _, ctap = serve()
    ClientPin(ctap).set_pin("1234")
    ClientPin(ctap).change_pin("1234", PIN)
    asking = {"pinComplexityPolicy": True}
    assert ctap.get_info().pin_complexity_policy is False

    configure(ctap).set_min_pin_length(rp_ids=[RP_ID], pin_complexity_policy=True)

    assert ctap.get_info().pin_complexity_policy is True
    for weak in ("1111", "123456", "dcba"):
        assert status_of(ClientPin(ctap).change_pin, PIN, weak) == "PIN_POLICY_VIOLATION"
    ClientPin(ctap).change_pin(PIN, "1243")
    assert make(ctap, extensions=asking).auth_data.extensions == asking
    assert make(ctap, rp="other.example", extensions=asking).auth_data.extensions is None


def test_pin_limits_of_a_profile(keyway, serve):
    _, ctap = serve(maxPINLength=8, pinComplexityPolicy=True)

    assert status_of(ClientPin(ctap).set_pin, "a1b2c3d4e") == "PIN_POLICY_VIOLATION"
    ClientPin(ctap).set_pin("ä1b2c3d4")
    keyway("virtual", "create", "weak.db", "--profile", "profile.json", "--pin", "1234").fails(2, "1234")


def test_reset_demands(serve):
    _, ctap = serve(longTouchForReset=False, transportsForReset=["nfc"])
    assert ctap.info.long_touch_for_reset is False
    assert ctap.info.authenticator_config_commands == [1, 2, 3, 4]

    ctap.config(4)

    assert ctap.get_info().long_touch_for_reset is True
    assert status_of(ctap.reset) == "OPERATION_DENIED"


@pytest.mark.parametrize(
    ("base", "preference", "expected"),
    [
        ("ctap2.2", ["none"], "none"),
        ("ctap2.2", ["tpm", "packed"], "packed"),
        ("ctap2.2", ["tpm"], "packed"),
        ("standard", ["none"], "packed"),
        ("standard", 7, "packed"),
    ],
)
def test_attestation_formats_preference(serve, base, preference, expected):
    _, ctap = serve(base=base)
    request = {1: CLIENT_DATA_HASH, 2: {"id": RP_ID}, 3: {"id": b"1"}, 4: [{"type": "public-key", "alg": -7}]}

    reply = ctap.send_cbor(0x01, request | {0x0B: preference})

    assert (reply[1], bool(reply[3])) == (expected, expected == "packed")


def test_every_stated_algorithm_signs_after_the_file_is_opened_again(serve):
    key, ctap = serve()
    stated = [entry["alg"] for entry in ctap.info.algorithms]
    made = [make(ctap, algorithm=algorithm) for algorithm in stated]

    _, other = serve(key.file)

    assert stated[:7] == [-7, -8, -35, -36, -257, -37, -47] and stated[7:] in ([], [-48, -49, -50])
    for algorithm, each in zip(stated, made, strict=True):
        assert each.auth_data.credential_data.public_key[3] == algorithm
        get(other, each)
    if -48 not in stated:
        assert status_of(make, ctap, algorithm=-48) == "UNSUPPORTED_ALGORITHM"


def test_ml_dsa_credential_under_an_older_openssl(keyway, serve):
    key, ctap = serve()
    if any(entry["alg"] == -48 for entry in ctap.info.algorithms):
        pytest.skip("this OpenSSL has ML-DSA")
    make(ctap, options=DISCOVERABLE)
    ClientPin(ctap).set_pin(PIN)
    with contextlib.closing(sqlite3.connect(key.file)) as database, database:
        database.execute("UPDATE credentials SET algorithm = -48")  # Its seed is as long as a P-256 scalar.
    keyway.env.update(KEYWAY_DEVICE=f"virtual:{key.file}", KEYWAY_PIN=PIN)

    keyway("assert", "--rp", RP_ID).fails(3, "ML-DSA-44", "OpenSSL 3.5")
    assert len(keyway("credentials", "list", "--json").json()) == 1
