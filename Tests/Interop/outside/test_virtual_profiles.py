"""Each kind of virtual key, as python-fido2 and py_webauthn see it."""

import hashlib
import json
from contextlib import ExitStack

import pytest
from cryptography import x509
from fido2 import cbor
from fido2.attestation import Attestation
from fido2.cose import ES256
from fido2.ctap1 import APDU, ApduError, Ctap1
from fido2.ctap2 import ClientPin, Config, CredentialManagement, Ctap2
from fido2.hid import CAPABILITY

from support import public_data
from support.ctap import CLIENT_DATA_HASH, Browser, ask, descriptors, get, make, status_of
from support.servers import RP_ID, PyWebAuthn

PROFILES = ["standard", "u2f", "ctap2.0", "always-uv", "fingerprint", "small", "platform", "ctap2.1-pre", "ctap2.2"]
PIN = "4711"
APPLICATION = hashlib.sha256(RP_ID.encode()).digest()


@pytest.fixture
def connect(keyway):
    """`connect(profile)` serves a new key and opens a python-fido2 device on it."""
    devices = []

    def connect(profile=None):
        devices.append(keyway.serve(profile=profile).fido2())
        return devices[-1]

    yield connect
    for device in devices:
        device.close()


def test_profiles_are_listed(keyway):
    assert [profile["name"] for profile in keyway("virtual", "profiles", "--json").json()] == PROFILES
    assert [line.split()[0] for line in keyway("virtual", "profiles").ok().stdout.splitlines()][
        -len(PROFILES) :
    ] == PROFILES


@pytest.mark.parametrize("profile", PROFILES)
def test_server_accepts_every_profile(connect, profile):
    device = connect(profile)
    if profile == "always-uv":
        assert status_of(make, Ctap2(device)) == "PUAT_REQUIRED"
        ClientPin(Ctap2(device)).set_pin(PIN)
    browser, server = Browser(device, PIN), PyWebAuthn()

    registered = browser.register(server)
    signed = browser.sign_in(server)

    assert registered.fmt == {"u2f": "fido-u2f", "platform": "none"}.get(profile, "packed")
    assert signed.user_verified == (profile in ("always-uv", "platform"))
    assert signed.credential_backed_up == (profile == "platform")
    assert (signed.new_sign_count == 0) == (profile == "platform")


def test_fingerprint_verifies_without_a_pin(connect):
    browser, server = Browser(connect("fingerprint")), PyWebAuthn(verification="required", discoverable=True)

    assert browser.register(server).user_verified
    assert browser.sign_in(server).user_verified


@pytest.mark.parametrize("algorithm", [-7, -8, -35, -36, -257])
def test_attestation_leads_to_the_printed_root(keyway, connect, algorithm):
    root = x509.load_pem_x509_certificate(keyway("virtual", "root").ok().stdout.encode())
    ctap = Ctap2(connect())

    made = make(ctap, algorithm=algorithm)

    (leaf,) = Attestation.for_type(made.fmt)().verify(made.att_stmt, made.auth_data, CLIENT_DATA_HASH).trust_path
    x509.load_der_x509_certificate(leaf).verify_directly_issued_by(root)
    assert made.auth_data.credential_data.public_key[3] == algorithm
    get(ctap, made)


def test_enterprise_attestation_is_for_listed_sites_once_enabled(connect):
    ctap = Ctap2(connect())
    assert status_of(make, ctap, enterprise_attestation=2) == "INVALID_PARAMETER"
    Config(ctap).enable_enterprise_attestation()

    plain, listed = (make(ctap, rp=rp, enterprise_attestation=1) for rp in (RP_ID, "enterprise.example.com"))

    assert not plain.ep_att and listed.ep_att
    assert plain.att_stmt["x5c"] != listed.att_stmt["x5c"]
    Attestation.for_type("packed")().verify(listed.att_stmt, listed.auth_data, CLIENT_DATA_HASH)


