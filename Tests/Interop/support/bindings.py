"""Device binding against the stand-in for PingAM, and legacy records to migrate."""

import json
import subprocess
import uuid

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from jwcrypto.jwk import JWK

from standins.pingam import nodes
from standins.pingam.users import BoundDevice
from support import b64url
from support.journeys import PIN, use_key

APPLICATION = ["--application-id", "com.example.app"]
APP_PIN = "13579"
TYPES = ["NONE", "APPLICATION_PIN", "BIOMETRIC_ONLY", "BIOMETRIC_ALLOW_FALLBACK"]


def equip(keyway, kind):
    """Gives `keyway` what releases a key of this authentication type, and nothing more."""
    if kind == "APPLICATION_PIN":
        keyway.env["KEYWAY_APP_PIN"] = APP_PIN
    elif kind != "NONE":
        use_key(keyway, *(["fingerprint"] if kind == "BIOMETRIC_ONLY" else [None, PIN]))


def binding(kind="NONE", user="alice", **settings):
    return [nodes.AsUser(user), nodes.DeviceBinding(authentication_type=kind, **settings)]


def signing(user="alice", **settings):
    return [*([nodes.AsUser(user)] if user else []), nodes.DeviceSigningVerifier(**settings)]


def add_legacy(ping, name, kind):
    """Makes a user whose key the server knows, and which lies in the legacy folder. Returns the private key."""
    user, kid, key = ping.am.add_user(name), str(uuid.uuid4()), ec.generate_private_key(ec.SECP256R1())
    public = JWK.from_pyca(key.public_key()).export_public(as_dict=True) | {"kid": kid}
    user.bound_devices.append(BoundDevice(uuid=kid, name="Old", device_id="old", key=public))
    record = {"id": f"tag-{name}", "userId": user.universal_id, "userName": name, "kid": kid, "authType": kind}
    folder = ping.keyway.home / "legacy-bindings"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps(record | {"createdAt": 1750000000.25}))
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (folder / f"{name}.pem").write_bytes(key.private_bytes(*form))
    return key


def legacy_files(keyway):
    return sorted(file.name for file in (keyway.home / "legacy-bindings").iterdir())


def reveals(folder, key):
    """Whether any file in `folder` holds the private scalar, raw or encoded, or any PEM key."""
    scalar = key.private_numbers().private_value.to_bytes(32, "big")
    forms = [scalar, scalar.hex().encode(), b64url(scalar).encode(), b"PRIVATE KEY"]
    return any(form in file.read_bytes() for file in folder.rglob("*") if file.is_file() for form in forms)


_KILLER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
int raise(int);
static _Atomic int calls;
#define FATAL(name) long name(long a, long b, long c, long d) { \
    if (++calls == atoi(getenv("KILL_AT"))) raise(9); \
    return ((long (*)(long, long, long, long))dlsym(RTLD_NEXT, #name))(a, b, c, d); }
FATAL(pwrite64) FATAL(ftruncate64) FATAL(fsync) FATAL(fdatasync) FATAL(unlink)
"""


def kill_points(folder):
    """Environments that kill a command just before its first change to a file, then its second, and so on."""
    library = folder / "killer.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=_KILLER.encode(), check=True)
    return ({"LD_PRELOAD": library, "KILL_AT": point} for point in range(1, 1000))
