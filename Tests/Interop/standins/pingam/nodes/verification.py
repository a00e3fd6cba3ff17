"""Verifying WebAuthn responses with py_webauthn, after the checks in which AM differs from it."""

import json
from urllib.parse import urlsplit

import cbor2
import webauthn
from cryptography import x509
from webauthn.helpers.exceptions import WebAuthnException

from ... import base64url
from ..journey import Throw
from .options import CreationOptions, Options
from .outcome import signed_bytes

_FORMATS = ("none", "packed", "fido-u2f", "tpm", "android-key", "android-safetynet")
_ATTESTED_DATA_FLAG = 0x40

# What the functions below raise for a response that fails a check.
FAILED_CHECK = (WebAuthnException, ValueError)


def verify_registration(run, options: CreationOptions, origins, parts: list[str]):
    attestation = signed_bytes(parts[1])
    verified = webauthn.verify_registration_response(
        credential=_credential(parts[0], parts[2], attestationObject=attestation),
        supported_pub_key_algs=list(options.algorithms),
        **_expectations(run, options, origins, parts[0]),
    )
    if parts[2] != base64url.encode(verified.credential_id):
        raise ValueError("the credential id is not the one in the authenticator data")
    document = cbor2.loads(attestation)
    if document["fmt"] not in _FORMATS or (document["fmt"], options.attestation) == ("none", "direct"):
        raise ValueError(f"attestation format {document['fmt']} does not serve preference {options.attestation}")
    if document["fmt"] == "none" and document.get("attStmt") != {}:
        raise ValueError("attestation format none needs an empty attStmt")
    chain = [x509.load_der_x509_certificate(each) for each in document["attStmt"].get("x5c", [])]
    if len(chain) > 1 and chain[-1].issuer == chain[-1].subject:
        raise ValueError("the attestation chain ends in a self-signed root")
    return verified


def verify_assertion(run, options: Options, origins, parts: list[str], public_key: bytes):
    data, signature = signed_bytes(parts[1]), signed_bytes(parts[2])
    verified = webauthn.verify_authentication_response(
        credential=_credential(parts[0], parts[3], authenticatorData=data, signature=signature),
        credential_public_key=public_key,
        credential_current_sign_count=0,  # To AM a stale counter is an outcome, not a failure.
        **_expectations(run, options, origins, parts[0]),
    )
    if data[32] & _ATTESTED_DATA_FLAG:
        raise ValueError("the assertion carries attested credential data")
    return verified


def _credential(client_data: str, credential_id: str, **members: bytes) -> dict:
    base64url.decode(credential_id)
    response = {"clientDataJSON": client_data.encode()} | members
    encoded = {name: base64url.encode(value) for name, value in response.items()}
    return {"id": credential_id, "rawId": credential_id, "type": "public-key", "response": encoded}


def _expectations(run, options: Options, origins, client_data_text: str) -> dict:
    try:
        client_data = run.details["client_data"] = json.loads(client_data_text)
        origin, challenge = str(client_data["origin"]), client_data["challenge"]
    except (ValueError, KeyError, TypeError):
        raise Throw(f"the first part is not client data: {client_data_text[:200]!r}") from None
    if challenge != base64url.encode(options.challenge):
        raise ValueError(f"the challenge {challenge!r} is not this step's, in unpadded base64url")
    header = run.request.headers.get("origin")
    allowed = [run.am.url] if run.am.version < (6, 5, 3) else origins or ([header] if header else [])
    if not any(_same_origin(origin, each, run.am.version) for each in allowed):
        raise ValueError(f"the origin {origin!r} is not among {allowed}; the Origin header is {header!r}")
    return {
        "expected_challenge": options.challenge,
        "expected_origin": origin,
        "expected_rp_id": options.rp_id or urlsplit(header or run.am.url).hostname or "",
        "require_user_verification": options.user_verification == "required",
    }


def _same_origin(first: str, second: str, version: tuple) -> bool:
    if first == second and version >= (7, 1):
        return True
    return _site(first) is not None and _site(first) == _site(second)


def _site(origin: str) -> tuple | None:
    url = urlsplit(origin)
    default_port = {"https": 443, "http": 80}.get(url.scheme)
    # Not `hostname`, which is lowercased: AM compares hosts as they are written.
    return default_port and (url.scheme, url.netloc.partition(":")[0], url.port or default_port)
