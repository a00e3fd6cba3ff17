"""The server: its settings, its state, and the route from a URL to an endpoint."""

import json
import re
import secrets
from urllib.parse import unquote, urlencode

from ..web import Refusal, Request, Response, WebServer, faults
from . import account
from .authenticate import BALANCER_COOKIE, BALANCER_VALUE, authenticate
from .journey import Node, Outcome, Run
from .rest import refusal
from .users import User

VERSIONS = ("6.5", "7.0", "7.1", "8.0", "8.1")
MODES = ("script", "metadata")


class PingAM(WebServer):
    """`realm` may be "/" or nested ("alpha/europe"). `sticky=False` does without the load-balancer cookie.

    With `keeps_all_keys=False`, binding again replaces the user's record for that device id.
    """

    def __init__(
        self,
        version: str = "8.0",
        mode: str = "metadata",
        *,
        realm: str = "alpha",
        cookie_name: str = "6ac6499e9da2071",
        sticky: bool = True,
        keeps_all_keys: bool = True,
        certificate: str | None = "valid",
    ):
        super().__init__(certificate)
        self.version = (6, 5, 3) if version == "6.5" else tuple(map(int, version.split(".")))
        if mode not in MODES or (mode == "metadata" and self.version < (6, 5, 3)):
            raise ValueError(f"AM {version} has no {mode} mode")
        self.mode = mode
        self.realm = realm
        self.realm_path = "/" + realm.strip("/")
        self.cookie_name = cookie_name
        self.sticky = sticky
        self.keeps_all_keys = keeps_all_keys
        self.users: dict[str, User] = {}
        self.anonymous = self._user("anonymous", "", "anonymous", "anonymous")
        self.journeys: dict[str, list[Node]] = {}
        self.sessions: dict[str, User] = {}
        self.waiting: dict[str, Run] = {}
        self.suspended: dict[str, Run] = {}
        self.outcomes: list[Outcome] = []
        self.answers: dict[str, object] = {}
        self.emails: list[str] = []

    @property
    def base_url(self) -> str:
        """The server's URL with its context path. `url` is its origin."""
        return self.url + "/am"

    def add_user(self, name: str, password: str = "", *, id: str | None = None, display_name: str | None = None):
        """Give a UUID as `id` for a user of the cloud product."""
        self.users[name] = self._user(name, password, id or name, display_name or name)
        return self.users[name]

    def journey(self, name: str, *nodes: Node):
        """Defines or replaces a journey. The first one defined is the realm's default."""
        self.journeys[name] = list(nodes)

    def last(self, node: str) -> Outcome:
        """How the node of this class name last ended."""
        for outcome in reversed(self.outcomes):
            if outcome.node == node:
                return outcome
        raise LookupError(f"no {node} node has ended; outcomes: {self.outcomes}; complaints: {self.complaints}")

    def open_session(self, user: User) -> str:
        token = f"{secrets.token_urlsafe(20)}.*AAJTSQACMDE{secrets.token_urlsafe(45)}..*"
        self.sessions[token] = user
        return token

    def expire_journeys(self):
        """Forgets every journey under way, suspended ones too."""
        self.waiting.clear()
        self.suspended.clear()

    def start(self, journey: str) -> dict:
        """The journey's first step, without HTTP."""
        return self._post("?" + urlencode({"authIndexType": "service", "authIndexValue": journey}), b"", self.url)

    def submit(self, step: dict, origin: str | None = None) -> dict:
        """The next step, success or failure, without HTTP. `origin` is the Origin header; by default the server's."""
        return self._post("", json.dumps(step).encode(), origin or self.url)

    def token_of(self, request: Request) -> str | None:
        return request.headers.get(self.cookie_name.lower()) or request.cookies.get(self.cookie_name)

    def session_user(self, request: Request) -> User | None:
        return self.sessions.get(self.token_of(request))

    def handle(self, request: Request) -> Response:
        route = re.fullmatch(r"/am/json((?:/realms/[^/]+)*)/(.+)", request.path)
        if not route:
            raise Refusal(faults.html_page(404)(self, request), "not under /am/json")
        realms, resource = route.groups()
        if request.method == "GET" and unquote(resource) == "serverinfo/*":
            return Response.of({"_id": "*", "cookieName": self.cookie_name, "secureCookie": True, "realm": "/"})
        realm = unquote(re.sub(r"^/realms/root\b", "", realms).replace("/realms/", "/")) or "/"
        if realm != self.realm_path:
            raise refusal(404, f'Realm "{realm}" not found')
        if (request.method, resource) == ("POST", "authenticate"):
            return authenticate(self, request)
        if (request.method, resource.rstrip("/")) == ("POST", "sessions"):
            return account.sessions(self, request)
        if devices := re.fullmatch(r"users/([^/]+)/devices/2fa/(webauthn|binding)(?:/([^/]+))?", resource):
            return account.devices(self, request, *devices.groups())
        raise refusal(404, f"Resource '{resource}' not found")

    def _realm_names(self) -> list[str]:
        return [name for name in self.realm_path.split("/") if name]

    def _user(self, name: str, password: str, id: str, display_name: str) -> User:
        realms = "".join(f"o={name}," for name in reversed(self._realm_names()))
        return User(name, password, id, f"id={id},ou=user,{realms}ou=services,ou=am-config", display_name)

    def _post(self, query: str, body: bytes, origin: str) -> dict:
        realms = "".join(f"/realms/{name}" for name in ["root", *self._realm_names()])
        headers = {
            "content-type": "application/json",
            "accept-api-version": "resource=2.1, protocol=1.0",
            "cookie": f"{BALANCER_COOKIE}={BALANCER_VALUE}",
            "origin": origin,
        }
        return self.answer(Request("POST", f"/am/json{realms}/authenticate{query}", headers, body)).json()
