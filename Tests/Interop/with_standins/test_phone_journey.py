"""Ping journeys with the simulated phone, whose tunnel is under TLS here."""

import json
from pathlib import Path

import pytest

from standins.pingam import PingAM, nodes
from support import unb64url
from support.desk import desk_with_phone
from support.servers import PyWebAuthn


@pytest.fixture
def desk(keyway):
    with desk_with_phone(keyway, "second-adapter", tls=True) as desk:
        yield desk


@pytest.fixture
def am():
    with PingAM("8.0", mode="metadata") as am:
        am.add_user("alice", "correct horse")
        am.journey("Register", nodes.Login(), nodes.WebAuthnRegistration())
        am.journey("SignIn", nodes.Username(), nodes.WebAuthnAuthentication())
        yield am


def log_in(desk, am, journey, **behaviour):
    answers, roots = desk.keyway.folder / "answers.json", desk.keyway.folder / "roots.pem"
    answers.write_text(json.dumps({"User Name": "alice", "Password": "correct horse"}))
    roots.write_text(Path(am.ca_file).read_text() + Path(desk.phone.ca_file).read_text())
    server = ["--server", am.base_url, "--realm", am.realm, "--ca-file", roots, "--answers", answers]
    terminal = desk.keyway.on_terminal("journey", "login", *server, "--journey", journey, "--device", "phone")
    desk.phone.scan(lambda: terminal.screen, **behaviour)
    return terminal.wait()


def test_register_and_sign_in(desk, am):
    log_in(desk, am, "Register", redirects=5, fragments=True).ok()
    token = log_in(desk, am, "SignIn").json()["tokenId"]

    alice = am.users["alice"]
    assert am.sessions[token] is alice
    assert am.last("WebAuthnAuthentication").outcome == "success"
    assert [unb64url(device.credential_id) for device in alice.webauthn_devices] == [desk.phone.passkeys[0].id]
    assert am.complaints == []


def test_a_refusal_on_the_phone_reaches_the_server(desk, am):
    log_in(desk, am, "Register", status=0x27).fails(6, "declined on the phone")

    assert am.last("WebAuthnRegistration").details["error"] == "NotAllowedError"


def test_a_tunnel_that_is_not_trusted_or_redirects_for_ever(desk, am):
    desk.run("register", PyWebAuthn().creation_options()).fails(1, "certificate", "not trusted")
    log_in(desk, am, "Register", fault="redirect-loop", at="connect").fails(1, "redirects more than 5 times")
