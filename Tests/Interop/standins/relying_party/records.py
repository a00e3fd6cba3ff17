"""What the relying party stores."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Account:
    name: str
    handle: bytes
    credentials: dict[bytes, "Credential"] = field(default_factory=dict)


@dataclass(eq=False)
class Credential:
    account: Account
    algorithm: int
    key: object
    counter: int
    backup_eligible: bool


@dataclass(frozen=True)
class Ceremony:
    """One that has begun. A sign-in that names nobody has no `name`; one that names a stranger has no `account`."""

    challenge: bytes | None
    name: str | None = None
    account: Account | None = None
    allowed: tuple[bytes, ...] = ()
    deadline: float = float("inf")


@dataclass
class Session:
    made: list[Account] = field(default_factory=list)  # The accounts to which this visitor may add credentials.
    signed_in: Account | None = None
    pending: dict[str, Ceremony] = field(default_factory=dict)


@dataclass
class Database:
    accounts: dict[str, Account] = field(default_factory=dict)
    handles: dict[bytes, Account] = field(default_factory=dict)
    credentials: dict[bytes, Credential] = field(default_factory=dict)
