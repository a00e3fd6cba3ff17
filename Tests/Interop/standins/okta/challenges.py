"""Making challenges, good and bad."""

import json
import secrets
import time

from jwcrypto.jwk import JWK
from jwcrypto.jws import JWS

from .. import base64url
from .records import AUTHENTICATORS, Challenge, Enrollment, new_id, timestamp

TYPE = "okta-pushbind+jwt"


def new_signing_key() -> JWK:
    return JWK.generate(kty="RSA", size=2048, kid=secrets.token_urlsafe(32), alg="RS256", use="sig")


def make(org, enrollment: Enrollment, context: dict, overrides: dict) -> Challenge:
    now, id = int(time.time()), new_id("ft")
    usual_context = {"clientOS": "MAC_OS_X", "clientLocation": "Oslo, Norway", "transactionTime": timestamp()}
    claims = {
        "iss": org.link_origin,
        "aud": org.client_id,
        "iat": now,
        "exp": now + 300,
        "jti": id,
        "transactionId": id,
        "nonce": secrets.token_urlsafe(15),
        "orgId": org.id,
        "userId": enrollment.user.id,
        "method": "push",
        "ver": 0,
        "authenticatorEnrollmentId": enrollment.id,
        "methodEnrollmentId": enrollment.method_id,
        "userMediation": "REQUIRED",
        "verificationUri": f"{org.link_origin}{AUTHENTICATORS}/challenge/{id}/verify",
        "signals": ["platform", "osVersion", "displayName", "secureHardwarePresent", "screenLockType", "imei"],
        "challengeContext": _merged(usual_context | {"transactionType": "LOGIN"}, context),
    }
    challenge = Challenge(enrollment, _merged(claims, overrides), jwt="")
    _sign(org, challenge)
    return challenge


def _merged(members: dict, changes: dict) -> dict:
    return {name: value for name, value in (members | changes).items() if value is not ...}


def _sign(org, challenge: Challenge, key: JWK | None = None, **header):
    key = key or org.signing_keys(challenge.claims.get("authorizationServerId"))[-1]
    token = JWS(json.dumps(challenge.claims))
    token.add_signature(key, protected={"typ": TYPE, "alg": "RS256", "kid": key["kid"]} | header)
    challenge.jwt = token.serialize(compact=True)


def _with_claims(changes):
    """Properly signed, over claims that `changes(org, claims)` has altered."""

    def spoil(org, challenge):
        challenge.claims |= changes(org, challenge.claims)
        _sign(org, challenge)

    return spoil


def _shifted(seconds: int):
    return _with_claims(lambda org, claims: {name: claims[name] + seconds for name in ("iat", "exp")})


def _other(name: str):
    return _with_claims(lambda org, claims: {name: new_id(claims[name][:3])})


def _moved(name: str, origin):
    return _with_claims(lambda org, claims: {name: claims[name].replace(org.link_origin, origin(org))})


def _unsigned(org, challenge):
    header = {"typ": TYPE, "alg": "none", "kid": org.signing_keys()[-1]["kid"]}
    challenge.jwt = "".join(base64url.encode(json.dumps(part).encode()) + "." for part in (header, challenge.claims))


def _badly_signed(org, challenge):
    signed, _, signature = challenge.jwt.rpartition(".")
    challenge.jwt = f"{signed}.{base64url.encode(base64url.decode(signature)[::-1])}"


def _path_in_server_id(org, challenge):
    """Signed by the key that a client would find if it followed the path."""
    challenge.claims["authorizationServerId"] = "../oauth2/default"
    _sign(org, challenge, org.signing_keys("default")[-1])


def _symmetric(org, challenge):
    key = org.signing_keys()[-1]
    _sign(org, challenge, JWK(kty="oct", k=base64url.encode(key.export_to_pem()), kid=key["kid"]), alg="HS256")


# How each kind spoils a good challenge. The times are well beyond the SDKs' 300 s of allowed clock skew.
BAD_CHALLENGES = {
    "expired": _shifted(-3600),
    "from-the-future": _shifted(3600),
    "badly-signed": _badly_signed,
    "unsigned": _unsigned,
    "symmetric-signature": _symmetric,
    "unknown-key": lambda org, challenge: _sign(org, challenge, new_signing_key()),
    "wrong-type": lambda org, challenge: _sign(org, challenge, typ="JWT"),
    "other-enrollment": _other("authenticatorEnrollmentId"),
    "other-method": _other("methodEnrollmentId"),
    "other-user": _other("userId"),
    "other-org": _other("orgId"),
    "other-audience": _other("aud"),
    "foreign-issuer": _moved("iss", lambda org: org.elsewhere.url),
    "foreign-verification-uri": _moved("verificationUri", lambda org: org.elsewhere.url),
    "org-as-userinfo": _moved("verificationUri", lambda org: f"{org.url}@localhost:{org.elsewhere.port}"),
    "path-in-server-id": _path_in_server_id,
    "not-a-jwt": lambda org, challenge: setattr(challenge, "jwt", "not a JWT"),
    "other-payload-version": lambda org, challenge: setattr(challenge, "payload_version", "IDXv2"),
}
