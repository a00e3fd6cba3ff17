"""What CTAP 2.2 adds to a registration, judged by python-fido2 on the same key."""

import os

import cbor2
import pytest
from fido2.webauthn import AttestationObject, AuthenticationResponse

from support import b64url, unb64url
from support.clients import (
    PIN,
    Fido2Client,
    KeywayClient,
    cost,
    creation_options,
    foreign_ids,
    new_key,
    request_options,
)
from support.faulty_key import MAKE_CREDENTIAL, FaultyKey, honest

ONE = {"first": b64url(b"one")}
TWO = {**ONE, "second": b64url(b"two")}


def prf(response):
    return response["clientExtensionResults"]["prf"]


@pytest.mark.parametrize("protocol", [1, 2])
@pytest.mark.parametrize(("inputs", "verification", "excluded"), [(ONE, "discouraged", 0), (TWO, "required", 20)])
def test_prf_results_at_registration_are_those_of_a_sign_in(keyway, protocol, inputs, verification, excluded):
    key = new_key(keyway, "ctap2.2", PIN, pinUvAuthProtocols=[protocol])
    ours, made = KeywayClient(keyway, key, PIN), {}
    options = creation_options(verification=verification, exclude=foreign_ids(excluded), prf={"eval": inputs})

    spent = cost(key, lambda: made.update(ours.create(options)))

    assert spent == {"touches": 1, "fingers": 0, "pinChecks": 1}
    assert (prf(made)["enabled"], prf(made)["results"].keys()) == (True, inputs.keys())
    later = request_options(made["id"], verification="required", prf={"eval": inputs})
    assert prf(made)["results"] == prf(Fido2Client(key, PIN).get(later))["results"] == prf(ours.get(later))["results"]


@pytest.mark.parametrize(
    ("profile", "set_pin", "given_pin"), [("standard", PIN, PIN), ("ctap2.2", None, None), ("ctap2.2", PIN, None)]
)
def test_no_prf_results_that_a_sign_in_would_not_repeat(keyway, profile, set_pin, given_pin):
    run = KeywayClient(keyway, new_key(keyway, profile, set_pin), given_pin)

    assert prf(run.create(creation_options(prf={"eval": ONE}))) == {"enabled": True}


@pytest.mark.parametrize(("profile", "sent"), [("ctap2.2", ["tpm", "packed"]), ("standard", None)])
def test_attestation_formats_go_to_a_key_that_takes_them(keyway, profile, sent):
    with FaultyKey(new_key(keyway, profile), honest) as key:
        KeywayClient(keyway, key).create(
            {**creation_options(), "attestation": "direct", "attestationFormats": ["tpm", "packed"]}
        )

    (request,) = [request for request in key.requests if request.is_ctap(MAKE_CREDENTIAL)]
    assert cbor2.loads(request.payload[1:]).get(0x0B) == sent


@pytest.mark.parametrize(("offered", "used"), [([-37], -37), ([-47], -47), ([-48, -47, -37, -8], -8)])
def test_new_algorithms_serve_but_come_last(keyway, offered, used):
    run = KeywayClient(keyway, new_key(keyway, "ctap2.2"))
    made = run.create({**creation_options(), "pubKeyCredParams": [{"type": "public-key", "alg": n} for n in offered]})
    signed = AuthenticationResponse.from_dict(run.get(request_options(made["id"]))).response

    public_key = AttestationObject(unb64url(made["response"]["attestationObject"])).auth_data.credential_data.public_key
    assert public_key[3] == used
    public_key.verify(signed.authenticator_data + signed.client_data.hash, signed.signature)


@pytest.mark.skipif(not os.environ.get("KEYWAY_TEST_ML_DSA"), reason="ML-DSA needs OpenSSL 3.5: make test-ml-dsa")
@pytest.mark.parametrize("algorithm", [-48, -49, -50])
def test_ml_dsa_on_ctap22_though_its_replies_exceed_libfido2s_limits(keyway, algorithm):
    run = KeywayClient(keyway, new_key(keyway, "ctap2.2", PIN), PIN)
    options = creation_options(resident="required", verification="required", prf={"eval": ONE})
    made = run.create(
        {**options, "attestation": "direct", "pubKeyCredParams": [{"type": "public-key", "alg": algorithm}]}
    )
    signed = run.get(request_options(verification="required", prf={"eval": ONE}))

    public_key = AttestationObject(unb64url(made["response"]["attestationObject"])).auth_data.credential_data.public_key
    response = AuthenticationResponse.from_dict(signed).response
    assert public_key[3] == algorithm
    public_key.verify(response.authenticator_data + response.client_data.hash, response.signature)
    assert prf(signed)["results"] == prf(made)["results"]
    assert [entry["id"] for entry in run("credentials", "list", "--json").json()] == [made["id"]]
    run("credentials", "delete", "--yes", "--", made["id"]).ok()
