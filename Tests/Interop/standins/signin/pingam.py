"""PingAM's OAuth endpoints, which give tokens for a journey's session."""

import re

from ..okta.errors import require
from ..pingam import PingAM
from ..web import Request, Response, faults
from .oauth import Provider, form, redirect

_ENDPOINTS = {
    "authorization_endpoint": "authorize",
    "token_endpoint": "access_token",
    "userinfo_endpoint": "userinfo",
    "revocation_endpoint": "token/revoke",
    "end_session_endpoint": "connect/endSession",
}


class OAuthAM(PingAM):
    """With `wants_consent`, authorize shows a page unless the request gives consent.

    As in Ping's cloud, the issuer names its port, and is the realm's short path wherever it was discovered.
    """

    def __init__(self, *arguments, wants_consent: bool = False, **options):
        super().__init__(*arguments, **options)
        self.wants_consent = wants_consent
        self.oauth = Provider("terminal", lambda grant: self.oauth.new_secret())

    @property
    def issuer(self) -> str:
        return f"{self.base_url}/oauth2{self.realm_path}".rstrip("/")

    @property
    def secrets(self) -> set[str]:
        return {*self.oauth.secrets, *self.sessions, *(user.password for user in self.users.values())}

    def token_file(self, seconds_left: int = -1) -> dict:
        return self.oauth.token_file(self.issuer, "alice", seconds_left)

    def handle(self, request: Request) -> Response:
        if not request.path.startswith("/am/oauth2/"):
            return super().handle(request)
        long_path = "/realms/root" + "".join(f"/realms/{name}" for name in self._realm_names())
        realm = f"(?:{long_path}|{self.realm_path.rstrip('/')})"
        endpoint = re.sub(f"^/am/oauth2{realm}/", "", request.path)
        if endpoint == "authorize":
            return self._authorize(request)
        sent = f"{request.target} {request.headers} {request.form}"
        require(not any(session in sent for session in self.sessions), "needs no session token", "invalid_request")
        match request.method, endpoint:
            case "GET", ".well-known/openid-configuration":
                endpoints = {name: f"{self.issuer}/{path}" for name, path in _ENDPOINTS.items()}
                return Response.of({"issuer": self.issuer} | endpoints)
            case "POST", "access_token":
                return self.oauth.token(request, self.issuer)
            case "GET", "userinfo":
                return self.oauth.userinfo(request)
            case "POST", "token/revoke":
                return self.oauth.revoke(request)
        require(False, "no such endpoint", "not_found")

    def _authorize(self, request: Request) -> Response:
        version = request.headers.get("accept-api-version", "").replace(" ", "")
        require(version == "resource=2.1,protocol=1.0", f"Accept-API-Version is {version!r}", "invalid_request")
        session = request.headers.get(self.cookie_name.lower())
        require(session, f"no session token in the header {self.cookie_name}", "invalid_request")
        require(session not in request.query.values(), "a session token in a URL gets logged", "invalid_request")
        if session not in self.sessions:
            return Response(302, headers=[("Location", f"{self.base_url}/UI/Login?realm={self.realm_path}")])
        parameters = request.query | (form(request) if request.method == "POST" else {})
        consent = parameters.pop("decision", None), parameters.pop("csrf", None)
        require(consent in [(None, None), ("allow", session)], "consent needs decision and csrf", "invalid_request")
        grant = self.oauth.begin(self.issuer, self.sessions[session].name, parameters, "response_type")
        if "authorization_code" not in self.oauth.grant_types:
            return redirect(error="unauthorized_client", error_description="Refused.", state=parameters["state"])
        if self.wants_consent and consent == (None, None):
            return faults.html_page(200)(self, request)
        code = self.oauth.code_for(grant)
        return redirect(code=code, iss=self.issuer, state=parameters["state"], client_id=self.oauth.client_id)