def test_small_key_enforces_what_it_states(connect):
    ctap = Ctap2(connect("small"))
    ids = [bytes([n]) * ctap.info.max_cred_id_length for n in range(ctap.info.max_creds_in_list + 1)]

    assert status_of(make, ctap, exclude_list=descriptors(*ids[1:])) == "SUCCESS"
    assert status_of(make, ctap, exclude_list=descriptors(*ids)) == "LIMIT_EXCEEDED"
    assert ctap.device.call(0x10, b"\x01" + bytes(ctap.info.max_msg_size)) == b"\x39"
    assert status_of(make, ctap, algorithm=-257) == "UNSUPPORTED_ALGORITHM"
    statuses = [status_of(make, ctap, user=bytes([n]), options={"rk": True}) for n in range(26)]
    assert statuses == ["SUCCESS"] * 25 + ["KEY_STORE_FULL"]
    assert status_of(make, ctap) == "SUCCESS"


def test_ctap20_key_has_nothing_later(connect):
    ctap = Ctap2(connect("ctap2.0"))

    assert sorted(ctap.send_cbor(0x04)) == [1, 2, 3, 4, 5, 6]
    assert [ctap.device.call(0x10, bytes([command])) for command in b"\x09\x0a\x0b\x0c\x0d\x40\x41"] == [b"\x01"] * 7
    ClientPin(ctap).set_pin(PIN)
    assert status_of(make, ctap) == "PUAT_REQUIRED"


def test_u2f_key_speaks_only_u2f(connect):
    device = connect("u2f")
    u2f = Ctap1(device)
    assert not device.capabilities & CAPABILITY.CBOR
    assert status_of(device.call, 0x10, b"\x04") == "INVALID_COMMAND"

    registered = u2f.register(CLIENT_DATA_HASH, APPLICATION)
    registered.verify(APPLICATION, CLIENT_DATA_HASH)

    for application, status in [(APPLICATION, APDU.USE_NOT_SATISFIED), (bytes(32), APDU.WRONG_DATA)]:
        with pytest.raises(ApduError) as refusal:
            u2f.authenticate(CLIENT_DATA_HASH, application, registered.key_handle, check_only=True)
        assert refusal.value.code == status


def test_u2f_and_ctap2_share_credentials(connect):
    device = connect()
    u2f, ctap = Ctap1(device), Ctap2(device)

    old = u2f.register(CLIENT_DATA_HASH, APPLICATION)
    assertion = ctap.get_assertion(RP_ID, CLIENT_DATA_HASH, descriptors(old.key_handle))
    assertion.verify(CLIENT_DATA_HASH, ES256.from_ctap1(old.public_key))

    new = make(ctap).auth_data.credential_data
    signed = u2f.authenticate(CLIENT_DATA_HASH, APPLICATION, new.credential_id)
    signed.verify(APPLICATION, CLIENT_DATA_HASH, b"\x04" + new.public_key[-2] + new.public_key[-3])


def test_profile_of_ones_own(keyway, connect):
    profile = keyway.folder / "long.json"
    profile.write_text(json.dumps({"credentialIdLength": 1023, "algorithms": [-8], "attestation": "self"}))
    ctap = Ctap2(connect(profile))

    made = make(ctap, algorithm=-8)

    assert len(made.auth_data.credential_data.credential_id) == ctap.info.max_cred_id_length == 1023
    verified = Attestation.for_type("packed")().verify(made.att_stmt, made.auth_data, CLIENT_DATA_HASH)
    assert verified.attestation_type.name == "SELF"
    get(ctap, made)


def test_bad_profile_makes_no_key(keyway):
    (keyway.folder / "bad.json").write_text('{"maxMsgSise": 1200}')

    keyway("virtual", "create", "key.db", "--profile", "bad.json").fails(2, "maxMsgSise")
    keyway("virtual", "create", "key.db", "--profile", "huge").fails(2, "huge", "standard")

    assert not (keyway.folder / "key.db").exists()


