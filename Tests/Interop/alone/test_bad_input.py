"""Bad input gets one message that names the cause, and exit 2. It never reaches a key."""

import json
import select
import socket

import pytest

from support import b64url, wait_until
from support.servers import ORIGIN, PyWebAuthn

CREATE = PyWebAuthn().creation_options()
GET = PyWebAuthn().request_options()
MEBIBYTE = 1 << 20


def without(options, member):
    return {name: value for name, value in options.items() if name != member}


def descriptors(count, size=16):
    return [{"type": "public-key", "id": b64url(number.to_bytes(size))} for number in range(count)]


def padded(options, size):
    return json.dumps(options).ljust(size)


def nested(depth):
    """Options that are `depth` containers deep in all."""
    return json.dumps(GET)[:-1] + ', "unknown": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


BAD_OPTIONS = {
    "empty": ("register", "", ["empty"]),
    "not JSON": ("register", "<html>Bad Gateway</html>", ["JSON"]),
    "cut short": ("assert", json.dumps(GET)[:-9], ["JSON"]),
    "not UTF-8": ("assert", b'{"challenge": "\xff\xfe"}', ["UTF-8"]),
    "not an object": ("assert", [1, 2], ["object"]),
    "no challenge": ("assert", without(GET, "challenge"), ["challenge"]),
    "no user": ("register", without(CREATE, "user"), ["user"]),
    "no user id": ("register", {**CREATE, "user": {"name": "alice"}}, ["user.id"]),
    "long user id": ("register", {**CREATE, "user": {"name": "a", "id": b64url(bytes(65))}}, ["user.id", "64"]),
    "challenge is not base64": ("assert", {**GET, "challenge": "not base64!"}, ["challenge"]),
    "request options to register": ("register", GET, ["assert"]),
    "creation options to assert": ("assert", CREATE, ["register"]),
    "foreign rp id": ("assert", {**GET, "rpId": "example.org"}, ["example.org", "example.com"]),
    "rp id that is only a string suffix": ("assert", {**GET, "rpId": "ample.com"}, ["ample.com"]),
    "rp id below the origin": ("register", {**CREATE, "rp": {"id": "a.example.com", "name": "A"}}, ["a.example.com"]),
    "public suffix": ("assert", {**GET, "rpId": "com"}, ["public suffix"]),
    "too large": ("assert", padded(GET, MEBIBYTE + 1), ["1 MiB"]),
    "too deep": ("assert", nested(65), ["64"]),
    "far too deep": ("assert", "[" * 500_000, ["64"]),
    "too many allowed": ("assert", {**GET, "allowCredentials": descriptors(1025)}, ["allowCredentials", "024"]),
    "too many excluded": ("register", {**CREATE, "excludeCredentials": descriptors(1025)}, ["excludeCred", "024"]),
    "id too long": ("assert", {**GET, "allowCredentials": descriptors(1, 1024)}, ["allowCredentials", "023"]),
}

AT_THE_LIMITS = {
    "size": padded(GET, MEBIBYTE),
    "depth": nested(64),
    "list length": {**GET, "allowCredentials": descriptors(1024)},
    "id length": {**GET, "allowCredentials": descriptors(1, 1023)},
}

BAD_ARGUMENTS = [
    (["assert"], ["--origin"]),
    (["assert", "--origin", "http://example.com"], ["https"]),
    (["assert", "--origin", "example.com"], ["origin"]),
    (["assert", "--origin", "https://192.0.2.1"], ["192.0.2.1"]),
    (["assert", "--origin", ORIGIN, "missing.json"], ["missing.json"]),
    (["assert", "--origin", ORIGIN, "/dev/zero"], ["1 MiB"]),
    (["assert", "--origin", ORIGIN, "--timeout", "soon"], ["--timeout"]),
    (["assert", "--origin", ORIGIN, "--timeout", "-1"], ["--timeout"]),
    (["assert", "--origin", ORIGIN, "--timeout", "nan"], ["--timeout"]),
    (["assert", "--origin", ORIGIN, "--device", "floppy"], ["floppy"]),
    (["assert", "--origin", ORIGIN, "--pin", "1234"], ["--pin"]),
    (["assert", "--origin"], ["--origin"]),
    (["asert"], ["asert"]),
]


@pytest.fixture
def was_reached(keyway):
    """Puts a listening socket in the key's place, and tells whether anything connected."""
    with socket.socket(socket.AF_UNIX) as key:
        key.bind(str(keyway.folder / "key"))
        key.listen()
        keyway.env["KEYWAY_DEVICE"] = f"socket:{keyway.folder}/key"
        yield lambda: bool(select.select([key], [], [], 0)[0])


@pytest.mark.parametrize("case", BAD_OPTIONS)
def test_bad_options(keyway, was_reached, case):
    command, options, words = BAD_OPTIONS[case]

    keyway(command, "--origin", ORIGIN, input=options).fails(2, *words)

    assert not was_reached()


@pytest.mark.parametrize(("arguments", "words"), BAD_ARGUMENTS, ids=[" ".join(case[0]) for case in BAD_ARGUMENTS])
def test_bad_arguments(keyway, was_reached, arguments, words):
    keyway(*arguments, input=GET).fails(2, *words)

    assert not was_reached()


def test_good_options_do_reach_the_key(keyway, was_reached):
    keyway.start("assert", "--origin", ORIGIN, input=GET)

    wait_until(was_reached, "a connection")


@pytest.mark.parametrize("case", AT_THE_LIMITS)
def test_input_at_a_limit_is_taken(keyway, case):
    keyway("assert", "--origin", ORIGIN, "--device", "virtual", input=AT_THE_LIMITS[case]).fails(4)


def test_control_characters_do_not_reach_the_terminal(keyway):
    result = keyway("assert", "--origin", ORIGIN, input={**GET, "rpId": "\x1b]0;title\x07.example.org"}).fails(2)

    assert "\x1b" not in result.stderr and "\x07" not in result.stderr
