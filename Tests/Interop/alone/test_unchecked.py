"""`--unchecked` lets a tester get bad results as far as the server, and works with no key but a virtual one."""

import hashlib
import json

import pytest
from webauthn.helpers.exceptions import InvalidAuthenticationResponse

from support import unb64url
from support.clients import creation_options
from support.servers import ORIGIN, PyWebAuthn, register
from support.wiretap import MAKE_CREDENTIAL, Wiretap


def client_data(credential):
    return json.loads(unb64url(credential["response"]["clientDataJSON"]))


@pytest.mark.parametrize(
    "origin", ["http://web:8000", "https://evil.example", "android:apk-key-hash:Ab_c", "HTTPS://example.com:443/", '"é']
)
def test_any_text_is_the_origin_as_it_was_given(keyway, served_key, origin):
    server = PyWebAuthn(origin=origin)

    server.register(keyway("register", "--unchecked", "--origin", origin, input=server.creation_options()).json())


def test_the_rp_id_is_the_origins_host_if_the_options_name_none(keyway, served_key):
    options = creation_options() | {"rp": {"name": "Web"}}

    made = keyway("register", "--unchecked", "--origin", "http://web:8000", "--top-origin", "x", input=options).json()

    assert unb64url(made["response"]["authenticatorData"])[:32] == hashlib.sha256(b"web").digest()
    assert client_data(made)["topOrigin"] == "x"
    keyway("register", "--unchecked", "--origin", "android:x", input=options).fails(2, "rp id")


def test_a_result_without_user_presence_reaches_the_server(keyway, served_key):
    server = PyWebAuthn()
    register(keyway, server)
    served_key.control("fault", "no-presence")
    keyway("assert", "--origin", ORIGIN, input=server.request_options()).fails(1, "presence")
    served_key.control("fault", "no-presence")

    assertion = keyway("assert", "--unchecked", "--origin", ORIGIN, input=server.request_options()).json()

    with pytest.raises(InvalidAuthenticationResponse, match="present"):
        server.authenticate(assertion)


@pytest.mark.parametrize(
    "other", [["--device", "nfc"], ["--device", "remote:x"], ["--fallback", "phone"]], ids=" ".join
)
def test_every_device_must_be_virtual(keyway, other):
    arguments = ["register", "--unchecked", "--origin", ORIGIN, "--device", "virtual", *other]

    keyway(*arguments, input=creation_options()).fails(2, "--unchecked", other[1])

    assert not keyway.home.exists()


def test_a_socket_that_another_program_serves_is_refused_before_any_ceremony(keyway, served_key):
    with Wiretap(served_key.socket) as wire:
        arguments = ["register", "--unchecked", "--origin", ORIGIN, "--device", wire.device]
        keyway(*arguments, input=creation_options()).fails(2, "--unchecked")

    assert wire.requests(MAKE_CREDENTIAL) == []


def test_an_rp_id_that_is_no_domain_name_may_be_given_as_a_flag(keyway):
    command = ["register", "--rp", "web:8000", "--user", "alice", "--device", "virtual"]

    made = keyway(*command, "--unchecked").json()

    decoded = keyway("decode", "--json", input=made).json()
    assert decoded["authenticatorData"]["rpIdHash"] == hashlib.sha256(b"web:8000").hexdigest()
    keyway(*command).fails(2, "not a domain name")
