"""Keyway and python-fido2 as WebAuthn clients of one served key, behind one interface: JSON in, JSON out."""

import json
import os

from fido2.ctap2 import ClientPin, Ctap2
from fido2.webauthn import PublicKeyCredentialCreationOptions, PublicKeyCredentialRequestOptions

from support import b64url
from support.ctap import Browser, ask, descriptors
from support.servers import ORIGIN, RP_ID

PIN = "correct-horse"
# For `creation_options`: a credential that shows only once the user is verified.
HIDING = {"verification": "required", "credentialProtectionPolicy": "userVerificationRequired"}


def creation_options(user="alice", resident="discouraged", verification="discouraged", exclude=(), **extensions):
    return {
        "rp": {"id": RP_ID, "name": "Example"},
        "user": {"id": b64url(user.encode()), "name": user, "displayName": user.title()},
        "challenge": b64url(os.urandom(32)),
        "pubKeyCredParams": [{"type": "public-key", "alg": -7}],
        "authenticatorSelection": {"residentKey": resident, "userVerification": verification},
        "excludeCredentials": descriptors(*exclude),
        "extensions": extensions,
    }


def request_options(*ids, verification="discouraged", **extensions):
    return {
        "rpId": RP_ID,
        "challenge": b64url(os.urandom(32)),
        "allowCredentials": descriptors(*ids),
        "userVerification": verification,
        "extensions": extensions,
    }


def foreign_ids(count):
    """Ids that belong to other keys."""
    return [b64url(os.urandom(32)) for _ in range(count)]


def events(result):
    """The names of the events that a run with --json reported."""
    return [json.loads(line)["event"] for line in result.stderr.splitlines()]


def new_key(keyway, base="standard", pin=None, **changes):
    """Serves a key of the profile `base` with some members changed. Its PIN, if any, is set by python-fido2."""
    profile = keyway.folder / f"profile-{os.urandom(4).hex()}.json"
    profile.write_text(json.dumps({"base": base, **changes}))
    key = keyway.serve(profile=profile)
    if pin:
        with key.fido2() as device:
            ClientPin(Ctap2(device)).set_pin(pin)
    return key


def devices(*keys):
    """The arguments that name each of these keys."""
    return [word for key in keys for word in ("--device", key.device)]


def is_blinking(key):
    return ask(key, "status")["waitingForTouch"]


def cost(key, action):
    """Runs `action`, and returns how many touches, fingers and PIN checks it took on `key`."""
    before = ask(key, "status")
    action()
    after = ask(key, "status")
    return {name: after[name] - before[name] for name in ("touches", "fingers", "pinChecks")}


class KeywayClient:
    def __init__(self, keyway, key, pin=None):
        self._keyway = keyway
        self._env = {"KEYWAY_DEVICE": key.device, "KEYWAY_PIN": pin, "KEYWAY_ORIGIN": ORIGIN}

    def __call__(self, *arguments, env=None, **options):
        """Runs any command on this key."""
        return self._keyway(*arguments, env={**self._env, **(env or {})}, **options)

    def start(self, *arguments, **options):
        return self._keyway.start(*arguments, env=self._env, **options)

    def on_terminal(self, *arguments, **options):
        return self._keyway.on_terminal(*arguments, env=self._env, **options)

    def create(self, options):
        return self("register", "--secrets", "-", input=options).json()

    def get(self, options):
        return self("assert", "--secrets", "-", input=options).json()


class Fido2Client:
    def __init__(self, key, pin=None):
        self._key = key
        self._pin = pin

    def create(self, options):
        with self._key.fido2() as device:
            client = Browser(device, self._pin).client
            return _as_json(client.make_credential(PublicKeyCredentialCreationOptions.from_dict(options)))

    def get(self, options):
        with self._key.fido2() as device:
            client = Browser(device, self._pin).client
            return _as_json(client.get_assertion(PublicKeyCredentialRequestOptions.from_dict(options)).get_response(0))


def _as_json(response):
    document = json.loads(json.dumps(dict(response)))
    secrets = document["clientExtensionResults"].get("prf", {}).get("results", {})
    if secrets.get("second") == []:  # How python-fido2 writes that there was one input.
        del secrets["second"]
    return document
