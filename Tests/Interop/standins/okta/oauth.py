"""Access tokens: by device grant, by code with PKCE, and for maintenance by an enrollment's own key."""

import secrets
import socket
import time
import urllib.request
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from ..web import Request, Response
from .errors import oauth_response, require
from .jose import ClientJWT
from .pkce import check_verifier
from .records import MAINTENANCE_MANAGE, MAINTENANCE_READ, MANAGE, User

DEVICE_CODE = "urn:ietf:params:oauth:grant-type:device_code"
AUTHORIZATION_CODE = "authorization_code"
JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer"


@dataclass
class _Grant:
    server: str | None
    scopes: list[str]
    code_challenge: str = ""
    interval: float = 0
    next_poll: float = 0


class SignIn:
    """The org's OAuth endpoints. A test may change any attribute that `__init__` explains."""

    def __init__(self, org):
        self.user: User | None = None  # Who signs in. None: the org's first user.
        self.denies = False  # The user refuses.
        self.grants = {DEVICE_CODE, AUTHORIZATION_CODE, JWT_BEARER}  # What the app may use.
        self.scopes = {"openid", "profile", MANAGE, MAINTENANCE_MANAGE, MAINTENANCE_READ}  # What it may ask for.
        self.redirect_uri = f"http://127.0.0.1:{_free_port()}/callback"  # The only one registered.
        self.user_code = "RGTCFDTL"
        self.interval = 1  # Seconds between polls of the device grant. Polling sooner is a complaint.
        self.device_errors: list[str] = []  # Replies to the next polls, such as "authorization_pending".
        self.serves_inactive_enrollments = True  # Whether they get maintenance tokens is unconfirmed.
        self._org = org
        self._pending: dict[str, _Grant] = {}

    def redirect_for(self, url: str) -> str:
        """Where the org sends a browser that opens this authorization URL."""
        if not url.startswith(self._org.url + "/"):
            raise ValueError(f"{url} is not the org's")
        response = self._org.answer(Request("GET", url.removeprefix(self._org.url)))
        if response.status != 302:
            raise ValueError(f"the org refused the authorization request: {response.json()}")
        return dict(response.headers)["Location"]

    def browse(self, url: str) -> str:
        """Opens the authorization URL, follows the redirect to the client, and returns the page that it shows."""
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.HTTPHandler())
        with opener.open(self.redirect_for(url), timeout=60) as page:
            return page.read().decode()

    def authorize(self, request: Request, server: str | None) -> Response:
        query = request.query
        self._check_client(query, AUTHORIZATION_CODE)
        require(query.get("redirect_uri") == self.redirect_uri, "redirect_uri is not registered", "invalid_request")
        method = query.get("response_type"), query.get("code_challenge_method")
        require(method == ("code", "S256"), "only the code flow with S256 is allowed", "invalid_request")
        require(query.get("state") and query.get("code_challenge"), "no state or code_challenge", "invalid_request")
        code = self._remember(_Grant(server, self._scopes(query), query["code_challenge"]))
        result = {"error": "access_denied"} if self.denies else {"code": code}
        separator = "&" if urlsplit(self.redirect_uri).query else "?"
        location = self.redirect_uri + separator + urlencode(result | {"state": query["state"]})
        return Response(302, headers=[("Location", location)])

    def authorize_device(self, request: Request, server: str | None) -> Response:
        form = _form(request)
        self._check_client(form, DEVICE_CODE)
        return Response.of(
            {
                "device_code": self._remember(_Grant(server, self._scopes(form), interval=self.interval)),
                "user_code": self.user_code,
                "verification_uri": f"{self._org.url}/activate",
                "verification_uri_complete": f"{self._org.url}/activate?user_code={self.user_code}",
                "expires_in": 600,
                "interval": self.interval,
            }
        )

    def token(self, request: Request, server: str | None) -> Response:
        form = _form(request)
        self._check_client(form, form.get("grant_type"))
        require("authorization" not in request.headers, "a native app has no secret", "invalid_client")
        if form["grant_type"] == JWT_BEARER:
            require(server is None, "maintenance tokens come from the org server", "invalid_grant")
            return self._maintenance_token(request, form)
        code = form.get("device_code" if form["grant_type"] == DEVICE_CODE else "code")
        grant = self._pending.get(code)
        require(grant and grant.server == server, "the code is unknown or spent", "invalid_grant")
        if not grant.code_challenge:
            if error := self._poll(grant):
                return oauth_response(error)
        else:
            check_verifier(form.get("code_verifier", ""), grant.code_challenge)
            require(form.get("redirect_uri") == self.redirect_uri, "redirect_uri has changed", "invalid_grant")
        del self._pending[code]
        return self._issue(self.user or self._org.users[0], grant.scopes)

    def _poll(self, grant: _Grant) -> str | None:
        require(time.monotonic() >= grant.next_poll, f"polled again within {grant.interval} s", "slow_down")
        error = self.device_errors.pop(0) if self.device_errors else "access_denied" if self.denies else None
        grant.interval += 5 if error == "slow_down" else 0
        grant.next_poll = time.monotonic() + grant.interval
        return error

    def _maintenance_token(self, request: Request, form: dict) -> Response:
        scopes, jwt = self._scopes(form), ClientJWT(form.get("assertion", ""), "invalid_grant")
        require({*scopes} <= {MAINTENANCE_MANAGE, MAINTENANCE_READ}, "only maintenance scopes", "invalid_scope")
        require(jwt.claims.get("iss") == "urn:okta:devices:app:authenticator", "iss is not allowed", "invalid_token")
        method_id = jwt.claims.get("methodEnrollmentId")
        enrollment = next((each for each in self._org.enrollments if each.method_id == method_id), None)
        require(enrollment, "methodEnrollmentId is no push method's id", "invalid_grant")
        jwt.verify(
            self._org, enrollment.possession_key, "JWT", sub=enrollment.user.id, aud=self._org.origin_of(request)
        )
        active = all(record.status == "ACTIVE" for record in (enrollment, enrollment.device, enrollment.user))
        require(active or self.serves_inactive_enrollments, "the enrollment is not active", "invalid_grant")
        return self._issue(enrollment.user, scopes)

    def _check_client(self, parameters: dict, grant_type: str | None):
        require(parameters.get("client_id") == self._org.client_id, "unknown client_id", "invalid_client")
        require(grant_type in self.grants, f"the app may not use the grant {grant_type}", "unauthorized_client")

    def _scopes(self, parameters: dict) -> list[str]:
        scopes = parameters.get("scope", "").split(" ")
        require({*scopes} <= self.scopes, f"not all of {scopes} are granted to the app", "invalid_scope")
        return scopes

    def _remember(self, grant: _Grant) -> str:
        code = secrets.token_urlsafe(24)
        self._pending[code] = grant
        return code

    def _issue(self, user: User, scopes: list[str]) -> Response:
        token = {"token_type": "Bearer", "access_token": self._org.access_token(user, *scopes)}
        return Response.of(token | {"expires_in": self._org.token_lifetime, "scope": " ".join(scopes)})


def _form(request: Request) -> dict:
    require(request.media_type == "application/x-www-form-urlencoded", "the body is not a form", "invalid_request")
    return request.form


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
