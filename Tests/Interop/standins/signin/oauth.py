"""What AM and Okta do alike for a public OAuth client: codes with PKCE, refresh, user info and revocation."""

import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from jwcrypto.jwk import JWK
from jwcrypto.jwt import JWT

from ..okta.errors import oauth_response, require
from ..okta.pkce import check_verifier
from ..web import Request, Response

REDIRECT_URI = "http://localhost/callback"

# Patterns for `inject` and `seen`, on either server.
DISCOVERY = r"GET .*/\.well-known/openid-configuration"
AUTHORIZE = r"(?:GET|POST) .*/oauth2/.*authorize"
TOKEN = r"POST .*/(?:access_token|v1/token)"
USERINFO = r"GET .*/userinfo"
REVOKE = r"POST .*/revoke"

_START = {"client_id", "redirect_uri", "scope", "state", "code_challenge", "code_challenge_method"}
_OPTIONAL = {"nonce", "acr_values", "max_age", "prompt", "login_hint", "ui_locales", "display"}


@dataclass(eq=False)
class Grant:
    issuer: str
    subject: str
    parameters: dict[str, str]  # Those of the request that began it.
    revoked: bool = False

    @property
    def scopes(self) -> list[str]:
        return self.parameters["scope"].split(" ")


def form(request: Request) -> dict[str, str]:
    require(request.media_type == "application/x-www-form-urlencoded", "the body is not a form", "invalid_request")
    require(re.fullmatch(rb"[\w.~*%+=&-]*", request.body), "the form is not percent-encoded", "invalid_request")
    require(len(parse_qsl(request.body.decode())) == len(request.form), "empty or repeated fields", "invalid_request")
    return request.form


def check_members(given: dict, required: set[str], optional: set[str] = frozenset()):
    why = f"got {sorted(given)}, but wants {sorted(required)} and allows {sorted(optional)}"
    require(required <= given.keys() <= required | optional, why, "invalid_request")


def redirect(**parameters: str) -> Response:
    return Response(302, headers=[("Location", f"{REDIRECT_URI}?{urlencode(parameters)}")])


