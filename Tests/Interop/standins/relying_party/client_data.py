"""Reads the client data, and checks its type, challenge and origin: 7.1 steps 5 to 11, and 7.2 steps 8 to 14."""

import json
from contextlib import suppress
from urllib.parse import urlsplit

from support import b64url, unb64url

from .settings import REGISTRATION, Crashed, Refused, require


def read(data, settings):
    try:
        # "UTF-8 decode" drops a byte-order mark.
        client_data = json.loads(data.decode("utf-8" if settings.has("bom-refused") else "utf-8-sig", "replace"))
    except ValueError:
        raise (Crashed if settings.has("json-error-uncaught") else Refused)("the client data is not JSON") from None
    require(isinstance(client_data, dict), "the client data is not an object")
    if settings.has("client-data-closed"):
        require(client_data.keys() <= {"type", "challenge", "origin", "crossOrigin", "topOrigin"}, "unknown member")
    return client_data


def check_type(client_data, ceremony, settings):
    given = client_data.get("type")
    if settings.has("type-unchecked") or (settings.has("type-if-present") and given is None):
        return
    if settings.has("type-either") and given in ("webauthn.create", "webauthn.get"):
        return
    require(given == ("webauthn.create" if ceremony == REGISTRATION else "webauthn.get"), "wrong type")


def check_challenge(client_data, expected, settings):
    given = client_data.get("challenge")
    if settings.has("challenge-unchecked") or (settings.has("challenge-if-present") and not given):
        return
    require(isinstance(given, str) and given, "no challenge")
    with suppress(ValueError):
        if settings.has("challenge-decoded") and unb64url(given) == expected:
            return
    if settings.has("challenge-zipped") and _starts(expected, given):
        return
    require(given == b64url(expected), "wrong challenge")


def check_origin(client_data, settings):
    require(_is_own_origin(client_data.get("origin"), settings), "wrong origin")
    if settings.has("cross-origin-required"):
        require("crossOrigin" in client_data, "no crossOrigin")
    if settings.has("frames-unchecked"):
        return
    if client_data.get("crossOrigin", False) is not False:
        require(settings.top_origins, "this site is never framed")
    if "topOrigin" in client_data and not settings.has("top-origin-unchecked"):
        require(client_data["topOrigin"] in settings.top_origins, "wrong top origin")


def _is_own_origin(origin, settings):
    if settings.has("origin-unchecked") or (settings.has("origin-if-present") and not origin):
        return True
    if not isinstance(origin, str):
        return False
    if settings.has("origin-prefix"):
        return origin.startswith(settings.origins)
    if settings.has("origin-suffix"):
        return origin.startswith("https://") and origin.endswith(settings.rp_id)
    if settings.has("origin-host-only"):
        return urlsplit(origin).hostname == settings.rp_id
    if settings.has("origin-any-app") and origin.startswith("android:apk-key-hash:"):
        return True
    return origin in (settings.origins[:1] if settings.has("origin-first-only") else settings.origins)


def _starts(challenge, text):
    """Whether `text` is the start of the challenge's text, or the text of its first bytes."""
    return b64url(challenge).startswith(text) or text == b64url(challenge[: len(text) * 3 // 4])
