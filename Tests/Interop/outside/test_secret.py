"""`keyway secret`, judged by python-fido2, another authenticator and restic."""

import hashlib
import sys

import cbor2
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from fido2.ctap2 import ClientPin, Ctap2

from rigs import SCRIPTS, foreign_key
from support import unb64url
from support.ctap import descriptors
from support.secret_files import OTHER_PIN, PIN

pytest_plugins = ["support.secret_files"]


def hmac_secret(ctap, credential, salt, pin):
    client = ClientPin(ctap)
    protocol, request = client.protocol, {}
    if pin:
        token = client.get_pin_token(pin, ClientPin.PERMISSION.GET_ASSERTION, "keyway:vault")
        request = {"pin_uv_param": protocol.authenticate(token, bytes(32)), "pin_uv_protocol": protocol.VERSION}
    agreement, shared = client._get_shared_secret()
    encrypted = protocol.encrypt(shared, salt)
    inputs = {"hmac-secret": {1: agreement, 2: encrypted, 3: protocol.authenticate(shared, encrypted), 4: 2}}
    reply = ctap.get_assertion("keyway:vault", bytes(32), descriptors(credential), inputs, **request)
    return protocol.decrypt(shared, reply.auth_data.extensions["hmac-secret"])


@pytest.mark.parametrize("pin", [None, PIN])
def test_the_documented_format_gives_the_same_secret(keyway, vault, pin):
    key = keyway.serve(pin=pin)
    vault.pins[key.device] = pin
    vault.command("create", key.device).ok()
    salt, [slot] = unb64url(vault.document()["salt"]), vault.document()["keys"]
    credential = unb64url(slot["credential"])

    with key.fido2() as device:
        output = hmac_secret(Ctap2(device), credential, hashlib.sha256(b"WebAuthn PRF\0" + salt).digest(), pin)

    wrapping = HKDF(SHA256(), 32, salt, b"Keyway vault 1").derive(output)
    label = cbor2.dumps([credential, bool(pin)])
    root = AESGCM(wrapping).decrypt(unb64url(slot["nonce"]), unb64url(slot["sealed"]), label)
    for name in "", "restic", "naïve label":
        expected = HKDF(SHA256(), 32, None, b"Keyway secret 1" + hashlib.sha256(name.encode()).digest()).derive(root)
        assert vault.get(key.device, *filter(None, [name])) == expected.hex() + "\n"
    script = 'keyway secret get "$0" "naïve label" --raw > raw'
    env = {"KEYWAY_DEVICE": key.device, "KEYWAY_PIN": pin}
    keyway.start_program("sh", "-c", script, vault.file, cwd=keyway.folder, env=env).wait().ok()
    assert (keyway.folder / "raw").read_bytes() == expected
    assert (keyway.folder / "raw").stat().st_mode & 0o777 == 0o600


def soft_fido2(vault, *arguments):
    socket = vault.keyway.folder / "foreign"
    program = [sys.executable, SCRIPTS / "foreign_key.py", "--socket", socket, *arguments]
    vault.keyway.start_program(*program).wait_for("ready")
    vault.pins[f"socket:{socket}"] = foreign_key.PIN
    return f"socket:{socket}"


@pytest.mark.parametrize("order", [1, -1], ids=["as the spare", "as the first"])
def test_another_authenticator_shares_the_secret(vault, order):
    first, spare = [vault.key(OTHER_PIN), soft_fido2(vault, "--hmac-secret")][::order]
    vault.command("create", first).ok()
    secret = vault.get(first, "restic")

    vault.command("add", first, new=spare).ok()

    assert vault.get(spare, "restic") == secret


def test_a_key_that_only_claims_hmac_secret_is_refused(vault):
    vault.command("create", soft_fido2(vault)).fails(3, "hmac-secret")

    assert list(vault.file.parent.iterdir()) == []


def test_a_backup_is_restored_with_the_spare(keyway, vault):
    first, spare = vault.key(PIN), vault.key(OTHER_PIN)
    vault.command("create", first).ok()
    vault.command("add", first, new=spare).ok()
    (keyway.folder / "letter").write_text("Dear restic")

    def restic(key, *arguments):
        env = {"KEYWAY_DEVICE": key, "KEYWAY_PIN": vault.pins[key], "RESTIC_REPOSITORY": "repository"}
        env["RESTIC_PASSWORD_COMMAND"] = f"keyway secret get {vault.file} restic"
        return keyway.start_program("restic", *arguments, cwd=keyway.folder, env=env, timeout=120).wait()

    restic(first, "init").ok()
    restic(first, "backup", "letter").ok()
    assert restic(vault.key(), "snapshots").returncode != 0
    restic(spare, "restore", "latest", "--target", "restored").ok()

    assert (keyway.folder / "restored/letter").read_text() == "Dear restic"
