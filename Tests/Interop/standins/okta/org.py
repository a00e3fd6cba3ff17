"""The org: its settings, its state, and the route from a request to an endpoint."""

import re
import secrets
import time

from jwcrypto.jwk import JWK

from ..web import Refusal, Request, Response, WebServer
from . import answers, challenges, discovery, enrollments
from .checks import Schema
from .errors import api_response
from .oauth import SignIn
from .records import AUTHENTICATORS, MANAGE, Challenge, Device, Enrollment, Token, User, new_id

_OAUTH = r"/oauth2(?:/([\w-]+))?/v1"

# Patterns for `inject` and `seen`.
ORGANIZATION = r"GET /\.well-known/okta-organization"
DISCOVERY = r"GET /\.well-known/app-authenticator-configuration"
KEYS = f"GET {_OAUTH}/keys"
TOKEN = f"POST {_OAUTH}/token"
ENROLL = f"POST {AUTHENTICATORS}"
UPDATE = f"PATCH {AUTHENTICATORS}/([^/]+)"
DELETE = f"DELETE {AUTHENTICATORS}/([^/]+)"
PULL = f"GET {AUTHENTICATORS}/([^/]+)/push/notifications"
ANSWER = f"POST (?:{AUTHENTICATORS}/challenge|/api/v1/authn/factors/[^/]+/transactions)/([^/]+)/verify"

_ROUTES = {
    ORGANIZATION: discovery.organization,
    DISCOVERY: discovery.authenticators,
    r"GET (?:/oauth2/([\w-]+))?/\.well-known/openid-configuration": discovery.openid_configuration,
    KEYS: discovery.keys,
    f"GET {_OAUTH}/authorize": lambda org, *arguments: org.sign_in.authorize(*arguments),
    f"POST {_OAUTH}/device/authorize": lambda org, *arguments: org.sign_in.authorize_device(*arguments),
    TOKEN: lambda org, *arguments: org.sign_in.token(*arguments),
    ENROLL: enrollments.enroll,
    UPDATE: enrollments.update,
    DELETE: enrollments.delete,
    PULL: enrollments.pull,
    ANSWER: answers.verify,
}


class OktaOrg(WebServer):
    """Each setting is also an attribute that a test may change later.

    With `custom_domain` the org has a second origin, 127.0.0.1, which all its links and challenges name.
    """

    def __init__(
        self,
        *,
        user_verification: str = "PREFERRED",
        key_protection: str = "ANY",
        ciba: bool = True,
        pipeline: str = "idx",
        custom_domain: bool = False,
        token_lifetime: int = 3600,
        certificate: str | None = "valid",
    ):
        super().__init__(certificate)
        self.user_verification = user_verification
        self.key_protection = key_protection
        self.ciba = ciba
        self.pipeline = pipeline
        self.custom_domain = custom_domain
        self.token_lifetime = token_lifetime
        self.id, self.client_id, self.authenticator_id = new_id("00o"), new_id("0oa"), new_id("aut")
        self.schema = Schema()
        self.sign_in = SignIn(self)
        self.users: list[User] = []
        self.devices: list[Device] = []
        self.enrollments: list[Enrollment] = []
        self.challenges: list[Challenge] = []
        self.tokens: dict[str, Token] = {}
        self.used_jtis: set[str] = set()
        self._signing_keys: dict[str | None, list[JWK]] = {}

    @property
    def link_origin(self) -> str:
        return self.url.replace("localhost", "127.0.0.1") if self.custom_domain else self.url

    def add_user(self, username: str) -> User:
        self.users.append(User(username))
        return self.users[-1]

    def access_token(self, user: User, *scopes: str) -> str:
        """A token as if `user` had signed in; by default with the `manage` scope."""
        text = ".".join(secrets.token_urlsafe(length) for length in (60, 450, 256))
        self.tokens[text] = Token(user, set(scopes or ["openid", MANAGE]), time.time() + self.token_lifetime)
        return text

    def challenge(
        self,
        enrollment: Enrollment,
        *,
        app: str = "Payroll",
        user_verification: str = "NONE",
        binding_message: str | None = None,
        context: dict | None = None,
        **claims,
    ) -> Challenge:
        """Adds a pending challenge, which a `binding_message` makes a CIBA one.

        `claims` and `context` add to or replace the claims and their challengeContext; the value `...` leaves one out.
        With `authorizationServerId="default"`, that server's own key signs it.
        """
        ciba = {} if binding_message is None else {"transactionType": "CIBA", "bindingMessage": binding_message}
        claims = {"appInstanceName": app, "userVerification": user_verification} | claims
        return self._list(challenges.make(self, enrollment, ciba | (context or {}), claims))

    def bad_challenge(self, enrollment: Enrollment, kind: str) -> Challenge:
        """Adds a pending challenge that is spoilt in one of the ways in BAD_CHALLENGES."""
        challenge = challenges.make(self, enrollment, {}, {"appInstanceName": new_id("Unverified app ")})
        challenges.BAD_CHALLENGES[kind](self, challenge)
        return self._list(challenge)

    def signing_keys(self, server: str | None = None) -> list[JWK]:
        """The published keys of the org's authorization server, or of a custom one. The last one signs."""
        if server not in self._signing_keys:
            self._signing_keys.setdefault(server, [challenges.new_signing_key()])
        return self._signing_keys[server]

    def rotate_signing_key(self, server: str | None = None, *, keep_old: bool = True):
        old = self.signing_keys(server) if keep_old else []
        self._signing_keys[server] = [*old, challenges.new_signing_key()]

    def origin_of(self, request: Request) -> str:
        """The one of the org's origins that `request` was sent to."""
        return self.link_origin if self.link_origin.endswith(f"//{request.headers.get('host')}") else self.url

    def handle(self, request: Request) -> Response:
        for pattern, endpoint in _ROUTES.items():
            if route := re.fullmatch(pattern, request.line):
                return endpoint(self, request, *route.groups())
        raise Refusal(api_response("E0000008"), "no such endpoint")

    def _list(self, challenge: Challenge) -> Challenge:
        self.challenges.append(challenge)
        return challenge
