"""Reads authenticator data (6.1), and checks its rp id and flags: 7.1 steps 14 to 17, and 7.2 steps 15 to 18."""

from dataclasses import dataclass
from hashlib import sha256

from .reading import cbor_map
from .settings import require

UP, UV, BE, BS, AT, ED = 0x01, 0x04, 0x08, 0x10, 0x40, 0x80


@dataclass
class AuthenticatorData:
    raw: bytes
    flags: int
    counter: int
    aaguid: bytes | None = None
    credential_id: bytes | None = None
    key: dict | None = None


def read(raw, settings):
    require(len(raw) >= (33 if settings.has("length-unchecked") else 37), "the authenticator data is short")
    data = AuthenticatorData(raw, raw[32], int.from_bytes(raw[33:37], signed=settings.has("counter-signed")))
    rest = raw[37:]
    if data.flags & AT:
        end = 18 + int.from_bytes(rest[16:18])
        require(len(rest) > end, "the credential data is short")
        data.aaguid, data.credential_id = rest[:16], rest[18:end]
        data.key, rest = cbor_map(rest[end:])
    if data.flags & ED:
        require(settings.takes_unasked_extensions and not settings.has("extensions-unparsed"), "an unasked extension")
        _, rest = cbor_map(rest)
    require(not rest or settings.has("trailing-ignored"), "bytes follow the authenticator data")
    return data


def check(data, client_outputs, settings):
    rp_ids = [settings.rp_id]
    if settings.has("rp-id-parent"):
        rp_ids.append(settings.rp_id.partition(".")[2])
    if not settings.has("rp-id-unchecked") and not (settings.has("appid-trusted") and client_outputs.get("appid")):
        require(data.raw[:32] in [sha256(rp_id.encode()).digest() for rp_id in rp_ids], "wrong rp id")

    if not settings.has("presence-unchecked"):
        require(data.flags & (UP | UV if settings.has("presence-from-verification") else UP), "no user presence")
    must_verify = settings.user_verification == "required" or settings.has("verification-always")
    if must_verify and not settings.has("verification-unchecked"):
        require(data.flags & UV, "no user verification")
    if not settings.has("backup-flags-unchecked"):
        require(data.flags & (BE | BS) != BS, "backed up, but not eligible")
