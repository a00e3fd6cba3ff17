"""Closed descriptors, bytes that are not UTF-8, and outside text that could mislead at a terminal."""

import json
import os

import pytest

from standins import base64url
from support.servers import ORIGIN, PyWebAuthn, register

QUICK = ["register", "--rp", "example.com", "--user", "alice"]
NOT_UTF8 = os.fsdecode(b"caf\xe9")
PIN = "4711"


def closing(*descriptors):
    return {"preexec_fn": lambda: [os.close(descriptor) for descriptor in descriptors], "timeout": 20}


@pytest.fixture
def key_with_pin(keyway):
    keyway.env.update(KEYWAY_DEVICE=f"virtual:{keyway.create_key(pin=PIN)}", KEYWAY_PIN=PIN)


class TestClosedDescriptors:
    @pytest.mark.parametrize("arguments", [["assert", "--origin", ORIGIN], [*QUICK, "--pin-file", "-"]])
    def test_closed_input_is_an_error(self, keyway, arguments):
        keyway(*arguments, **closing(0)).fails(2, "standard input", "closed")

    def test_no_credential_is_made_when_it_cannot_be_printed(self, keyway, key_with_pin):
        keyway(*QUICK, "--discoverable", **closing(1)).fails(1, "standard output", "closed")

        assert keyway("credentials", "list", "--json").json() == []

    def test_descriptors_that_are_not_needed_may_be_closed(self, keyway, key_with_pin):
        assert keyway(*QUICK, **closing(0, 2)).json()["type"] == "public-key"


class TestBytesThatAreNotUTF8:
    def test_path_is_not_replaced_by_another(self, keyway):
        keyway("virtual", "create", NOT_UTF8).fails(2, "argument 3", "UTF-8")

        assert not list(keyway.folder.glob("caf*"))

    @pytest.mark.parametrize(
        ("variable", "prefix"), [("KEYWAY_PIN", ""), ("KEYWAY_DEVICE", "virtual:"), ("KEYWAY_FALLBACK", "virtual:")]
    )
    def test_variable_is_named_and_not_shown(self, keyway, key_with_pin, variable, prefix):
        result = keyway(*QUICK, env={variable: prefix + NOT_UTF8}).fails(2, variable, "UTF-8")

        assert "caf" not in result.stderr

    def test_new_pin_is_not_set(self, keyway, served_key):
        keyway("pin", "set", env={"KEYWAY_NEW_PIN": NOT_UTF8}).fails(2, "KEYWAY_NEW_PIN", "UTF-8")

        assert keyway("pin", "status", "--json").json()["set"] is False


@pytest.mark.parametrize("character", ["\u202e", "\u2066", "\u200f", "\u2028", "\U000e0041"], ids=ascii)
def test_json_escapes_invisible_characters_and_keeps_their_value(keyway, key_with_pin, character):
    name = f"é{character}b"
    keyway("register", "--rp", "example.com", "--user", name, "--discoverable").ok()

    listed = keyway("credentials", "list", "--json")
    refused = keyway("credentials", "delete", f"no{character}such", "--json")

    assert listed.json()[0]["name"] == name
    assert character not in listed.stdout + refused.stderr


def test_top_origin_marks_the_ceremony_as_a_frames(keyway, served_key):
    server = PyWebAuthn()
    register(keyway, server)
    arguments = ["assert", "--origin", ORIGIN, "--top-origin"]

    response = keyway(*arguments, "HTTP://127.0.0.1:8000/shop", input=server.request_options()).json()

    client_data = json.loads(base64url.decode(response["response"]["clientDataJSON"]))
    assert list(client_data.items())[2:] == [
        ("origin", ORIGIN),
        ("crossOrigin", True),
        ("topOrigin", "http://127.0.0.1:8000"),
    ]
    keyway(*arguments, "http://shop.example", input=server.request_options()).fails(2, "top origin", "not secure")
