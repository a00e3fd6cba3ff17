"""Relying parties made of two other projects' libraries. Each makes options, and raises if it refuses the answer."""

import json
import os

import webauthn
from fido2.attestation import Attestation
from fido2.server import Fido2Server, reject_cross_origin
from fido2.webauthn import PublicKeyCredentialParameters
from webauthn.helpers import structs
from webauthn.helpers.cose import COSEAlgorithmIdentifier

from support import b64url

RP_ID = "example.com"
ORIGIN = "https://example.com"
ALGORITHMS = {"ES256": -7, "ES384": -35, "EdDSA": -8, "RS256": -257}


class PyWebAuthn:
    """py_webauthn, for one user with one credential."""

    def __init__(self, algorithm=-7, verification="discouraged", discoverable=False, rp_id=RP_ID, origin=ORIGIN):
        self.algorithms = [COSEAlgorithmIdentifier(algorithm)]
        self.verification = structs.UserVerificationRequirement(verification)
        self.discoverable = discoverable
        self.rp_id = rp_id
        self.origin = origin
        self.user_id = os.urandom(16)
        self.credential = None

    def creation_options(self, user="alice", attestation="direct"):
        options = webauthn.generate_registration_options(
            rp_id=self.rp_id,
            rp_name="Example",
            user_id=self.user_id,
            user_name=user,
            timeout=300_000,
            attestation=structs.AttestationConveyancePreference(attestation),
            supported_pub_key_algs=self.algorithms,
            exclude_credentials=self._descriptors(),
            authenticator_selection=structs.AuthenticatorSelectionCriteria(
                resident_key=structs.ResidentKeyRequirement("required" if self.discoverable else "discouraged"),
                user_verification=self.verification,
            ),
        )
        return self._remember(options)

    def register(self, response):
        self.credential = webauthn.verify_registration_response(
            credential=response, supported_pub_key_algs=self.algorithms, **self._expectations()
        )
        self.counter = self.credential.sign_count
        return self.credential

    def request_options(self):
        options = webauthn.generate_authentication_options(
            rp_id=self.rp_id,
            timeout=300_000,
            allow_credentials=[] if self.discoverable else self._descriptors(),
            user_verification=self.verification,
        )
        return self._remember(options)

    def authenticate(self, response):
        assert response["id"] == b64url(self.credential.credential_id)
        result = webauthn.verify_authentication_response(
            credential=response,
            credential_public_key=self.credential.credential_public_key,
            credential_current_sign_count=self.counter,
            **self._expectations(),
        )
        self.counter = result.new_sign_count
        return result

    def _descriptors(self):
        return [structs.PublicKeyCredentialDescriptor(self.credential.credential_id)] if self.credential else []

    def _remember(self, options):
        self.challenge = options.challenge
        return json.loads(webauthn.options_to_json(options))

    def _expectations(self):
        return {
            "expected_challenge": self.challenge,
            "expected_rp_id": self.rp_id,
            "expected_origin": self.origin,
            "require_user_verification": self.verification == "required",
        }


class PythonFido2:
    """python-fido2's server, for one user with one credential."""

    def __init__(self, algorithm=-7, verification="discouraged"):
        self.verification = verification
        self.server = Fido2Server(
            {"id": RP_ID, "name": "Example"},
            attestation="direct",
            verify_attestation=_verify_attestation,
            verify_top_origin=reject_cross_origin,
        )
        self.server.allowed_algorithms = [PublicKeyCredentialParameters(type="public-key", alg=algorithm)]

    def creation_options(self):
        user = {"id": os.urandom(16), "name": "alice"}
        options, self.state = self.server.register_begin(user, user_verification=self.verification)
        return dict(options)

    def register(self, response):
        self.credential = self.server.register_complete(self.state, response).credential_data
        return self.credential

    def request_options(self):
        options, self.state = self.server.authenticate_begin([self.credential], user_verification=self.verification)
        return dict(options)

    def authenticate(self, response):
        return self.server.authenticate_complete(self.state, [self.credential], response)


def _verify_attestation(attestation, client_data_hash):
    Attestation.for_type(attestation.fmt)().verify(attestation.att_stmt, attestation.auth_data, client_data_hash)


def register(run, server, *arguments, **options):
    """Registers through `run`, which runs keyway, and returns the response that `server` accepted."""
    response = run("register", "--origin", ORIGIN, *arguments, input=server.creation_options(), **options).json()
    server.register(response)
    return response


def sign_in(run, server, *arguments, **options):
    """Asserts through `run`, which runs keyway, and returns the response that `server` accepted."""
    response = run("assert", "--origin", ORIGIN, *arguments, input=server.request_options(), **options).json()
    server.authenticate(response)
    return response
