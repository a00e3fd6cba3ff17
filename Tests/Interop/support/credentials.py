"""Credentials in WebDriver's JSON, made without Keyway, and a way to try them on a key's file."""

import contextlib
import os

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from fido2.ctap2 import Ctap2
from fido2.webauthn import PublicKeyCredentialRequestOptions

from support import b64url
from support.ctap import Browser
from support.servers import RP_ID

KEYS = {
    -7: lambda: ec.generate_private_key(ec.SECP256R1()),
    -36: lambda: ec.generate_private_key(ec.SECP521R1()),
    -8: ed25519.Ed25519PrivateKey.generate,
    -257: lambda: rsa.generate_private_key(65537, 2048),
}


@contextlib.contextmanager
def serving(keyway, file):
    key = keyway.serve(file)
    with key.fido2() as device:
        yield Ctap2(device)
    key.process.stop()


def id_of(made):
    return b64url(made.auth_data.credential_data.credential_id)


def prf(ctap, credential_id, verification="discouraged", pin=None):
    """The result that python-fido2 gets for the prf input "salt", if any."""
    options = {"challenge": b64url(bytes(32)), "rpId": RP_ID, "userVerification": verification}
    options["allowCredentials"] = [{"type": "public-key", "id": credential_id}]
    options["extensions"] = {"prf": {"eval": {"first": b64url(b"salt")}}}
    selection = Browser(ctap.device, pin).client.get_assertion(PublicKeyCredentialRequestOptions.from_dict(options))
    return dict(selection.get_response(0).client_extension_results).get("prf", {}).get("results", {}).get("first")


def webdriver_credential(key=None, **changes):
    pkcs8 = (key or KEYS[-7]()).private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    credential = {"credentialId": b64url(os.urandom(20)), "isResidentCredential": True, "rpId": RP_ID, "signCount": 41}
    return {**credential, "privateKey": b64url(pkcs8), "userHandle": b64url(os.urandom(8)), **changes}


def without_extras(exported):
    """What the browser tools read of an export."""
    return [{name: value for name, value in entry.items() if name != "keyway"} for entry in exported]
