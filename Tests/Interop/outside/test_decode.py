"""`keyway decode` agrees with python-fido2 and with published values, and refuses garbage."""

import base64
import hashlib
import json

import pytest
from cryptography import x509
from fido2.webauthn import AttestationObject, AuthenticatorData

from support import b64url, public_data, unb64url
from support.clients import PIN, KeywayClient, creation_options, new_key, request_options
from support.servers import ORIGIN


def decode(keyway, value):
    return keyway("decode", "--json", input=value).json()


def check_authenticator_data(decoded, data: AuthenticatorData):
    assert decoded["rpIdHash"] == data.rp_id_hash.hex()
    assert decoded["signCount"] == data.counter
    assert decoded["flags"] == {
        "userPresent": data.is_user_present(),
        "userVerified": data.is_user_verified(),
        "backupEligible": data.is_backup_eligible(),
        "backedUp": data.is_backed_up(),
        "value": data.flags,
    }
    assert set(decoded.get("extensions", {})) == set(data.extensions or {})
    if credential := data.credential_data:
        assert decoded["aaguid"] == str(credential.aaguid)
        assert unb64url(decoded["credentialId"]) == credential.credential_id
        assert decoded["algorithm"] == credential.public_key[3]
        assert bytes(credential).endswith(unb64url(decoded["publicKey"]))


def check_attestation_object(decoded, encoded):
    parsed = AttestationObject(encoded)
    check_authenticator_data(decoded["authenticatorData"], parsed.auth_data)
    assert decoded["attestation"]["format"] == parsed.fmt
    shown = decoded["attestation"]["certificates"]
    if parsed.fmt == "android-safetynet":
        assert "attest.android.com" in shown[0]["subject"]
    else:
        assert [unb64url(each["der"]) for each in shown] == parsed.att_stmt.get("x5c", [])


@pytest.fixture
def made(keyway):
    """A registration with a certificate, and an assertion with a prf result."""
    client = KeywayClient(keyway, new_key(keyway, pin=PIN), PIN)
    options = creation_options(prf={}, credentialProtectionPolicy="userVerificationRequired", verification="required")
    registration = client.create(options | {"attestation": "direct"})
    request = request_options(registration["id"], verification="required", prf={"eval": {"first": "AQ"}})
    return registration, client.get(request)


def test_registration(keyway, made):
    encoded = unb64url(made[0]["response"]["attestationObject"])
    certificate = x509.load_der_x509_certificate(AttestationObject(encoded).att_stmt["x5c"][0])

    decoded, text = decode(keyway, made[0]), keyway("decode", input=made[0]).ok().stdout

    assert (decoded["kind"], decoded["id"], decoded["clientData"]["origin"]) == ("registration", made[0]["id"], ORIGIN)
    check_attestation_object(decoded, encoded)
    assert decoded["authenticatorData"]["rpId"] == "example.com"
    shown = decoded["attestation"]["certificates"][0]
    assert shown["subject"] == certificate.subject.rfc4514_string()
    assert shown["notAfter"] == certificate.not_valid_after_utc.strftime("%Y-%m-%dT%H:%M:%SZ")
    for words in ("virtual key", "user verified", "ES256", "credProtect: 3", shown["issuer"]):
        assert words in text


def test_assertion_keeps_its_prf_result_secret(keyway, made):
    secret = made[1]["clientExtensionResults"]["prf"]["results"]["first"]

    decoded = decode(keyway, {"credential": made[1]})

    assert decoded["kind"] == "assertion"
    data = AuthenticatorData(unb64url(made[1]["response"]["authenticatorData"]))
    check_authenticator_data(decoded["authenticatorData"], data)
    assert secret not in json.dumps(decoded) + keyway("decode", input=made[1]).ok().stdout


@pytest.mark.parametrize(
    "spell",
    [b64url, lambda raw: json.dumps(b64url(raw)), lambda raw: "\ufeff" + base64.encodebytes(raw).decode() + "\r\n"],
    ids=["base64url", "quoted", "wrapped"],
)
def test_single_values(keyway, made, spell):
    members = {"clientDataJSON": "clientData", "authenticatorData": None, "attestationObject": None}
    for member, kind in members.items():
        assert decode(keyway, spell(unb64url(made[0]["response"][member])))["kind"] == (kind or member)