def test_preview_key_states_what_a_real_one_does(connect):
    real = cbor.decode(
        bytes.fromhex(
            json.loads(public_data("real-keys", "get-info", "yubikey-5-nfc-5.4.3.json").read_text())["cborHex"]
        )
    )
    ctap = Ctap2(connect("ctap2.1-pre"))
    ClientPin(ctap).set_pin(PIN)

    assert ctap.send_cbor(0x04) == real | {0x03: b"keyway-virtual-1"}


def test_preview_key_manages_credentials_with_a_plain_token(connect):
    ctap = Ctap2(connect("ctap2.1-pre"))
    make(ctap, options={"rk": True})

    assert manager(ctap).get_metadata() == {1: 1, 2: 24}
    assert [ctap.device.call(0x10, bytes([command])) for command in b"\x0a\x0b\x0c\x0d"] == [b"\x01"] * 4


@pytest.fixture
def odd_key(keyway):
    """`odd_key(**members)` serves a key with those profile members, and gives it and python-fido2's `Ctap2`."""
    with ExitStack() as devices:

        def odd_key(**members):
            (keyway.folder / "odd.json").write_text(json.dumps(members))
            key = keyway.serve(profile=keyway.folder / "odd.json")
            return key, Ctap2(devices.enter_context(key.fido2()))

        yield odd_key


def manager(ctap):
    """Sets the PIN, and opens credential management."""
    client_pin = ClientPin(ctap)
    client_pin.set_pin(PIN)
    token = client_pin.get_pin_token(PIN, ClientPin.PERMISSION.CREDENTIAL_MGMT)
    return CredentialManagement(ctap, client_pin.protocol, token)


def test_statuses_of_ones_own(odd_key):
    key, ctap = odd_key(
        touchTimeoutSeconds=1, touchTimeoutStatus="0x27", pinRequiredStatus=0x14, selectionStatus="0x30"
    )
    ClientPin(ctap).set_pin(PIN)

    assert status_of(make, ctap, options={"rk": True}) == "MISSING_PARAMETER"
    assert status_of(make, ctap, pin_uv_param=b"", pin_uv_protocol=2) == "NOT_ALLOWED"
    key.control("presence", "wait")
    assert status_of(make, ctap) == "OPERATION_DENIED"


@pytest.mark.parametrize(
    ("members", "touches"),
    [
        ({}, 0),
        ({"touchesBeforeNoCredentials": True}, 1),
        ({"base": "ctap2.0"}, 1),
        ({"base": "ctap2.0", "touchesBeforeNoCredentials": False}, 0),
    ],
)
def test_touch_before_no_credentials(odd_key, members, touches):
    key, ctap = odd_key(**members)

    assert status_of(ctap.get_assertion, RP_ID, CLIENT_DATA_HASH) == "NO_CREDENTIALS"
    assert ask(key, "status")["touches"] == touches


def test_listing_cuts_the_rp_id_and_keeps_its_hash(odd_key):
    _, ctap = odd_key(storedRpIdLength=4)
    make(ctap, options={"rk": True})

    (site,) = manager(ctap).enumerate_rps()

    assert (site[3]["id"], site[4]) == (RP_ID[:4], APPLICATION)


@pytest.mark.parametrize("still_signs", [True, False])
def test_deleted_credential_named_in_an_allow_list(odd_key, still_signs):
    _, ctap = odd_key(deletedCredentialsStillSign=still_signs)
    made = make(ctap, options={"rk": True})
    credentials = manager(ctap)

    credentials.delete_cred(descriptors(made.auth_data.credential_data.credential_id)[0])

    assert credentials.get_metadata()[1] == 0
    assert status_of(ctap.get_assertion, RP_ID, CLIENT_DATA_HASH) == "NO_CREDENTIALS"
    assert status_of(get, ctap, made) == ("SUCCESS" if still_signs else "NO_CREDENTIALS")
