"""The endpoint that takes a challenge's answer."""

import time

from ..web import Request, Response
from .challenges import TYPE
from .checks import JSON, check_accept, check_active, json_body, member
from .errors import require
from .jose import ClientJWT
from .records import Answer, Challenge

_CONSENTS_BY_KEY_TYPE = {
    "userVerification": ("APPROVED_USER_VERIFICATION", "DENIED_CONSENT_PROMPT"),
    "proofOfPossession": (
        "NONE",
        "APPROVED_CONSENT_PROMPT",
        "DENIED_CONSENT_PROMPT",
        "CANCELLED_USER_VERIFICATION",
        "UV_TEMPORARILY_UNAVAILABLE",
        "UV_PERMANENTLY_UNAVAILABLE",
        "USER_ABANDONED",
    ),
}


def verify(org, request: Request, transaction_id: str) -> Response:
    challenge = next((each for each in org.challenges if each.id == transaction_id), None)
    require(challenge, "no such challenge")
    challenge.attempts.append(request)
    check_accept(request, JSON)
    require("authorization" not in request.headers, "an answer carries no Authorization header")
    require(challenge.answer is None, "the challenge is already answered")
    require(challenge.listed and time.time() <= challenge.claims["exp"], "the challenge has expired")
    check_active(challenge.enrollment.user, challenge.enrollment.device, challenge.enrollment)
    body = json_body(org, request, "PushNotificationVerification")
    require(body.get("method") == "push", "method is not push")
    jwt = ClientJWT(member(body, "challengeResponse", str), "E0000001")
    org.schema.check("PushNotificationChallengeResponseJwtHeader", jwt.header)
    org.schema.check("PushNotificationChallengeResponseJwt", jwt.claims)
    _check_signature_and_ids(org, challenge, jwt)
    _check_signals(challenge, jwt)
    challenge.answer, challenge.listed = _read_answer(jwt.claims), False
    return Response(204 if challenge.answer.consent == "DENIED_CONSENT_PROMPT" else 200)


def _check_signature_and_ids(org, challenge: Challenge, jwt: ClientJWT):
    enrollment, asked = challenge.enrollment, challenge.claims
    keys = {"proofOfPossession": enrollment.possession_key, "userVerification": enrollment.verification_key}
    key = keys.get(member(jwt.claims, "keyType", str))
    require(key, f"the enrollment has no key of type {jwt.claims['keyType']}")
    ids = {"iss": enrollment.id, "sub": enrollment.user.id, "methodEnrollmentId": enrollment.method_id}
    jwt.verify(org, key, TYPE, **ids, aud=asked["iss"], tx=challenge.id, nonce=asked["nonce"])
    kind = "CIBA" if asked["challengeContext"].get("transactionType") == "CIBA" else "LOGIN"
    jwt.expect(member(jwt.claims, "challengeResponseContext", dict), transactionType=kind)


def _check_signals(challenge: Challenge, jwt: ClientJWT):
    device, signals = challenge.enrollment.device, member(jwt.claims, "deviceSignals", dict)
    jwt.expect(signals, id=device.id, clientInstanceId=device.client_instance_id)
    if "platform" in signals:
        jwt.expect(signals, platform=device.signals["platform"])
    for name in ("integrations", "signalProviders"):
        served = [each.get("name") for each in member(jwt.claims, name, list) if isinstance(each, dict)]
        require(all(each["name"] in served for each in challenge.claims.get(name, [])), f"some {name} got no reply")


def _read_answer(claims: dict) -> Answer:
    key_type, amr = claims["keyType"], member(claims, "amr", list)
    consent = claims["challengeResponseContext"].get("userConsent")
    require(consent in _CONSENTS_BY_KEY_TYPE[key_type], f"userConsent {consent} does not go with the {key_type} key")
    allowed = [["fpt"], ["face"], ["pin"], ["none"]] if key_type == "userVerification" else [[]]
    require(amr in allowed, f"amr {amr} does not go with the {key_type} key")
    return Answer(consent, key_type, amr, claims)
