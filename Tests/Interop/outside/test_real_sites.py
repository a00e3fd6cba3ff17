"""Real servers' replies go into Keyway unedited, and the servers accept what comes out."""

import json

import pytest

from rigs import sites
from rigs.sites import PASSWORD, Visitor


@pytest.fixture
def answer(keyway):
    """Pipes a server's reply into a command, on a key with a PIN, and returns the output as it came."""
    keyway.env.update(KEYWAY_DEVICE=keyway.serve(pin="1234").device, KEYWAY_PIN="1234")
    return lambda command, visitor, reply: keyway(command, "--origin", visitor.origin, input=reply).ok().stdout


def test_django_allauth(keyway, answer):
    api = "/_allauth/browser/v1"
    visit = Visitor(sites.allauth(keyway))
    visit(f"{api}/auth/session", expect=401)
    visit(f"{api}/auth/login", {"username": "alice", "password": PASSWORD})
    visit(f"{api}/auth/reauthenticate", {"password": PASSWORD})
    credential = answer("register", visit, visit(f"{api}/account/authenticators/webauthn?passwordless"))
    visit(f"{api}/account/authenticators/webauthn", {"name": "key", "credential": json.loads(credential)})

    visit = Visitor(visit.origin)
    visit(f"{api}/auth/session", expect=401)
    assertion = answer("assert", visit, visit(f"{api}/auth/webauthn/login"))
    visit(f"{api}/auth/webauthn/login", {"credential": json.loads(assertion)})
    assert json.loads(visit(f"{api}/auth/session"))["data"]["user"]["username"] == "alice"


def test_flask_security(keyway, answer):
    def ceremony(command, visit, path, body):
        reply = visit(path, body)
        state = json.loads(reply)["response"]["wan_state"]
        return json.loads(visit(f"{path}/{state}", {"credential": answer(command, visit, reply)}))

    visit = Visitor(sites.flask_security(keyway))
    visit("/login", {"email": "alice@example.com", "password": PASSWORD})
    ceremony("register", visit, "/wan-register", {"name": "key", "usage": "first"})

    visit = Visitor(visit.origin)
    visit("/wan-register", expect=401)
    ceremony("assert", visit, "/wan-signin", {})
    assert [key["name"] for key in json.loads(visit("/wan-register"))["response"]["registered_credentials"]] == ["key"]


@pytest.mark.slow
def test_gitea(keyway, answer):
    def with_password(origin):
        visit = Visitor(origin)
        visit("/user/login")
        visit("/user/login", form={"user_name": "alice", "password": PASSWORD})
        return visit

    def is_signed_in(visit):
        return "alice@example.com" in visit("/user/settings")

    origin = sites.gitea(keyway)
    visit = with_password(origin)
    assert is_signed_in(visit)
    options = visit("/user/settings/security/webauthn/request_register", form={"name": "key"})
    visit("/user/settings/security/webauthn/register", answer("register", visit, options), expect=201)

    # The key is now a second factor, and also a passkey.
    for visit, start, finish in [
        (with_password(origin), "assertion", "assertion"),
        (Visitor(origin), "passkey/assertion", "passkey/login"),
    ]:
        assert not is_signed_in(visit)
        visit(f"/user/webauthn/{finish}", answer("assert", visit, visit(f"/user/webauthn/{start}")))
        assert is_signed_in(visit)
