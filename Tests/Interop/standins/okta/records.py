"""What the org stores. A `status` is "ACTIVE", "SUSPENDED" or "DELETED", and a test may change it."""

import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ..web import Request

MANAGE = "okta.myAccount.appAuthenticator.manage"
MAINTENANCE_MANAGE = "okta.myAccount.appAuthenticator.maintenance.manage"
MAINTENANCE_READ = "okta.myAccount.appAuthenticator.maintenance.read"

AUTHENTICATORS = "/idp/myaccount/app-authenticators"


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(9)


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


@dataclass(eq=False)
class User:
    username: str
    id: str = field(default_factory=lambda: new_id("00u"))
    status: str = "ACTIVE"
    enrollment: "Enrollment | None" = field(default=None, repr=False)  # The latest.


@dataclass(eq=False)
class Device:
    key: dict  # The client instance key.
    signals: dict  # The `device` member of the latest enrollment request.
    id: str = field(default_factory=lambda: new_id("guo"))
    client_instance_id: str = field(default_factory=lambda: new_id("cli"))
    status: str = "ACTIVE"


@dataclass(eq=False)
class Enrollment:
    user: User
    device: Device
    possession_key: dict
    verification_key: dict | None
    push_token: str
    transaction_types: list[str]
    id: str = field(default_factory=lambda: new_id("pfd"))
    method_id: str = field(default_factory=lambda: new_id("opf"))
    created: str = field(default_factory=timestamp)
    status: str = "ACTIVE"


@dataclass
class Token:
    user: User
    scopes: set[str]
    expires: float


@dataclass
class Answer:
    consent: str
    key_type: str
    amr: list[str]
    claims: dict


@dataclass(eq=False)
class Challenge:
    enrollment: Enrollment
    claims: dict
    jwt: str = field(repr=False)
    payload_version: str = "IDXv1"
    listed: bool = True  # Until it is answered, or a test withdraws it.
    answer: Answer | None = None
    attempts: list[Request] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.claims["transactionId"]

    @property
    def app(self) -> str:
        return self.claims["appInstanceName"]

    @property
    def payload(self) -> dict:
        return {"payloadVersion": self.payload_version, "challenge": self.jwt}
