"""Reading the value of the webAuthnOutcome callback as each version of AM does."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field

from ..journey import Throw

_ERROR_NAMES_SINCE = {
    (6, 5): "NotAllowed InvalidState NotSupported Security Abort Unknown",
    (7, 1): "Timeout Constraint Data Encoding Network",
    (8, 0): "NotFound Operation IndexSize HierarchyRequest WrongDocument InvalidCharacter NoModificationAllowed Syntax "
    "InvalidModification Namespace InvalidAccess TypeMismatch URLMismatch QuotaExceeded InvalidNodeType DataClone "
    "NotReadable TransactionInactive ReadOnly Version",
}


@dataclass
class ClientOutcome:
    parts: list[str] = field(default_factory=list)
    error: tuple[str, str] | None = None  # Name and message.
    is_json: bool = False
    attachment: str | None = None


def read_outcome(value: str, version: tuple) -> ClientOutcome:
    outcome = ClientOutcome()
    # AM reads the JSON that the value starts with, which in the plain form is the client data.
    document = _leading_object(value) if version >= (8, 0) else {}
    if "error" in document:
        return ClientOutcome(error=_error(str(document["error"]), version), is_json=True)
    if "legacyData" in document:
        value = str(document["legacyData"])
        outcome = ClientOutcome(is_json=True, attachment=document.get("authenticatorAttachment"))
    parts = value.split("::")
    while parts and not parts[-1]:
        parts.pop()
    if parts[:1] == ["ERROR"] and len(parts) > 1:
        outcome.error = _error(parts[1], version)
    else:
        outcome.parts = parts
    return outcome


def signed_bytes(text: str) -> bytes:
    numbers = text.split(",")
    for number in numbers:
        if not re.fullmatch(r"-?[0-9]{1,3}", number) or not -128 <= int(number) <= 127:
            raise Throw(f"{number[:40]!r} is not a signed byte")
    return bytes(int(number) & 0xFF for number in numbers)


def _leading_object(value: str) -> dict:
    with suppress(ValueError):
        if value.startswith("{"):
            return json.JSONDecoder().raw_decode(value)[0]
    return {}


def _error(text: str, version: tuple) -> tuple[str, str]:
    name, colon, message = text.partition(":")
    if not colon:
        return "UnknownError", text
    stems = " ".join(names for since, names in _ERROR_NAMES_SINCE.items() if version >= since).split()
    if name not in (f"{stem}Error" for stem in stems):
        raise Throw(f"this version does not list the error name {name!r}")
    return name, message
