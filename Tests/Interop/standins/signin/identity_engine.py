"""Okta Identity Engine's Interaction Code flow: interact, and the remediations under /idp/idx."""

from dataclasses import dataclass, field

from ..okta.errors import oauth_response, require
from ..web import Request, Response
from .keys import ASSERTION, ATTESTATION
from .oauth import Grant, check_members, form

_ION = "application/ion+json; okta-version=1.0.0"
_ACCEPTS = "application/json; okta-version=1.0.0"
_EMAIL = {"id": "aut0email", "key": "okta_email", "type": "email", "methods": [{"type": "email"}]}
_PASSWORD = {"id": "aut0password", "key": "okta_password", "type": "password", "methods": [{"type": "password"}]}
_KEY = {"id": "aut0key", "key": "webauthn", "type": "security_key", "methods": [{"type": "webauthn"}]}
_CREDENTIALS = {"password": {"passcode"}, "key": ASSERTION, "enroll": ATTESTATION}


def error_messages(key: str, text: str = "Refused.") -> dict:
    """The `messages` member of a reply. The default text says nothing, so a client must go by the key."""
    return {"messages": {"type": "array", "value": [{"message": text, "i18n": {"key": key}, "class": "ERROR"}]}}


@dataclass
class Detour:
    """A reply with the forms `names`. The only way on is to post `body` to the last of them."""

    names: list[str]
    body: dict = field(default_factory=dict)
    members: dict = field(default_factory=dict)  # More members of the reply.
    form: dict = field(default_factory=dict)  # More members of each form.
    challenge: dict | None = None  # An `authenticatorChallenge`, whose `cancel` is then the way on.
    wants_okta_verify: bool = False  # The status is 401, with the header that Okta Verify intercepts.


