"""An Okta org that signs its user in with a password and security keys, and gives OAuth tokens for that."""

import re
from dataclasses import dataclass, field

from ..okta import OktaOrg
from ..okta.errors import require
from ..web import Request, Response
from .classic import Classic
from .identity_engine import Detour, IdentityEngine
from .keys import Keys
from .oauth import Provider, redirect

_ENDPOINTS = {
    "authorization_endpoint": "authorize",
    "token_endpoint": "token",
    "userinfo_endpoint": "userinfo",
    "revocation_endpoint": "revoke",
    "end_session_endpoint": "logout",
}


@dataclass
class Policy:
    # What the user must prove, in order: "password", "key", or "enroll" for a new key. Classic begins with a password.
    factors: list[str] = field(default_factory=lambda: ["password", "key"])
    all_keys_member: str | None = "factors"  # Classic: where one challenge lists all keys. None: only key by key.
    password_with_name: bool = False  # Identity Engine: the `identify` form has the password.
    selects: bool = True  # Identity Engine: each factor must first be picked from a list.
    # Identity Engine: steps that ask for no factor, by where they come: "start", or after that many factors.
    detours: dict[str | int, list[Detour]] = field(default_factory=dict)
    enrollment: str = "enroll-authenticator"  # Identity Engine: the name of the form for a new key.


class SignInOrg(OktaOrg):
    """With `custom_domain`, the issuer and all links name the org's second origin."""

    def __init__(self, **options):
        super().__init__(**options)
        self.user = self.add_user("ada+cli@acme.example")
        self.user.id = self.user.id[:20]  # As long as Okta's, so that it is valid base64url.
        self.employee_number = "e1815"
        self.password = 'corréct "horse" & battery+'
        self.policy = Policy()
        self.keys = Keys(self)
        self.oauth = Provider(self.client_id, lambda grant: self.access_token(self.user, *grant.scopes))
        self.passwords: list[str] = []  # Every one that was sent.
        self.proved: list[str] = []  # The factors accepted in the latest sign-in.
        self.session_tokens: set[str] = set()  # Those not yet spent.
        self._device_cookies: dict[str, str] = {}
        self._classic, self._identity_engine = Classic(self), IdentityEngine(self)

    @property
    def secrets(self) -> set[str]:
        return {*self.oauth.secrets, self.password, *self.passwords}

    @property
    def next_factor(self) -> str | None:
        return next(iter(self.policy.factors[len(self.proved) :]), None)

    def issuer(self, server: str | None = None) -> str:
        return f"{self.link_origin}/oauth2/{server}" if server else self.link_origin

    def oauth_url(self, issuer: str, endpoint: str) -> str:
        return f"{issuer}/oauth2/v1/{endpoint}" if issuer == self.issuer() else f"{issuer}/v1/{endpoint}"

    def token_file(self, seconds_left: int = -1, server: str | None = None) -> dict:
        return self.oauth.token_file(self.issuer(server), self.user.id, seconds_left)

    def knows(self, name: str) -> bool:
        """Okta takes a login in any case, with or without its domain, and may take other identifiers."""
        return name.lower() in (self.user.username, self.user.username.partition("@")[0], self.employee_number)

    def accepts_password(self, password: str) -> bool:
        self.passwords.append(password)
        return password == self.password

    def handle(self, request: Request) -> Response:
        if route := re.fullmatch(r"POST /(api/v1/authn|idp/idx)(?!.*/transactions/)(.*)", request.line):
            return self._step(request, *route.groups())
        if route := re.fullmatch(r"GET (?:/oauth2/([\w-]+))?/\.well-known/openid-configuration", request.line):
            issuer = self.issuer(route[1])
            endpoints = {name: self.oauth_url(issuer, path) for name, path in _ENDPOINTS.items()}
            return Response.of(super().handle(request).json() | {"issuer": issuer} | endpoints)
        if route := re.fullmatch(r"/oauth2(?:/([\w-]+))?/v1/(\w+)", request.path):
            issuer = self.issuer(route[1])
            match request.method, route[2]:
                case "GET", "authorize":
                    return self._authorize(request, issuer)
                case "POST", "interact" if self.pipeline == "idx":
                    return self._identity_engine.interact(request, issuer)
                case "POST", "token" if not request.form.get("grant_type", "").startswith("urn:"):
                    return self.oauth.token(request, issuer)
                case "GET", "userinfo":
                    return self.oauth.userinfo(request)
                case "POST", "revoke":
                    return self.oauth.revoke(request)
        return super().handle(request)

    def _step(self, request: Request, api: str, path: str) -> Response:
        """Takes a step of the org's pipeline. Within one sign-in, the cookie `DT` must come back."""
        require((api == "idp/idx") == (self.pipeline == "idx"), f"the org's pipeline is {self.pipeline}", "E0000008")
        if path in ("", "/introspect"):
            self.proved, self._device_cookies = [], {}
        host = request.headers["host"]
        if host in self._device_cookies:
            require(request.cookies.get("DT") == self._device_cookies[host], "the cookie DT was not kept")
        response = (self._identity_engine if self.pipeline == "idx" else self._classic).step(request, path)
        cookie = self._device_cookies.setdefault(host, self.oauth.new_secret())
        response.headers.append(("Set-Cookie", f"DT={cookie}; Path=/; Secure; HttpOnly"))
        return response

    def _authorize(self, request: Request, issuer: str) -> Response:
        query = request.query
        grant = self.oauth.begin(issuer, self.user.id, query, "response_type", "sessionToken", "prompt")
        require(query["prompt"] == "none", "prompt is not none", "invalid_request")
        require(query["sessionToken"] in self.session_tokens, "the sessionToken is unknown or spent", "invalid_request")
        self.session_tokens.remove(query["sessionToken"])
        if "authorization_code" not in self.oauth.grant_types:
            return redirect(error="unauthorized_client", error_description="Refused.", state=query["state"])
        return redirect(code=self.oauth.code_for(grant), state=query["state"])
