"""Other projects' relying parties accept what `register` and `assert` print."""

import cbor2
import pytest
from cryptography.hazmat.primitives.serialization import load_der_public_key
from fido2.webauthn import AuthenticatorData
from webauthn.helpers import decode_credential_public_key, decoded_public_key_to_cryptography

from support import unb64url
from support.servers import ALGORITHMS, ORIGIN, PythonFido2, PyWebAuthn, register, sign_in

PIN = "4711-pin"

# py_webauthn has no ES384.
PAIRS = [(PythonFido2, name) for name in ALGORITHMS] + [(PyWebAuthn, name) for name in ALGORITHMS if name != "ES384"]


@pytest.fixture
def key(keyway):
    keyway.env["KEYWAY_DEVICE"] = f"virtual:{keyway.create_key()}"


def authenticator_data(response):
    return AuthenticatorData(unb64url(response["response"]["authenticatorData"]))


@pytest.mark.parametrize("pin", [None, PIN], ids=["touch", "pin"])
@pytest.mark.parametrize(("library", "algorithm"), PAIRS)
def test_server_accepts_registration_and_assertions(keyway, library, algorithm, pin):
    keyway.env.update(KEYWAY_DEVICE=f"virtual:{keyway.create_key(pin=pin)}", KEYWAY_PIN=pin)
    server = library(ALGORITHMS[algorithm], verification="required" if pin else "discouraged")

    responses = [register(keyway, server), sign_in(keyway, server), sign_in(keyway, server)]

    assert responses[0]["response"]["publicKeyAlgorithm"] == ALGORITHMS[algorithm]
    data = [authenticator_data(response) for response in responses]
    assert [item.is_user_verified() for item in data] == [bool(pin)] * 3
    assert data[0].counter < data[1].counter < data[2].counter


@pytest.mark.parametrize("algorithm", ["ES256", "EdDSA", "RS256"])
def test_convenience_members_agree_with_the_attestation_object(keyway, key, algorithm):
    server = PyWebAuthn(ALGORITHMS[algorithm])
    credential = register(keyway, server)

    response = credential["response"]
    attestation = cbor2.loads(unb64url(response["attestationObject"]))
    cose_key = decode_credential_public_key(server.credential.credential_public_key)
    assert attestation["fmt"] == "packed"
    assert unb64url(response["authenticatorData"]) == attestation["authData"]
    assert load_der_public_key(unb64url(response["publicKey"])) == decoded_public_key_to_cryptography(cose_key)
    assert unb64url(credential["rawId"]) == server.credential.credential_id
    assert isinstance(response["transports"], list)
    assert credential["authenticatorAttachment"] == "cross-platform"
    assert credential["clientExtensionResults"] == {}


def test_attestation_none_drops_the_statement(keyway, key):
    server = PyWebAuthn()
    response = keyway("register", "--origin", ORIGIN, input=server.creation_options(attestation="none")).json()

    attestation = cbor2.loads(server.register(response).attestation_object)
    assert (attestation["fmt"], attestation["attStmt"]) == ("none", {})


def test_first_algorithm_that_the_key_has_is_used(keyway, key):
    options = PyWebAuthn().creation_options()
    options["pubKeyCredParams"] = [{"type": "public-key", "alg": alg} for alg in (-37, -8, -7)]

    assert keyway("register", "--origin", ORIGIN, input=options).json()["response"]["publicKeyAlgorithm"] == -8


def test_discoverable_credential_returns_the_user_handle(keyway, key):
    server = PyWebAuthn(discoverable=True)
    register(keyway, server)

    assert unb64url(sign_in(keyway, server)["response"]["userHandle"]) == server.user_id


def test_ceremonies_over_a_socket(keyway, served_key):
    server = PyWebAuthn()
    register(keyway, server)

    assert authenticator_data(sign_in(keyway, server)).is_user_present()


@pytest.mark.parametrize(
    ("typed", "origin", "rp_id"),
    [
        ("HTTPS://Example.COM:443/login?next=1", "https://example.com", "example.com"),
        ("https://login.example.com:8443/", "https://login.example.com:8443", "example.com"),
        ("http://localhost:3000", "http://localhost:3000", "localhost"),
        ("https://bücher.example", "https://xn--bcher-kva.example", "xn--bcher-kva.example"),
    ],
)
def test_origin_is_written_as_a_browser_writes_it(keyway, key, typed, origin, rp_id):
    server = PyWebAuthn(rp_id=rp_id, origin=origin)

    assert server.register(keyway("register", input=server.creation_options(), env={"KEYWAY_ORIGIN": typed}).json())
