"""The WebAuthn registration and authentication nodes.

An Outcome's details hold `value` (the hidden value as sent), `json` (whether it took the JSON form) and `attachment`;
after "error", `error` (the name) and `message`; after a response, `client_data`, `verified` (py_webauthn's result)
and `device`; after "failure" or "threw", `reason`.
"""

import hashlib
import secrets
import string
import uuid
from dataclasses import dataclass, field

from ... import base64url
from ..journey import Node, Throw
from ..steps import Callback, Step
from ..users import WebAuthnDevice
from .collectors import confirmation, text_output
from .flow import NOT_PRESSED
from .options import CreationOptions, Options, RequestOptions
from .outcome import read_outcome
from .scripts import SPINNER, options_script
from .verification import FAILED_CHECK, verify_assertion, verify_registration

_OUTCOME_ID = "webAuthnOutcome"


@dataclass(kw_only=True)
class _WebAuthnNode(Node):
    rp_id: str | None = None  # None: the host of the Origin header.
    origins: tuple = ()  # Empty: the Origin header.
    user_verification: str = "preferred"
    timeout: float = 60  # Seconds.
    extensions: dict = field(default_factory=dict)

    def _settings(self, run, devices) -> dict:
        return {
            "version": run.am.version,
            "rp_id": "localhost" if run.am.version < (6, 5, 3) else self.rp_id,
            "timeout": round(self.timeout * 1000),
            "user_verification": self.user_verification,
            "credentials": [base64url.decode(device.credential_id) for device in devices],
            "extensions": self.extensions,
        }

    def _ceremony(self, run, options: Options, *, least_parts: int, buttons=(), ask_again=("",)):
        value = ""
        while value in ask_again:
            answers = yield Step([*_options_callbacks(run.am, options), _hidden_value(), *buttons])
            value = run.details["value"] = answers[-1 - len(buttons)][""]
            if buttons and answers[-1][""] == 0:
                return "recoveryCode"
        if value == "unsupported":
            return "unsupported"
        outcome = read_outcome(value, run.am.version)
        run.details |= {"json": outcome.is_json, "attachment": outcome.attachment}
        if outcome.error:
            run.details["error"], run.details["message"] = outcome.error
            return "error"
        if len(outcome.parts) < least_parts:
            raise Throw(f"the outcome has {len(outcome.parts)} parts and needs {least_parts}: {value[:80]!r}")
        try:
            return self._verify(run, options, outcome.parts)
        except FAILED_CHECK as problem:
            return run.reject(str(problem))


def _options_callbacks(am, options: Options) -> list[Callback]:
    if am.mode == "metadata":
        return [Callback("Metadata", {"data": options.metadata()})]
    spinner = [] if am.version >= (8, 1) else [text_output(SPINNER, 4)]
    return [text_output(options_script(options), 4), *spinner]


def _hidden_value() -> Callback:
    return Callback("HiddenValue", {"value": "false", "id": _OUTCOME_ID}, {"": _OUTCOME_ID})


@dataclass(kw_only=True)
class WebAuthnRegistration(_WebAuthnNode):
    """Outcomes: success, failure, error, unsupported, exceedDeviceLimit."""

    rp_name: str = "Example"
    algorithms: tuple = (-257, -7)  # py_webauthn cannot verify an assertion made with -35.
    attestation: str = "none"
    attachment: str | None = None
    resident_key: bool = False  # "Username to device", from 7.0.
    exclude_registered: bool = True
    max_devices: int | None = None

    @property
    def oldest_version(self):
        return (7, 3) if -8 in self.algorithms else (7, 0) if self.resident_key else (6, 5)

    def process(self, run):
        user, modern = run.active_user(), run.am.version >= (7, 0)
        if self.max_devices is not None and len(user.webauthn_devices) >= self.max_devices:
            return "exceedDeviceLimit"
        handle = user.id.encode() if modern else hashlib.sha256(user.universal_id.encode()).digest()
        options = CreationOptions(
            **self._settings(run, user.webauthn_devices if self.exclude_registered else []),
            rp_name=self.rp_name,
            user_id=base64url.encode(handle),
            user_name=user.id,
            display_name=user.display_name if modern else user.id,
            algorithms=self.algorithms,
            attestation=self.attestation,
            attachment=self.attachment,
            resident_key=self.resident_key,
        )
        return self._ceremony(run, options, least_parts=3)

    def _verify(self, run, options, parts):
        verified = verify_registration(run, options, self.origins, parts)
        run.new_device = WebAuthnDevice(
            uuid=str(uuid.uuid4()),
            name=parts[3] if len(parts) == 4 and run.am.version >= (7, 2) else "New Security Key",
            credential_id=parts[2],
            public_key=verified.credential_public_key,
            sign_count=verified.sign_count,
            recovery_codes=[_recovery_code() for _ in range(10)],
        )
        run.user.webauthn_devices.append(run.new_device)
        run.details |= {"verified": verified, "device": run.new_device}
        return "success"


def _recovery_code() -> str:
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(10))


@dataclass(kw_only=True)
class WebAuthnAuthentication(_WebAuthnNode):
    """Outcomes: success, failure, error, unsupported, noDevice, recoveryCode, successSignCountMismatch."""

    usernameless: bool = False  # "Username from device", from 7.0.
    recovery_button: bool = False
    button_preset: int = NOT_PRESSED  # What AM presets is unconfirmed; 0 catches a client that leaves it alone.
    check_counter: bool = False  # From 8.0.
    conditional: bool = False  # From 8.1.

    @property
    def oldest_version(self):
        return (8, 1) if self.conditional else (8, 0) if self.check_counter else (7, 0) if self.usernameless else (6, 5)

    def process(self, run):
        devices = run.user.webauthn_devices if run.user and not self.usernameless else []
        if not (devices or self.usernameless):
            return "noDevice"
        settings = self._settings(run, devices)
        options = RequestOptions(**settings, conditional=self.conditional, recovery_button=self.recovery_button)
        buttons = [confirmation(["Use Recovery Code"], 0, self.button_preset)] if self.recovery_button else []
        ask_again = [""] + [_OUTCOME_ID] * (run.am.version >= (8, 1)) + ["unsupported"] * self.conditional
        return self._ceremony(run, options, least_parts=4 + self.usernameless, buttons=buttons, ask_again=ask_again)

    def _verify(self, run, options, parts):
        user = _user_with_handle(run.am, parts[4]) if self.usernameless else run.user
        device = next((each for each in user.webauthn_devices if each.credential_id == parts[3]), None)
        if device is None:
            problem = ValueError if run.am.version >= (7, 2) else Throw
            raise problem(f"{user.name} has no credential with the id {parts[3]!r}")
        verified = verify_assertion(run, options, self.origins, parts, device.public_key)
        run.username = user.name
        run.details |= {"verified": verified, "device": device}
        if self.check_counter and 0 < verified.new_sign_count <= device.sign_count:
            return "successSignCountMismatch"
        device.sign_count = verified.new_sign_count
        return "success"


def _user_with_handle(am, handle: str):
    for user in am.users.values():
        if base64url.encode(user.id.encode()) == handle:
            return user
    raise ValueError(f"the user handle {handle!r} is no user's userId")
