"""Checking the keys that clients enroll and the JWTs that they sign, with jwcrypto."""

import json
import time
from dataclasses import dataclass

from jwcrypto.common import JWException
from jwcrypto.jwk import JWK
from jwcrypto.jws import JWS

from .. import base64url
from .checks import member
from .errors import require

_ALGORITHMS = {"EC": "ES256", "RSA": "RS256"}
_CLOCK_ALLOWANCE = 30


def checked_key(org, holder: dict, name: str) -> dict:
    key = member(holder, name, dict)
    require(member(key, "kid", str), f"{name} has an empty kid")
    require(member(key, "kty", str) in _ALGORITHMS, f"{name} is neither an EC nor an RSA key")
    require(not key.keys() & {"d", "alg", "use"}, f"{name} has d, alg or use")
    protections = ["HARDWARE"] if org.key_protection == "HARDWARE" else ["HARDWARE", "SOFTWARE"]
    require(key.get("okta:kpr") in protections, f"okta:kpr of {name} is not among {protections}")
    try:
        JWK(**key).get_op_key("verify")
        if key["kty"] == "EC":
            sizes = [len(base64url.decode(key[coordinate])) for coordinate in "xy"]
            require((key["crv"], sizes) == ("P-256", [32, 32]), f"{name} is not P-256 with 32 bytes in x and in y")
    except (JWException, ValueError, TypeError) as problem:
        require(False, f"{name} is not a usable key: {problem}")
    return key


@dataclass
class ClientJWT:
    """A JWT that is parsed but not yet trusted. Each failed check is refused with `code`."""

    text: str
    code: str

    def __post_init__(self):
        try:
            header, claims, _ = map(base64url.decode, self.text.split("."))
            self.header, self.claims = dict(json.loads(header)), dict(json.loads(claims))
        except (ValueError, TypeError) as problem:
            require(False, f"not a compact JWT: {problem}", self.code)

    def verify(self, org, key: dict, typ: str, **claims):
        self.expect(self.header, typ=typ, kid=key["kid"], alg=_ALGORITHMS[key["kty"]])
        try:
            JWS().deserialize(self.text, JWK(**key))
        except JWException:
            require(False, f"the signature is not that of key {key['kid']}", self.code)
        self.expect(self.claims, **claims)
        times = issued, not_before, expires = [self.claims.get(name) for name in ("iat", "nbf", "exp")]
        require(all(type(each) is int for each in times), "iat, nbf and exp must be integers", self.code)
        is_current = max(issued, not_before) - _CLOCK_ALLOWANCE <= time.time() <= expires
        require(is_current, "the JWT has expired, or is not valid yet", self.code)
        jti = self.claims.get("jti")
        require(isinstance(jti, str) and jti not in org.used_jtis, "jti is missing, or was used before", self.code)
        org.used_jtis.add(jti)

    def expect(self, members: dict, **expected):
        for name, value in expected.items():
            require(members.get(name) == value, f"{name} is {members.get(name)!r}, not {value!r}", self.code)
