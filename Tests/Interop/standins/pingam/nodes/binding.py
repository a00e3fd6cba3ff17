"""The device binding and signing nodes. jwcrypto checks every signature.

An Outcome's details hold `jws`, and its `header` and `claims` once parsed; after "success", `device`; after a
refusal, `reason`. A `clientError` is itself the outcome.
"""

import base64
import json
import secrets
import time
from dataclasses import dataclass

from jwcrypto.common import JWException
from jwcrypto.jwk import JWK
from jwcrypto.jws import JWS

from ... import base64url
from ..journey import Node, Throw, ask
from ..steps import Callback
from ..users import BoundDevice

_CLIENT_ERRORS = ("Unsupported", "Abort", "Timeout")


@dataclass(kw_only=True)
class _BindingNode(Node):
    oldest_version = (7, 4)

    application_ids: tuple = ("com.example.app",)
    title: str = "Authentication required"
    subtitle: str = "Cryptography device binding"
    description: str = "Please complete with biometric to proceed"
    timeout: int = 60  # Seconds.
    client_errors: tuple = _CLIENT_ERRORS

    def _exchange(self, run, kind: str, outputs: dict, suffixes: tuple, challenge: str | None = None):
        prompt = {"title": self.title, "subtitle": self.subtitle, "description": self.description}
        while True:
            sent = challenge or base64.b64encode(secrets.token_bytes(32)).decode()
            shown = outputs | {"challenge": sent} | prompt | {"timeout": self.timeout}
            values = yield from ask(Callback(kind, shown, dict.fromkeys(suffixes, "")))
            if values["jws"] and values.get("deviceId") != "":
                try:
                    return self._verify(run, values, sent, *_parse(run, values["jws"]))
                except ValueError as problem:
                    return run.reject(str(problem))
            if values["clientError"] in self.client_errors:
                return values["clientError"]
            if values["clientError"]:
                raise Throw(f"the journey has no branch for the clientError {values['clientError']!r}")

    def _check_claims(self, run, claims: dict, challenge: str):
        if claims.get("challenge") != challenge:
            raise ValueError(f"INVALID_CLAIM: challenge is {claims.get('challenge')!r}, not {challenge!r}")
        if claims.get("iss") not in self.application_ids:
            raise ValueError(f"INVALID_CLAIM: iss {claims.get('iss')!r} is not among {self.application_ids}")
        if any(type(claims.get(name)) is not int for name in ("iat", "nbf", "exp")):
            raise ValueError("INVALID_CLAIM: iat, nbf and exp must all be whole seconds")
        now, allowance = time.time(), 60 if run.am.version >= (8, 1) else 30
        if not max(claims["iat"], claims["nbf"]) - allowance <= now <= claims["exp"] + allowance:
            raise ValueError("INVALID_CLAIM: expired, or not valid yet")


def _parse(run, jws: str) -> tuple[dict, dict]:
    run.details["jws"] = jws
    header, claims, _ = map(base64url.decode, jws.split("."))
    header, claims = json.loads(header), json.loads(claims)
    if not (isinstance(header, dict) and isinstance(claims, dict) and isinstance(header.get("kid"), str)):
        raise ValueError("the JWS needs a header with a kid, and claims")
    run.details |= {"header": header, "claims": claims}
    return header, claims


def _check_signature(jws: str, key: dict):
    try:
        JWS().deserialize(jws, JWK(**key))
    except JWException as problem:
        raise ValueError(f"INVALID_SIGNATURE: {problem}") from None


@dataclass(kw_only=True)
class DeviceBinding(_BindingNode):
    """Outcomes: success, failure, exceedDeviceLimit, Unsupported, Abort, Timeout."""

    authentication_type: str = "BIOMETRIC_ALLOW_FALLBACK"
    attestation: bool = False
    max_devices: int | None = None

    def process(self, run):
        user = run.active_user()
        if self.max_devices is not None and len(user.bound_devices) >= self.max_devices:
            return "exceedDeviceLimit"
        outputs = {"userId": user.universal_id, "username": user.name, "authenticationType": self.authentication_type}
        outputs["attestation"] = self.attestation
        return self._exchange(run, "DeviceBinding", outputs, ("jws", "deviceName", "deviceId", "clientError"))

    def _verify(self, run, values, challenge, header, claims):
        key = header.get("jwk")
        if not isinstance(key, dict) or key.get("kty") not in ("EC", "RSA") or "d" in key:
            raise ValueError("the header needs a public RSA or elliptic-curve jwk")
        if key.get("crv") == "P-256" and any(len(base64url.decode(str(key.get(name)))) != 32 for name in "xy"):
            raise ValueError("x and y must be 32 bytes each")
        _check_signature(values["jws"], key)
        self._check_claims(run, claims, challenge)
        if claims.get("sub") is None or not isinstance(claims.get("platform", ""), str):
            raise ValueError("INVALID_CLAIM: sub is missing, or platform is not a string")
        if self.attestation and claims.get("platform") != "ios":
            raise ValueError("no Android key attestation chain that this server trusts")
        name = values["deviceName"] or "Device Name"
        run.details["device"] = BoundDevice(uuid=header["kid"], name=name, device_id=values["deviceId"], key=key)
        if not run.am.keeps_all_keys:
            run.user.bound_devices[:] = [old for old in run.user.bound_devices if old.device_id != values["deviceId"]]
        run.user.bound_devices.append(run.details["device"])
        return "success"


@dataclass(kw_only=True)
class DeviceSigningVerifier(_BindingNode):
    """Usernameless if the journey has no user yet.

    Outcomes: success, failure, noDeviceRegistered, keyNotFound, Unsupported, Abort, Timeout, ClientNotRegistered.
    """

    challenge: str | None = None  # Any text, such as a transaction to sign. None: random.
    capture_failure: bool = False
    client_errors: tuple = (*_CLIENT_ERRORS, "ClientNotRegistered")

    def process(self, run):
        if run.user and not run.user.bound_devices:
            return "noDeviceRegistered"
        outputs = {"userId": run.active_user().universal_id if run.username else ""}
        return self._exchange(run, "DeviceSigningVerifier", outputs, ("jws", "clientError"), self.challenge)

    def _verify(self, run, values, challenge, header, claims):
        candidates = [run.user] if run.user else run.am.users.values()
        user = next((each for each in candidates if each.universal_id == claims.get("sub")), None)
        if not (user and user.active):
            reason = "NOT_ACTIVE_USER" if user else "INVALID_SUBJECT" if run.user else "INVALID_USER"
            raise (ValueError if self.capture_failure else Throw)(f"{reason}: sub is {claims.get('sub')!r}")
        if not user.bound_devices:
            return "noDeviceRegistered"
        device = next((each for each in user.bound_devices if each.key.get("kid") == header["kid"]), None)
        if device is None:
            return run.reject(f"no stored jwk has the kid {header['kid']!r}", "keyNotFound")
        _check_signature(values["jws"], device.key)
        self._check_claims(run, claims, challenge)
        run.username, run.details["device"] = user.name, device
        return "success"
