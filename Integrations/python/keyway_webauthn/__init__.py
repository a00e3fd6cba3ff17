"""Virtual and real security keys for WebAuthn tests. The `keyway` command does the work, and this carries messages."""

from ._check import Driver, Report, check
from ._errors import KeywayError
from ._key import Key
from ._passkey import Passkey
from ._user import User

__all__ = ["Driver", "Key", "KeywayError", "Passkey", "Report", "User", "check"]
