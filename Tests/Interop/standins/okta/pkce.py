"""Proof Key for Code Exchange (RFC 7636), as a token endpoint checks it."""

import hashlib
import re

from .. import base64url
from .errors import require


def check_verifier(verifier: str, challenge: str):
    require(re.fullmatch(r"[A-Za-z0-9._~-]{43,128}", verifier), "malformed code_verifier", "invalid_request")
    digest = base64url.encode(hashlib.sha256(verifier.encode()).digest())
    require(digest == challenge, "code_verifier does not match the challenge", "invalid_grant")