def test_options_are_shown_as_they_are_read_and_are_not_checked(keyway):
    options = creation_options(resident="Required", uvm=True) | {"challenge": []}

    decoded = decode(keyway, {"data": options})

    assert (decoded["kind"], decoded["path"], decoded["challenge"]) == ("creationOptions", "data", "")
    assert decoded["authenticatorSelection"]["residentKey"] == "discouraged"
    assert decoded["ignored"] == ["data.extensions.uvm"] and len(decoded["warnings"]) == 1
    assert decode(keyway, request_options())["kind"] == "requestOptions"


def test_a_response_that_a_server_would_refuse_is_still_shown(keyway):
    data = hashlib.sha256(b"other.example").digest() + b"\x80\x00\x00\x00\x07" + b"\xff"
    client_data = json.dumps({"origin": ORIGIN, "kind": "\x1b[2J"}).encode()
    response = {"response": {"clientDataJSON": b64url(client_data), "authenticatorData": b64url(data)}}

    text = keyway("decode", input=response).ok().stdout

    assert "not that of the origin's host" in text and "do not fit the flags" in text and "\x1b" not in text
    assert decode(keyway, response)["authenticatorData"]["signCount"] == 7


@pytest.mark.parametrize(
    ("garbage", "words"),
    [
        ("", "is empty"),
        (b"\xff\x00\x01", "neither JSON"),
        (b64url(bytes(range(100))), "neither JSON"),
        (b64url(b"\x22" * 37), "neither JSON"),
        ('"AAAA"', "neither JSON"),
        ('{"error":"no"}', '{"error":"no"}'),
        ('{"id":1}', "options or response"),
        ('{"response":', "not JSON"),
        ('{"response":{"clientDataJSON":"e30","attestationObject":"AAAA"}}', "response.attestationObject"),
        ('{"response":{"clientDataJSON":"e30","authenticatorData":"AAAA"}}', "37 bytes"),
        ('{"response":{"clientDataJSON":"AAAA"}}', "response.clientDataJSON"),
    ],
)
def test_garbage_is_refused(keyway, garbage, words):
    keyway("decode", input=garbage).fails(2, words)


def test_a_response_without_its_credential(keyway):
    made = keyway("register", "--rp", "example.com", "--user", "alice", "--device", "virtual").json()

    decoded = decode(keyway, made["response"])

    assert decoded["kind"] == "registration"
    check_attestation_object(decoded, unb64url(made["response"]["attestationObject"]))


def test_every_real_response(keyway):
    files = [file for kind in ("registrations", "assertions") for file in public_data().glob(f"*/{kind}/*.json")]
    assert len(files) > 40
    for file in files:
        decoded, response = keyway("decode", "--json", file).json(), json.loads(file.read_text())["response"]
        assert decoded["kind"] + "s" == file.parent.name
        assert decoded["clientData"] == json.loads(unb64url(response["clientDataJSON"]))
        assert decoded["clientData"]["origin"] in keyway("decode", file).ok().stdout
        if "malformed" in file.name:
            continue
        if "attestationObject" in response:
            check_attestation_object(decoded, unb64url(response["attestationObject"]))
        else:
            data = AuthenticatorData(unb64url(response["authenticatorData"]))
            check_authenticator_data(decoded["authenticatorData"], data)


def test_w3c_vectors(keyway):
    vectors = json.loads(public_data("w3c-vectors/vectors.json").read_text())["vectors"]
    assert len(vectors) == 15
    for vector in vectors:
        encoded = bytes.fromhex(vector["registration"]["attestationObject"])
        check_attestation_object(decode(keyway, b64url(encoded)), encoded)
        data = bytes.fromhex(vector["authentication"]["authenticatorData"])
        check_authenticator_data(decode(keyway, b64url(data)), AuthenticatorData(data))


def test_one_long_value_does_not_widen_every_row(keyway):
    """Padding each row to this challenge would take more than the processor time that is allowed."""
    options = request_options(*[b64url(index.to_bytes(2)) for index in range(1000)]) | {"challenge": "A" * 900_000}

    assert len(keyway("decode", input=options, prefix=["prlimit", "--cpu=10"]).ok().stdout.splitlines()) > 1000