class Provider:
    """A test may change any attribute that `__init__` explains. `mint` makes the text of a grant's access token."""

    def __init__(self, client_id: str, mint: Callable[[Grant], str]):
        self.client_id = client_id
        self.grant_types = {"authorization_code", "interaction_code", "refresh_token"}  # What the app may use.
        self.rotates = True  # A refresh spends its token and brings a new one. Otherwise it brings none.
        self.id_claims: dict = {}  # Add to or replace the ID token's claims; the value `...` leaves one out.
        self.grants: list[Grant] = []
        self.issued: list[dict] = []  # Every token response.
        self.refreshes = 0
        self.secrets: set[str] = set()
        self._mint = mint
        self._codes: dict[str, Grant] = {}
        self._access_tokens: dict[str, Grant] = {}
        self._refresh_tokens: dict[str, Grant] = {}
        self._signing_key = JWK.generate(kty="EC", crv="P-256")

    def new_secret(self, tail: str = "") -> str:
        self.secrets.add(secret := secrets.token_urlsafe(24) + tail)
        return secret

    def begin(self, issuer: str, subject: str, parameters: dict[str, str], *also_required: str) -> Grant:
        """Checks the parameters of an authorize or interact request."""
        check_members(parameters, _START | {*also_required}, _OPTIONAL)
        require(parameters["client_id"] == self.client_id, "unknown client_id", "invalid_client")
        require(parameters["redirect_uri"] == REDIRECT_URI, "redirect_uri is not registered", "invalid_request")
        require(parameters.get("response_type", "code") == "code", "only codes are given", "invalid_request")
        require(parameters["code_challenge_method"] == "S256", "only S256 is allowed", "invalid_request")
        require(len(parameters["state"]) >= 16, "state is too short to be random", "invalid_request")
        require(re.fullmatch(r"\S+( \S+)*", parameters["scope"]), "scopes are joined by one space", "invalid_scope")
        self.grants.append(Grant(issuer, subject, parameters))
        return self.grants[-1]

    def code_for(self, grant: Grant) -> str:
        self._codes[code := self.new_secret()] = grant
        return code

    def token(self, request: Request, issuer: str) -> Response:
        fields = self._client_form(request)
        match grant_type := fields.get("grant_type"):
            case "refresh_token":
                return self._refresh(fields, issuer)
            case "authorization_code":
                check_members(fields, {"grant_type", "client_id", "code_verifier", "code", "redirect_uri"})
            case "interaction_code":
                check_members(fields, {"grant_type", "client_id", "code_verifier", grant_type}, {"redirect_uri"})
        grant = self._codes.pop(fields.get("code") or fields.get("interaction_code"), None)
        require(grant and grant.issuer == issuer, "the code is unknown or spent", "invalid_grant")
        require(fields.get("redirect_uri", REDIRECT_URI) == REDIRECT_URI, "redirect_uri has changed", "invalid_grant")
        self.secrets.add(fields["code_verifier"])
        check_verifier(fields["code_verifier"], grant.parameters["code_challenge"])
        return Response.of(self._issue(grant, with_refresh_token=True, nonce=grant.parameters.get("nonce", ...)))

    def userinfo(self, request: Request) -> Response:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        require(scheme == "Bearer" and token in self._access_tokens, "not an access token", "invalid_token")
        grant = self._access_tokens[token]
        return oauth_response("invalid_token") if grant.revoked else Response.of({"sub": grant.subject, "name": "Åda"})

    def revoke(self, request: Request) -> Response:
        fields = self._client_form(request)
        check_members(fields, {"client_id", "token"}, {"token_type_hint"})
        grant = (self._access_tokens | self._refresh_tokens).get(fields["token"])
        require(grant, "the token was never issued, or is spent", "invalid_request")
        grant.revoked = True
        return Response.of({})

    def token_file(self, issuer: str, subject: str, seconds_left: int) -> dict:
        tokens = self._issue(Grant(issuer, subject, {"scope": "openid profile"}), with_refresh_token=True)
        return tokens | {"issuer": issuer, "client_id": self.client_id, "expires_at": int(time.time()) + seconds_left}

    def _client_form(self, request: Request) -> dict[str, str]:
        fields = form(request)
        require(not request.query, "parameters belong in the form", "invalid_request")
        require("authorization" not in request.headers, "a public client has no secret", "invalid_client")
        require(fields.get("client_id") == self.client_id, "unknown client_id", "invalid_client")
        return fields

    def _refresh(self, fields: dict[str, str], issuer: str) -> Response:
        check_members(fields, {"grant_type", "client_id", "refresh_token"}, {"scope"})
        grant = self._refresh_tokens.get(fields["refresh_token"])
        require(grant and grant.issuer == issuer, "the refresh token is unknown or spent", "invalid_grant")
        if "refresh_token" not in self.grant_types:
            return oauth_response("unauthorized_client")
        if grant.revoked:
            return oauth_response("invalid_grant")
        if self.rotates:
            del self._refresh_tokens[fields["refresh_token"]]
        self.refreshes += 1
        return Response.of(self._issue(grant, with_refresh_token=self.rotates))

    def _issue(self, grant: Grant, *, with_refresh_token: bool, **claims) -> dict:
        tokens = {"access_token": self._mint(grant)}
        self._access_tokens[tokens["access_token"]] = grant
        if with_refresh_token:
            tokens["refresh_token"] = self.new_secret("+/=&")  # It comes back whole only in a form that is encoded.
            self._refresh_tokens[tokens["refresh_token"]] = grant
        if "openid" in grant.scopes:
            tokens["id_token"] = self._id_token(grant, claims)
        self.secrets.update(tokens.values())
        self.issued.append(tokens | {"token_type": "Bearer", "expires_in": 3600, "scope": grant.parameters["scope"]})
        return self.issued[-1]

    def _id_token(self, grant: Grant, more: dict) -> str:
        now = int(time.time())
        claims = {"iss": grant.issuer, "sub": grant.subject, "aud": self.client_id, "iat": now, "exp": now + 3600}
        claims = {name: value for name, value in (claims | more | self.id_claims).items() if value is not ...}
        token = JWT({"alg": "ES256"}, claims)
        token.make_signed_token(self._signing_key)
        return token.serialize()