class IdentityEngine:
    """One sign-in at a time. Each reply has a new state handle, and only what it offers is accepted."""

    def __init__(self, org):
        self._org = org
        self._grant: Grant | None = None
        self._interaction_handle = self._state_handle = ""
        self._offered: set[str] = set()
        self._way_on: tuple = ()  # The current detour's path and body, and what gives the reply after it.

    def interact(self, request: Request, issuer: str) -> Response:
        self._grant = self._org.oauth.begin(issuer, self._org.user.id, form(request))
        if "interaction_code" not in self._org.oauth.grant_types:
            return oauth_response("unauthorized_client")
        self._interaction_handle = self._org.oauth.new_secret()
        return Response.of({"interaction_handle": self._interaction_handle})

    def step(self, request: Request, path: str) -> Response:
        body, types = request.json(), (request.headers.get("content-type"), request.headers.get("accept"))
        if path == "/introspect":
            require(types == (_ION, _ION), f"Content-Type and Accept are {types}", "E0000149")
            require(body == {"interactionHandle": self._interaction_handle}, "not the interaction handle")
            return self._detour("start", self._identify_form) or self._identify_form()
        allowed = types[0] in ("application/json", _ACCEPTS) and types[1] in (_ACCEPTS, _ION)
        require(allowed, f"Content-Type and Accept are {types}", "E0000149")
        require(body.pop("stateHandle", None) == self._state_handle, "not the newest stateHandle")
        if self._way_on:
            (*wanted, then), self._way_on = self._way_on, ()
            require([path, body] == wanted, f"got {path} {body}, but the way on is {wanted}")
            return then()
        require(path in self._offered, "this remediation was not offered", "E0000008")
        match path:
            case "/cancel":
                return self._identify_form()
            case "/identify":
                return self._identify(body)
            case "/challenge/answer":
                check_members(body, {"credentials"})
                return self._answer(body["credentials"], retry=self._challenge)
        check_members(body, {"authenticator"})
        check_members(body["authenticator"], {"id"}, {"methodType"})
        require(body["authenticator"]["id"] == self._wanted["id"], f"only {self._wanted['key']} can be answered")
        return self._challenge()

    @property
    def _wanted(self) -> dict:
        return _PASSWORD if self._org.next_factor == "password" else _KEY

    def _detour(self, place: str | int, then) -> Response | None:
        """Takes the next detour at `place` out of the policy."""
        if not (waiting := self._org.policy.detours.get(place)):
            return None
        detour = waiting.pop(0)
        path = "/poll/cancel" if detour.challenge else "/" + "".join(detour.names[-1:])
        self._way_on = path, detour.body, lambda: self._detour(place, then) or then()
        reply = self._reply([(name, f"/{name}", [], detour.form) for name in detour.names], detour.members).json()
        if detour.challenge:
            cancel = self._remediation("cancel-polling", path, [], {})
            reply["authenticatorChallenge"] = {"type": "object", "value": detour.challenge | {"cancel": cancel}}
        if place == "start":
            del reply["user"]
        if detour.wants_okta_verify:
            return Response.of(reply, 401, [("WWW-Authenticate", 'Oktadevicejwt realm="Okta Device"')])
        return Response.of(reply)

    def _identify_form(self, status: int = 200, **members) -> Response:
        fields = [{"name": "identifier", "required": True}, {"name": "rememberMe", "type": "boolean"}]
        fields += [self._credentials()] if self._org.policy.password_with_name else []
        return self._reply([("identify", "/identify", fields, {})], members, status)

    def _identify(self, body: dict) -> Response:
        with_password = self._org.policy.password_with_name
        check_members(body, {"identifier", "credentials"} if with_password else {"identifier"}, {"rememberMe"})
        require(self._org.knows(body["identifier"]), "no such user", "E0000004")
        return self._answer(body["credentials"], retry=self._identify_form) if with_password else self._next()

    def _answer(self, credentials: dict, retry) -> Response:
        org, factor = self._org, self._org.next_factor
        check_members(credentials, _CREDENTIALS[factor])
        if factor == "key":
            org.keys.verify(credentials, org.keys)
        elif factor == "enroll":
            org.keys.enroll(credentials)
        elif not org.accepts_password(credentials["passcode"]):
            key = "errors.E0000004" if org.policy.password_with_name else "incorrectPassword"
            return retry(401, **error_messages(key))
        org.proved.append(factor)
        return self._next()

    def _next(self) -> Response:
        org = self._org
        if detour := self._detour(len(org.proved), self._next):
            return detour
        if org.next_factor:
            return self._reply([self._selection()], {}) if org.policy.selects else self._challenge()
        presets = {"grant_type": "interaction_code", "client_id": org.client_id}
        presets["interaction_code"] = org.oauth.code_for(self._grant)
        fields = [{"name": name, "required": True, "value": value} for name, value in presets.items()]
        success = {"name": "issue", "href": org.oauth_url(self._grant.issuer, "token"), "method": "POST"}
        success["value"] = [*fields, {"name": "code_verifier", "required": True}]
        return self._reply([], {"successWithInteractionCode": success})

    def _selection(self) -> tuple:
        options = []
        for index, each in enumerate([_EMAIL, self._wanted]):
            presets = {"id": each["id"], "methodType": each["methods"][0]["type"]}
            fields = [{"name": name, "value": value, "mutable": False} for name, value in presets.items()]
            relation = f"$.authenticators.value[{index}]"
            options.append({"label": each["type"], "value": {"form": {"value": fields}}, "relatesTo": relation})
        fields = [{"name": "authenticator", "type": "object", "options": options}]
        if self._org.next_factor == "enroll":
            return "select-authenticator-enroll", "/credential/enroll", fields, {}
        return "select-authenticator-authenticate", "/challenge", fields, {}

    def _challenge(self, status: int = 200, **members) -> Response:
        name, member, current = "challenge-authenticator", "currentAuthenticator", self._wanted
        match self._org.next_factor:
            case "password":
                member = "currentAuthenticatorEnrollment"
            case "key":
                current = _KEY | {"contextualData": {"challengeData": self._org.keys.request_options()}}
            case "enroll":
                name = self._org.policy.enrollment
                current = _KEY | {"contextualData": {"activationData": self._org.keys.creation_options()}}
        answer = name, "/challenge/answer", [self._credentials()], {"relatesTo": [f"$.{member}"]}
        return self._reply([self._selection(), answer], members | {member: {"value": current}}, status)

    def _credentials(self) -> dict:
        names = sorted(_CREDENTIALS[self._org.next_factor])
        fields = [{"name": name, "required": True, "secret": name == "passcode"} for name in names]
        return {"name": "credentials", "type": "object", "required": True, "form": {"value": fields}}

    def _reply(self, remediations: list[tuple], members: dict, status: int = 200) -> Response:
        """Each remediation is its name, its path, its fields, and any other members."""
        self._state_handle = self._org.oauth.new_secret()
        self._offered = {"/cancel", *(path for _, path, *_ in remediations)}
        enrollments = [_EMAIL, _PASSWORD, *(_KEY | {"credentialId": key.id} for key in self._org.keys)]
        body = {
            "version": "1.0.0",
            "stateHandle": self._state_handle,
            "authenticators": {"type": "array", "value": [_EMAIL, self._wanted]},
            "authenticatorEnrollments": {"type": "array", "value": enrollments},
            "cancel": self._remediation("cancel", "/cancel", [], {}),
        }
        if "/identify" not in self._offered:
            body["user"] = {"type": "object", "value": {"id": self._org.user.id, "identifier": self._org.user.username}}
        if remediations:
            body["remediation"] = {"type": "array", "value": [self._remediation(*each) for each in remediations]}
        return Response(status, Response.of(body | members).body, [("Content-Type", _ION)])

    def _remediation(self, name: str, path: str, fields: list[dict], more: dict) -> dict:
        handle = {"name": "stateHandle", "required": True, "value": self._state_handle, "mutable": False}
        href = f"{self._org.link_origin}/idp/idx{path}"
        return {"name": name, "href": href, "method": "POST", "accepts": _ACCEPTS, "value": [*fields, handle]} | more
