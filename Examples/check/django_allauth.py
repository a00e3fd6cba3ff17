"""django-allauth's headless API through Django's test client, with no socket. In a test that may use the database:

    report = keyway_webauthn.check(AllauthDriver(), origin="https://localhost")
    assert report.ok, str(report)

Passkey login must be on, and e-mail verification and rate limits off.
"""

from typing import Any

from django.test import Client

Visitor = dict[str, Any]


def call(visitor: Visitor, path: str, body: object = None) -> Any:
    """The reply's JSON, or None for a refusal. The client raises what a view raises, which counts as an error."""
    client, url = Client(headers={"host": "localhost"}), f"/_allauth/browser/v1{path}"
    client.cookies.load(visitor)
    reply = client.post(url, body, "application/json", secure=True) if body else client.get(url, secure=True)
    visitor.update({name: cookie.value for name, cookie in client.cookies.items()})
    if reply.status_code == 429 or reply.status_code >= 500:
        raise RuntimeError(f"HTTP {reply.status_code}")
    return reply.json() if reply.status_code == 200 else None


def password(account: str) -> dict[str, str]:
    return {"username": account, "password": "only for keyway check"}


def sign_in_path(account: str) -> str:
    """A sign-in that names the account is the second factor, after the password."""
    return "/auth/webauthn/authenticate" if account else "/auth/webauthn/login"


class AllauthDriver:
    def begin_registration(self, visitor: Visitor, account: str) -> Any:
        call(visitor, "/auth/signup", password(account))
        call(visitor, "/auth/reauthenticate", password(account))
        return call(visitor, "/account/authenticators/webauthn?passwordless")

    def finish_registration(self, visitor: Visitor, account: str, response: object) -> Any:
        return call(visitor, "/account/authenticators/webauthn", {"credential": response})

    def begin_sign_in(self, visitor: Visitor, account: str) -> Any:
        if account:
            call(visitor, "/auth/login", password(account))
        return call(visitor, sign_in_path(account))

    def finish_sign_in(self, visitor: Visitor, account: str, response: object) -> Any:
        reply = call(visitor, sign_in_path(account), {"credential": response})
        return reply and reply["data"]["user"]["username"]
