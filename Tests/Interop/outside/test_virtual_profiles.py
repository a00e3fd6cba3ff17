"""Each kind of virtual key, as python-fido2 and py_webauthn see it."""

import hashlib
import json

import pytest
from cryptography import x509
from fido2.attestation import Attestation
from fido2.cose import ES256
from fido2.ctap1 import APDU, ApduError, Ctap1
from fido2.ctap2 import ClientPin, Config, Ctap2
from fido2.hid import CAPABILITY

from support.ctap import CLIENT_DATA_HASH, Browser, descriptors, get, make, status_of
from support.servers import RP_ID, PyWebAuthn

PROFILES = ["standard", "u2f", "ctap2.0", "always-uv", "fingerprint", "small", "platform"]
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
    assert [line.split()[0] for line in keyway("virtual", "profiles").ok().stdout.splitlines()][-7:] == PROFILES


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
