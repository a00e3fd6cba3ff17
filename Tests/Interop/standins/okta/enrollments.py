"""Enroll, update, delete and pull."""

from ..web import Request, Response
from .checks import JSON, MERGE_PATCH, bearer, check_accept, check_active, json_body, member
from .errors import require
from .jose import ClientJWT, checked_key
from .records import AUTHENTICATORS, MAINTENANCE_MANAGE, MAINTENANCE_READ, Device, Enrollment, Token, timestamp

_DEVICE_TEXTS = ("osVersion", "clientInstanceBundleId", "clientInstanceVersion", "clientInstanceDeviceSdkVersion")
_LONGEST = {"displayName": 255, "manufacturer": 127, "model": 127, "osVersion": 127}


def enroll(org, request: Request) -> Response:
    check_accept(request, JSON)
    user = bearer(org, request).user
    check_active(user)
    body = json_body(org, request, "AppAuthenticatorEnrollmentRequest")
    require(body.get("authenticatorId") == org.authenticator_id, "unknown authenticatorId", "E0000007")
    signals, push = member(body, "device", dict), member(member(body, "methods", dict), "push", dict)
    _check_signals(signals, push)
    keys = member(push, "keys", dict)
    require(keys.keys() <= {"proofOfPossession", "userVerification"}, f"unknown members among keys: {list(keys)}")
    enrollment = Enrollment(
        user,
        device=_known_device(org, request, signals) if "id" in signals else _new_device(org, signals),
        possession_key=checked_key(org, keys, "proofOfPossession"),
        verification_key=_verification_key(org, keys),
        push_token=member(push, "pushToken", str),
        transaction_types=_transaction_types(push) if "capabilities" in push else ["LOGIN"],
    )
    every_key = [enrollment.device.key, enrollment.possession_key, enrollment.verification_key]
    kids = [key["kid"] for key in every_key if key]
    require(len(set(kids)) == len(kids), "two keys have the same kid")
    _store(org, enrollment, signals)
    return _describe(org, enrollment)


def update(org, request: Request, enrollment_id: str) -> Response:
    check_accept(request, MERGE_PATCH, JSON)
    enrollment = _owned(org, bearer(org, request, MAINTENANCE_MANAGE), enrollment_id)
    body = json_body(org, request, "UpdateAppAuthenticatorEnrollmentRequest", MERGE_PATCH)
    push = member(member(body, "methods", dict), "push", dict)
    only_push = body == {"methods": {"push": push}} and push.keys() <= {"pushToken", "keys", "capabilities"}
    require(only_push, "only pushToken, keys and capabilities can be changed")
    changes = {}
    if "pushToken" in push:
        changes["push_token"] = member(push, "pushToken", str)
    if "capabilities" in push:
        changes["transaction_types"] = _transaction_types(push)
    if "keys" in push:
        bearer(org, request)
        require(list(member(push, "keys", dict)) == ["userVerification"], "keys must hold userVerification alone")
        changes["verification_key"] = _verification_key(org, push["keys"])
    vars(enrollment).update(changes)
    return _describe(org, enrollment)


def delete(org, request: Request, enrollment_id: str) -> Response:
    check_accept(request, JSON)
    _owned(org, bearer(org, request), enrollment_id).status = "DELETED"
    return Response(204)


def pull(org, request: Request, enrollment_id: str) -> Response:
    check_accept(request, JSON)
    enrollment = _owned(org, bearer(org, request, MAINTENANCE_READ, MAINTENANCE_MANAGE), enrollment_id)
    return Response.of([each.payload for each in org.challenges if each.enrollment is enrollment and each.listed])


def _owned(org, token: Token, enrollment_id: str) -> Enrollment:
    enrollment = next((each for each in org.enrollments if each.id == enrollment_id), None)
    require(enrollment and enrollment.user is token.user, "the token's user has no such enrollment", "E0000007")
    check_active(enrollment.user, enrollment.device, enrollment)
    return enrollment


def _check_signals(signals: dict, push: dict):
    for name in ("displayName", *_DEVICE_TEXTS):
        require(member(signals, name, str), f"{name} is empty")
    for name, longest in _LONGEST.items():
        require(len(str(signals.get(name))) <= longest, f"{name} is longer than {longest}")
    require(signals.get("platform") in ("IOS", "ANDROID"), "platform is neither IOS nor ANDROID")
    if signals["platform"] == "IOS":
        require(member(push, "apsEnvironment", str).lower() in ("production", "development"), "bad apsEnvironment")


def _new_device(org, signals: dict) -> Device:
    key = checked_key(org, signals, "clientInstanceKey")
    require(all(device.key != key for device in org.devices), "a new device needs a new clientInstanceKey")
    return Device(key, signals)


def _known_device(org, request: Request, signals: dict) -> Device:
    require("clientInstanceKey" not in signals, "a known device sends no clientInstanceKey")
    device = next((each for each in org.devices if each.id == signals["id"]), None)
    require(device, "no device has this id", "E0000153")
    check_active(device)
    proof = ClientJWT(
        member(member(signals, "deviceAttestation", dict), "clientInstanceKeyAttestation", str), "E0000011"
    )
    proof.expect(signals, clientInstanceId=device.client_instance_id)
    proof.verify(org, device.key, typ="", iss=device.client_instance_id, sub=device.id, aud=org.origin_of(request))
    return device


def _verification_key(org, keys: dict) -> dict | None:
    if keys.get("userVerification") is not None:
        return checked_key(org, keys, "userVerification")
    require(org.user_verification.upper() != "REQUIRED", "the policy requires a userVerification key", "E0000158")
    return None


def _transaction_types(push: dict) -> list[str]:
    types = member(member(push, "capabilities", dict), "transactionTypes", list)
    require(types in (["LOGIN"], ["LOGIN", "CIBA"], ["CIBA", "LOGIN"]), f"transactionTypes is {types}")
    return types


def _store(org, enrollment: Enrollment, signals: dict):
    for earlier in org.enrollments:
        if (earlier.user, earlier.device) == (enrollment.user, enrollment.device):
            earlier.status = "DELETED"
    if enrollment.device not in org.devices:
        org.devices.append(enrollment.device)
    enrollment.device.signals = signals
    enrollment.user.enrollment = enrollment
    org.enrollments.append(enrollment)


def _describe(org, enrollment: Enrollment) -> Response:
    url, device = f"{org.link_origin}{AUTHENTICATORS}/{enrollment.id}", enrollment.device
    pending = {"href": f"{url}/push/notifications", "hints": {"allow": ["GET"]}}
    return Response.of(
        {
            "id": enrollment.id,
            "authenticatorId": org.authenticator_id,
            "createdDate": enrollment.created,
            "lastUpdated": timestamp(),
            "device": {"id": device.id, "status": "ACTIVE", "clientInstanceId": device.client_instance_id},
            "user": {"id": enrollment.user.id, "username": enrollment.user.username},
            "methods": {"push": {"id": enrollment.method_id, "links": {"pending": pending}}},
            "links": {"self": {"href": url, "hints": {"allow": ["PATCH", "DELETE"]}}},
        }
    )
