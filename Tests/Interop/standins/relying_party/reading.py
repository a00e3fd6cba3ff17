"""Strict readers of what a response is made of."""

import io

import cbor2

from standins import base64url

from .settings import Refused, require


def member(container, name, kind):
    require(isinstance(container, dict) and type(container.get(name)) is kind, f"{name} is missing or misshapen")
    return container[name]


def bytes_member(container, name):
    try:
        return base64url.decode(member(container, name, str))
    except ValueError:
        raise Refused(f"{name} is not base64url") from None


def cbor_map(data, duplicates=False):
    """The map that `data` starts with, and the bytes after it."""
    stream = io.BytesIO(data)
    try:
        value = cbor2.CBORDecoder(stream, read_size=1, allow_indefinite=False, allow_duplicate_keys=duplicates).decode()
    except cbor2.CBORDecodeError as error:
        raise Refused(f"bad CBOR: {error}") from None
    require(isinstance(value, dict), "not a CBOR map")
    return value, data[stream.tell() :]
