"""The responses that `keyway check` calls sound, judged by python-fido2 and py_webauthn."""

import json

import webauthn
from fido2.attestation import Attestation
from fido2.server import Fido2Server, reject_cross_origin
from fido2.webauthn import PublicKeyCredentialParameters, PublicKeyCredentialRpEntity, PublicKeyCredentialUserEntity
from webauthn.helpers import base64url_to_bytes

from standins.relying_party import Site
from standins.web import Response

RP_ID, ORIGIN = "example.com", "https://example.com"
# ES256, ES384, ES512, EdDSA, Ed448, RS256, PS256 and ES256K. ML-DSA depends on the system's OpenSSL.
ALGORITHMS = [-7, -35, -36, -8, -53, -257, -37, -47]


class Judge(Site):
    """A server with no cookies, on which python-fido2 verifies everything, and py_webauthn each attestation."""

    def __init__(self):
        super().__init__(party=None)
        site = PublicKeyCredentialRpEntity(name="Example", id=RP_ID)
        self.server = Fido2Server(
            site, attestation="direct", verify_attestation=self.attested, verify_top_origin=reject_cross_origin
        )
        self.server.allowed_algorithms = [PublicKeyCredentialParameters(type="public-key", alg=n) for n in ALGORITHMS]
        self.state, self.credentials, self.formats, self.signed = None, {}, set(), set()

    def attested(self, attestation, client_data_hash):
        Attestation.for_type(attestation.fmt)().verify(attestation.att_stmt, attestation.auth_data, client_data_hash)
        self.formats.add((attestation.fmt, "x5c" in attestation.att_stmt))

    def handle(self, request):
        name = request.query.get("account", "")
        if request.path == "/begin-registration":
            options, self.state = self.server.register_begin(PublicKeyCredentialUserEntity(name=name, id=b"id"))
        elif request.path == "/begin-sign-in":
            if name not in self.credentials:
                return Response.of({}, 400)
            options, self.state = self.server.authenticate_begin([self.credentials[name]])
        elif request.path == "/finish-registration":
            credential = self.server.register_complete(self.state, request.json()).credential_data
            if credential.public_key[3] == -7:
                webauthn.verify_registration_response(
                    credential=request.json(),
                    expected_challenge=base64url_to_bytes(self.state["challenge"]),
                    expected_rp_id=RP_ID,
                    expected_origin=ORIGIN,
                )
            self.credentials[name] = credential
            return Response.of({})
        else:
            credential = self.server.authenticate_complete(self.state, [self.credentials[name]], request.json())
            self.signed.add(credential.public_key[3])
            return Response(200, name.encode())
        return Response.of(dict(options))


def test_outside_verifiers_take_every_algorithm_attestation_and_odd_form(keyway):
    cases = [
        "algorithm-each",
        "attestation-self",
        "attestation-untrusted",
        "signature-odd-form",
        "client-data-respelled",
        "client-data-extra-member",
        "id-longest",
        "synced-passkey-signs-in",
        "extension-unasked",
        "counter-large",
    ]
    with Judge() as judge:
        result = keyway(
            "check", "--json", "--origin", ORIGIN, *(f"--case={name}" for name in cases), "--", *judge.driver
        )
    assert {entry["outcome"] for entry in json.loads(result.ok().stdout)["cases"]} == {"accepted"}
    assert judge.formats == {("none", False), ("packed", False), ("packed", True), ("fido-u2f", True)}
    assert judge.signed == set(ALGORITHMS)
