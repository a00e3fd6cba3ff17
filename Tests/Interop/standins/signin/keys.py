"""A user's security keys at an Okta org. Okta's encodings are checked here, and the ceremonies by py_webauthn."""

import base64
import json
import os
from dataclasses import dataclass

import cbor2
import webauthn
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from webauthn.helpers import parse_attestation_object
from webauthn.helpers.exceptions import WebAuthnException

from .. import base64url
from ..okta.errors import require

RP_ID = "localhost"
_WEBDRIVER_DEFAULTS = {"isResidentCredential": False, "signCount": 0}
ASSERTION = {"clientData", "authenticatorData", "signatureData"}
ATTESTATION = {"clientData", "attestation", "transports", "clientExtensions"}


@dataclass(eq=False)
class Key:
    id: str
    public_key: bytes  # As COSE.
    rp_id: str  # Or the appid of a key that was enrolled through U2F.
    counter: int = 0


class Keys(list[Key]):
    """The enrolled keys. `org` gives the origin, and the id of the user."""

    def __init__(self, org):
        super().__init__()
        self.verification: str | None = None  # The options' userVerification. None leaves it out.
        self._org = org
        self._challenge = b""

    def add(self, rp_id: str = RP_ID, id: str | None = None) -> dict:
        """Enrolls a new key pair, and returns it as a WebDriver credential."""
        private = ec.generate_private_key(ec.SECP256R1())
        point = private.public_key().public_numbers()
        cose = cbor2.dumps({1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)})
        self.append(Key(id or base64url.encode(b"\xfb\xff" + os.urandom(62)), cose, rp_id))
        pkcs8 = base64url.encode(private.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()))
        return {"credentialId": self[-1].id, "rpId": rp_id, "privateKey": pkcs8} | _WEBDRIVER_DEFAULTS

    def expect(self, challenge: str | None = None) -> str:
        """The challenge that the next answer must sign: by default 15 new bytes, spelt with both "-" and "_"."""
        self._challenge = base64url.decode(challenge) if challenge else b"\xfb\xff" + os.urandom(13)
        return base64url.encode(self._challenge)

    def request_options(self) -> dict:
        options = {"challenge": self.expect(), "extensions": {"appid": self._org.url}}
        return options | ({"userVerification": self.verification} if self.verification else {})

    def creation_options(self) -> dict:
        user = self._org.user
        return {
            "rp": {"name": "acme"},
            "user": {"id": user.id, "name": user.username, "displayName": "Ada"},
            "pubKeyCredParams": [{"type": "public-key", "alg": -7}, {"type": "public-key", "alg": -257}],
            "challenge": self.expect(),
            "attestation": "direct",
            "authenticatorSelection": {"userVerification": self.verification or "discouraged"},
            "u2fParams": {"appid": self._org.url},
            "excludeCredentials": [{"type": "public-key", "id": key.id} for key in self],
        }

    def verify(self, answer: dict, offered: list[Key]):
        """Okta gets no credential id, so it tries each key that it offered."""
        names = {"clientDataJSON": "clientData", "authenticatorData": "authenticatorData", "signature": "signatureData"}
        response = {name: base64url.encode(_b64(answer, member)) for name, member in names.items()}
        reasons = []
        for key in offered:
            try:
                key.counter = webauthn.verify_authentication_response(
                    credential={"id": key.id, "rawId": key.id, "type": "public-key", "response": response},
                    expected_rp_id=key.rp_id,
                    credential_public_key=key.public_key,
                    credential_current_sign_count=key.counter,
                    **self._expected(),
                ).new_sign_count
                return
            except WebAuthnException as error:
                reasons.append(error)
        require(False, f"py_webauthn refused the assertion: {reasons}")

    def enroll(self, answer: dict):
        for member, kind in ("transports", list), ("clientExtensions", dict):
            text = answer[member]
            require(isinstance(text, str) and isinstance(json.loads(text), kind), f"{member} is not JSON in a string")
        names = {"clientDataJSON": "clientData", "attestationObject": "attestation"}
        response = {name: base64url.encode(_b64(answer, member)) for name, member in names.items()}
        try:
            attested = parse_attestation_object(_b64(answer, "attestation")).auth_data.attested_credential_data
            id = base64url.encode(attested.credential_id)
            made = webauthn.verify_registration_response(
                credential={"id": id, "rawId": id, "type": "public-key", "response": response},
                expected_rp_id=RP_ID,
                **self._expected(),
            )
        except WebAuthnException as error:
            require(False, f"py_webauthn refused the attestation: {error}")
        self.append(Key(id, made.credential_public_key, RP_ID, made.sign_count))

    def _expected(self) -> dict:
        return {
            "expected_challenge": self._challenge,
            "expected_origin": self._org.url,
            "require_user_verification": self.verification == "required",
        }


def _b64(answer: dict, member: str) -> bytes:
    data = base64.b64decode(answer[member] + "==")
    require(base64.b64encode(data).decode() == answer[member], f"{member} is not standard base64 with padding")
    return data
