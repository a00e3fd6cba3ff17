"""Checks that several endpoints make: headers, bodies, tokens and states."""

import json
import os
import time
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from ..web import Request
from .errors import require
from .records import MANAGE, Device, Enrollment, Token, User

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"


class Schema:
    """Okta's published schema with its corrections, if KEYWAY_TEST_DATA has it."""

    def __init__(self):
        root = os.environ.get("KEYWAY_TEST_DATA")
        file = Path(root or "", "okta/schema/corrected.schema.json")
        self.present = bool(root) and file.is_file()
        self.checked: set[str] = set()
        self._document = json.loads(file.read_text()) if self.present else None

    def check(self, name: str, document):
        if self.present:
            self.checked.add(name)
            validator = Draft202012Validator(self._document | {"$ref": f"#/$defs/{name}"})
            if error := best_match(validator.iter_errors(document)):
                require(False, f"{name} at {error.json_path}: {error.message}")


def check_accept(request: Request, *media_types: str):
    accept = request.headers.get("accept", "")
    allowed = [f"{media_type};okta-version=1.0.0" for media_type in media_types]
    require(accept.replace("; ", ";") in allowed, f"Accept is {accept!r}, not {allowed[0]}", "E0000149")


def json_body(org, request: Request, schema_name: str, media_type: str = JSON) -> dict:
    require(request.media_type == media_type, f"Content-Type is {request.media_type!r}, not {media_type}", "E0000003")
    try:
        body = request.json()
    except ValueError:
        body = None
    require(isinstance(body, dict), "the body is not a JSON object", "E0000003")
    org.schema.check(schema_name, body)
    return body


def member(document: dict, name: str, kind: type):
    require(isinstance(document.get(name), kind), f"{name} is missing, or not a {kind.__name__}")
    return document[name]


def bearer(org, request: Request, *scopes: str) -> Token:
    """The request's token, which must have `manage` or one of `scopes`."""
    scheme, _, text = request.headers.get("authorization", "").partition(" ")
    token = org.tokens.get(text) if scheme == "Bearer" else None
    require(token and time.time() < token.expires, "no valid Bearer token", "E0000011")
    require(token.scopes & {MANAGE, *scopes}, f"the scopes {sorted(token.scopes)} do not allow this", "E0000006")
    return token


def check_active(*records: User | Device | Enrollment):
    codes = {User: ("E0000155", "E0000156"), Device: ("E0000152", "E0000153"), Enrollment: ("E0000180", "E0000154")}
    for record in records:
        suspended, deleted = codes[type(record)]
        why = f"the {type(record).__name__.lower()} is {record.status.lower()}"
        require(record.status == "ACTIVE", why, deleted if record.status == "DELETED" else suspended)
