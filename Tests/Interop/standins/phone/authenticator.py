"""The phone's passkeys, and its answers to makeCredential and getAssertion."""

import hmac
import os
from dataclasses import dataclass, field
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from fido2.cose import CoseKey
from fido2.ctap import CtapError
from fido2.webauthn import AttestedCredentialData, AuthenticatorData

from .behaviour import Behaviour

MAKE_CREDENTIAL, GET_ASSERTION = 1, 2

_AAGUID = bytes(16)
_FLAG = AuthenticatorData.FLAG
_FLAGS = _FLAG.UP | _FLAG.UV | _FLAG.BE | _FLAG.BS

# By algorithm: how to make a key, and what its `sign` takes after the message.
_ALGORITHMS = {
    -7: (lambda: ec.generate_private_key(ec.SECP256R1()), [ec.ECDSA(SHA256())]),
    -8: (ed25519.Ed25519PrivateKey.generate, []),
    -257: (lambda: rsa.generate_private_key(65537, 2048), [padding.PKCS1v15(), SHA256()]),
}


class BadRequest(Exception):
    """A request that a phone would refuse, or that would waste its one ceremony."""


@dataclass
class Passkey:
    rp_id: str
    user: dict
    algorithm: int
    key: object = field(repr=False)
    id: bytes = field(default_factory=lambda: os.urandom(20))
    prf_secret: bytes = field(default_factory=lambda: os.urandom(32), repr=False)

    def prf(self, prf_input: bytes) -> bytes:
        """What a relying party should get for this input of the prf extension."""
        return self.evaluate(sha256(b"WebAuthn PRF\0" + prf_input).digest())

    def evaluate(self, salt: bytes) -> bytes:
        return hmac.digest(self.prf_secret, salt, "sha256")

    def sign(self, message: bytes) -> bytes:
        return self.key.sign(message, *_ALGORITHMS[self.algorithm][1])


def info(behaviour: Behaviour) -> dict:
    common = {1: ["FIDO_2_0"], 3: _AAGUID, 4: {"rk": True, "uv": True}, 9: ["internal", "hybrid"]}
    return common if behaviour.ios else common | {1: ["FIDO_2_0", "FIDO_2_1"], 2: ["prf"]}


def make_credential(passkeys: list[Passkey], request: dict, behaviour: Behaviour) -> dict:
    rp, user = _member(request, 2, dict), _member(request, 3, dict)
    _check_common(request, hash_key=1, options_key=7, pin_keys={8, 9})
    rp_id, user_id = _member(rp, "id", str), _member(user, "id", bytes)
    for entity, name in ((rp, "name"), (user, "name"), (user, "displayName")):
        _member(entity, name, str)
    offered = [_member(each, "alg", int) for each in _member(request, 4, list)]
    algorithm = next((each for each in offered if each in behaviour.algorithms), None)
    if algorithm is None:
        raise CtapError(CtapError.ERR.UNSUPPORTED_ALGORITHM)
    if _listed(passkeys, rp_id, request.get(5, [])):
        raise CtapError(CtapError.ERR.CREDENTIAL_EXCLUDED)
    passkey = Passkey(rp_id, user, algorithm, _ALGORITHMS[algorithm][0]())
    passkeys[:] = [each for each in passkeys if (each.rp_id, each.user["id"]) != (rp_id, user_id)] + [passkey]
    public_key = CoseKey.for_alg(algorithm).from_cryptography_key(passkey.key.public_key())
    data = _authenticator_data(rp_id, _FLAGS | _FLAG.AT, AttestedCredentialData.create(_AAGUID, passkey.id, public_key))
    statement = {} if behaviour.attestation == "none" else {"alg": algorithm, "sig": passkey.sign(data + request[1])}
    response = {1: behaviour.attestation, 2: data, 3: statement}
    if "prf" in request.get(6, {}) and not behaviour.ios:
        results = _prf_results(passkey, request[6]["prf"])
        response[6] = {"prf": {"enabled": True} | (results if behaviour.prf_at_registration else {})}
    return response


def get_assertion(passkeys: list[Passkey], request: dict, behaviour: Behaviour) -> dict:
    rp_id, allowed = _member(request, 1, str), request.get(3)
    _check_common(request, hash_key=2, options_key=5, pin_keys={6, 7})
    if allowed == [] or "rk" in request.get(5, {}):
        raise BadRequest("getAssertion takes neither an empty allowList nor the rk option")
    fitting = _listed(passkeys, rp_id, allowed) if allowed else [each for each in passkeys if each.rp_id == rp_id]
    fitting = [each for each in fitting if behaviour.account in (None, each.user["name"])]
    if not fitting:
        raise CtapError(CtapError.ERR.NO_CREDENTIALS)
    passkey, data = fitting[-1], _authenticator_data(rp_id, _FLAGS)
    response = {1: {"id": passkey.id, "type": "public-key"}, 2: data, 3: passkey.sign(data + request[2])}
    response[4] = {"id": passkey.user["id"]}
    if behaviour.omits_credential and len(allowed or []) == 1:
        del response[1]
    if not behaviour.ios and (results := _prf_results(passkey, request.get(4, {}).get("prf", {}))):
        response[8] = {"prf": results}
    return response


def _member(holder, key, kind: type):
    if not (isinstance(holder, dict) and isinstance(holder.get(key), kind)):
        raise BadRequest(f"member {key!r} is missing, or not a {kind.__name__}")
    return holder[key]


def _check_common(request: dict, hash_key: int, options_key: int, pin_keys: set):
    if len(_member(request, hash_key, bytes)) != 32:
        raise BadRequest("clientDataHash is not 32 bytes")
    if request.keys() & pin_keys:
        raise BadRequest("a phone has no PIN protocol")
    if request.get(options_key, {}).get("up") is False:
        raise BadRequest("a phone cannot be probed silently")


def _listed(passkeys: list[Passkey], rp_id: str, descriptors: list) -> list[Passkey]:
    ids = [_member(each, "id", bytes) for each in descriptors if _member(each, "type", str) == "public-key"]
    return [each for each in passkeys if each.rp_id == rp_id and each.id in ids]


def _authenticator_data(rp_id: str, flags: int, credential: bytes = b"") -> bytes:
    """The counter stays at 0, as it does for a synced passkey."""
    return bytes(AuthenticatorData.create(sha256(rp_id.encode()).digest(), flags, 0, credential))


def _prf_results(passkey: Passkey, extension: dict) -> dict:
    by_credential = extension.get("evalByCredential", {})
    if not all(isinstance(key, bytes) for key in by_credential):
        raise BadRequest("the keys of evalByCredential are not byte strings")
    salts = by_credential.get(passkey.id, extension.get("eval"))
    if salts is None:
        return {}
    names = ["first", "second"] if "second" in salts else ["first"]
    if any(len(_member(salts, name, bytes)) != 32 for name in names):
        raise BadRequest("a prf salt is not a 32-byte hash")
    return {"results": {name: passkey.evaluate(salts[name]) for name in names}}
