"""The relying party's policy, its planted fault, and the two ways in which it turns a request down."""

from dataclasses import dataclass

from .faults import FAULTS

REGISTRATION, SIGN_IN = "registration", "sign-in"


class Refused(Exception):
    """Status 400."""


class Crashed(Exception):
    """Status 500. Only a planted fault raises it."""


def require(condition, why):
    if not condition:
        raise Refused(why)


@dataclass(frozen=True)
class Settings:
    origins: tuple[str, ...] = ("https://login.example.com",)
    rp_id: str = "login.example.com"
    top_origins: tuple[str, ...] = ()  # The sites that may frame it.
    algorithms: tuple[int, ...] = (-7, -8, -257)
    user_verification: str = "preferred"
    resident_key: str = "preferred"
    attestation: str = "none"
    named: bool = True  # Whether it has a sign-in that names the account.
    usernameless: bool = True
    most_credentials: int = 100
    checks_counter: bool = True
    same_backup_eligibility: bool = False
    takes_synced_passkeys: bool = True
    takes_unasked_extensions: bool = True
    fault: str | None = None
    fault_only_in: str | None = None  # The one route that has it: "registration", "named" or "usernameless".

    @property
    def origin(self):
        return self.origins[0]

    def has(self, *faults):
        """Whether one of these is planted."""
        assert FAULTS.keys() >= set(faults), faults
        return self.fault in faults
