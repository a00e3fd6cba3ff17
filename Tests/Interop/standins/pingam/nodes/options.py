"""WebAuthn options, and the metadata in which each version of AM sends them."""

import base64
import json
import secrets
from dataclasses import dataclass, field


def signed(data: bytes) -> list[int]:
    return list(memoryview(data).cast("b"))


def compact(value) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


@dataclass(kw_only=True)
class Options:
    version: tuple
    rp_id: str | None
    timeout: int  # Milliseconds.
    user_verification: str
    credentials: list[bytes]  # To allow, or to exclude.
    extensions: dict
    challenge: bytes = field(default_factory=lambda: secrets.token_bytes(32))

    def descriptors(self) -> str:
        return ",".join(
            f'{{ "type": "public-key", "id": new Int8Array({signed(id)}).buffer }}' for id in self.credentials
        )

    def rp_fragment(self, key: str) -> str:
        return f'{key}: "{self.rp_id}",' if self.rp_id else ""

    def _common(self, action: str, rp_key: str, list_name: str) -> dict:
        data = {
            "_type": "WebAuthn",
            "challenge": base64.b64encode(self.challenge).decode(),
            "timeout": str(self.timeout),
            "relyingPartyId": self.rp_fragment(rp_key),
        }
        if self.version >= (7, 1):
            data |= {"_action": action, "_relyingPartyId": self.rp_id or ""}
            data[list_name] = [{"type": "public-key", "id": signed(id)} for id in self.credentials]
        if self.version >= (8, 0):
            data |= {"extensions": self.extensions, "supportsJsonResponse": True}
        return data


@dataclass(kw_only=True)
class RequestOptions(Options):
    conditional: bool
    recovery_button: bool

    def allow_fragment(self) -> str:
        return f"allowCredentials: [{self.descriptors()}]" if self.credentials else ""

    def metadata(self) -> dict:
        data = self._common("webauthn_authentication", "rpId", "_allowCredentials")
        data["userVerification"] = self.user_verification
        if self.version >= (7, 0):
            data["allowCredentials"] = self.allow_fragment()
        else:
            data["acceptableCredentials"] = self.descriptors()
        if self.version >= (8, 1):
            data |= {"conditional": self.conditional, "manualButtonEnabled": False}
            data |= {"mediation": "conditional"} if self.conditional else {}
            data |= {"allowRecoveryCode": "true"} if self.recovery_button else {}
        return data


@dataclass(kw_only=True)
class CreationOptions(Options):
    rp_name: str
    user_id: str
    user_name: str
    display_name: str
    algorithms: tuple
    attestation: str
    attachment: str | None
    resident_key: bool

    def parameters(self) -> str:
        return "[ " + ", ".join(f'{{ "type": "public-key", "alg": {alg} }}' for alg in self.algorithms) + " ]"

    def selection(self) -> dict:
        selection = {"userVerification": self.user_verification}
        if self.attachment:
            selection["authenticatorAttachment"] = self.attachment
        if self.version >= (8, 0):
            selection["residentKey"] = "required" if self.resident_key else "discouraged"
        if self.resident_key:
            selection["requireResidentKey"] = True
        return selection

    def metadata(self) -> dict:
        data = self._common("webauthn_registration", "id", "_excludeCredentials") | {
            "attestationPreference": self.attestation,
            "relyingPartyName": self.rp_name,
            "userName": self.user_name,
            "userId": self.user_id,
            "excludeCredentials": self.descriptors(),
            "pubKeyCredParams": self.parameters(),
            "authenticatorSelection": compact(self.selection()),
        }
        if self.version >= (7, 0):
            data["displayName"] = self.display_name
        if self.version >= (7, 1):
            data["_pubKeyCredParams"] = json.loads(self.parameters())
            data["_authenticatorSelection"] = self.selection()
        return data
