"""Users and their devices, as AM stores them."""

import time
from dataclasses import dataclass, field


def _milliseconds() -> int:
    return int(time.time() * 1000)


@dataclass(kw_only=True)
class Device:
    uuid: str
    name: str
    created: int = field(default_factory=_milliseconds)

    def record(self) -> dict:
        return {
            "_id": self.uuid,
            "_rev": str(sum(self.name.encode())),
            "uuid": self.uuid,
            "deviceName": self.name,
            "createdDate": self.created,
            "lastAccessDate": self.created,
        }


@dataclass(kw_only=True)
class WebAuthnDevice(Device):
    credential_id: str  # As the client sent it.
    public_key: bytes  # COSE.
    sign_count: int = 0
    recovery_codes: list[str] = field(default_factory=list)

    def record(self) -> dict:
        return super().record() | {"credentialId": self.credential_id}


@dataclass(kw_only=True)
class BoundDevice(Device):
    device_id: str
    key: dict  # The JWK.

    def record(self) -> dict:
        return super().record() | {"deviceId": self.device_id, "key": self.key}


@dataclass
class User:
    name: str  # What the user types.
    password: str
    id: str  # What AM calls the user: the name, or a UUID in the cloud product.
    universal_id: str
    display_name: str
    active: bool = True
    webauthn_devices: list[WebAuthnDevice] = field(default_factory=list)
    bound_devices: list[BoundDevice] = field(default_factory=list)
