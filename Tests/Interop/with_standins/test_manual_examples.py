"""The scripts in signing-in.md and extensions.md do what their pages say."""

import re
import secrets

import pytest

from standins.web import Response, WebServer
from support import PROJECT, unb64url
from support.clients import PIN, new_key
from support.servers import PyWebAuthn


def script(page, heading):
    text = (PROJECT / "docs" / page).read_text()
    return re.search(rf"^## {heading}\n.*?```sh\n(.*?)```", text, re.DOTALL | re.MULTILINE)[1]


class Site(WebServer):
    """Keeps its challenge by a session cookie, and has py_webauthn check the answer."""

    pending = signed_in = None

    def handle(self, request):
        session = request.cookies.get("session", "")
        if request.line == "POST /login/options" and request.json() == {"username": "alice"}:
            self.pending = secrets.token_hex()
            return self.with_session(self.pending, {"data": {"options": self.party.request_options()}})
        if request.line == "POST /login/finish" and session == self.pending:
            self.party.authenticate(request.json())
            self.signed_in = secrets.token_hex()
            return self.with_session(self.signed_in, {"status": "ok"})
        if request.line == "GET /account" and session == self.signed_in:
            return Response.of({"user": "alice"})
        return Response.of({"error": "not logged in"}, 401)

    def with_session(self, session, document):
        return Response.of(document, headers=[("Set-Cookie", f"session={session}; Path=/; HttpOnly")])


def test_the_whole_sign_in(keyway, served_key):
    with Site(None) as site:
        site.party = PyWebAuthn(rp_id="localhost", origin=site.url)
        site.party.register(keyway("register", "--origin", site.url, input=site.party.creation_options()).json())

        run = keyway.start_program("sh", "-c", script("signing-in.md", "A whole sign-in"), env={"site": site.url})

        assert run.wait().ok().stdout.endswith('{"user": "alice"}')


@pytest.mark.parametrize("pin", [PIN, None], ids=["with a secret", "with none"])
def test_the_prf_example_prints_a_secret_or_fails(keyway, pin):
    env = {"KEYWAY_DEVICE": new_key(keyway, pin=pin).device, "KEYWAY_PIN": pin}

    result = keyway.start_program("sh", "-c", script("extensions.md", "prf"), env=env).wait()

    if pin:
        assert len(unb64url(result.ok().stdout.strip())) == 32
    else:
        assert result.returncode != 0 and result.stdout == "" and "no prf secret" in result.stderr
