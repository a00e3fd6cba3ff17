"""Okta Classic's authentication API, under /api/v1/authn."""

import re

from ..okta.errors import api_response, require
from ..web import Request, Response
from .keys import ASSERTION, ATTESTATION, Key
from .oauth import check_members

_KEY = {"factorType": "webauthn", "provider": "FIDO"}
_ONE_TIME_CODE = {"id": "ost0code", "factorType": "token:software:totp", "provider": "GOOGLE"}


class Classic:
    """One sign-in at a time. As in the recorded replies, it keeps one state token throughout."""

    def __init__(self, org):
        self._org = org
        self._state_token: str | None = None
        self._challenged: str | None = None  # The path that the latest challenge is to be answered at.

    def step(self, request: Request, path: str) -> Response:
        org = self._org
        require(request.media_type == request.headers.get("accept") == "application/json", "Accept or Content-Type")
        require(request.query.keys() <= {"rememberDevice"}, f"unknown parameters in {request.query}")
        body = request.json()
        if path == "":
            check_members(body, {"username", "password"})
            if not org.accepts_password(body["password"]) or not org.knows(body["username"]):
                return api_response("E0000004")
            self._state_token = org.oauth.new_secret()
            return self._proved("password")
        require(body.pop("stateToken", "") == self._state_token, "not this sign-in's stateToken", "E0000011")
        if path == "/cancel":
            self._state_token = None
            return Response.of({})
        if org.next_factor == "enroll":
            return self._enroll(path, body)
        route = re.fullmatch(r"/factors/(?:webauthn|fwf(\d+))/verify", path)
        require(route and (route[1] or org.policy.all_keys_member), "this link was not offered", "E0000008")
        offered = [org.keys[int(route[1])]] if route[1] else org.keys
        if not body:
            return self._challenge(path, offered, all_at_once=not route[1])
        require(path == self._challenged, "this factor has no challenge")
        check_members(body, ASSERTION)
        org.keys.verify(body, offered)
        return self._proved("key")

    def _proved(self, factor: str) -> Response:
        org = self._org
        org.proved.append(factor)
        self._challenged = None
        if org.next_factor == "enroll":
            factors = [each | {"_links": {"enroll": self._link("/factors")}} for each in (_ONE_TIME_CODE, _KEY)]
            return self._reply("MFA_ENROLL", {"factors": factors})
        if org.next_factor == "key":
            factors = [_ONE_TIME_CODE, *map(self._factor, org.keys)]
            links = [{"_links": {"verify": self._link(f"/factors/{each['id']}/verify")}} for each in factors]
            embedded = {"factors": [each | link for each, link in zip(factors, links, strict=True)]}
            if org.keys and org.policy.all_keys_member:
                all_keys = {"next": self._link("/factors/webauthn/verify")}
                embedded["factorTypes"] = [{"factorType": "webauthn", "_links": all_keys}]
            return self._reply("MFA_REQUIRED", embedded)
        self._state_token = None
        org.session_tokens.add(token := org.oauth.new_secret())
        return Response.of({"status": "SUCCESS", "sessionToken": token})

    def _challenge(self, path: str, offered: list[Key], all_at_once: bool) -> Response:
        self._challenged = path
        challenge = {"challenge": self._org.keys.request_options()}
        if all_at_once:
            embedded = challenge | {self._org.policy.all_keys_member: [*map(self._factor, offered)]}
        else:
            embedded = {"factor": self._factor(offered[0]) | {"_embedded": challenge}}
        return self._reply("MFA_CHALLENGE", embedded, next=self._link(path))

    def _enroll(self, path: str, body: dict) -> Response:
        if path == "/factors":
            require(body == _KEY, f"only {_KEY} can be enrolled here")
            self._challenged = "/factors/fwfnew/lifecycle/activate"
            factor = _KEY | {"id": "fwfnew", "_embedded": {"activation": self._org.keys.creation_options()}}
            return self._reply("MFA_ENROLL_ACTIVATE", {"factor": factor}, next=self._link(self._challenged))
        require(path == self._challenged, "this link was not offered", "E0000008")
        check_members(body, ATTESTATION)
        self._org.keys.enroll(body)
        return self._proved("enroll")

    def _factor(self, key: Key) -> dict:
        return _KEY | {"id": f"fwf{self._org.keys.index(key)}", "profile": {"credentialId": key.id}}

    def _link(self, path: str) -> dict:
        return {"href": f"{self._org.link_origin}/api/v1/authn{path}", "hints": {"allow": ["POST"]}}

    def _reply(self, status: str, embedded: dict, **links: dict) -> Response:
        links["cancel"] = self._link("/cancel")
        return Response.of({"status": status, "stateToken": self._state_token, "_embedded": embedded, "_links": links})
