"""Virtual and real security keys for WebAuthn tests. The `keyway` command does the work, and this carries messages."""

from ._errors import KeywayError
from ._key import Key
from ._user import User

__all__ = ["Key", "KeywayError", "User"]
