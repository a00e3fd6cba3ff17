"""The application around the ceremonies: accounts, sessions, options, and the life of a challenge."""

import hmac
import os
import secrets
import time
from copy import copy
from dataclasses import replace
from typing import NamedTuple

from support import b64url

from . import client_data, registration, sign_in
from .reading import bytes_member, member
from .records import Account, Ceremony, Database, Session
from .settings import REGISTRATION, SIGN_IN, Crashed, Refused, Settings, require

TIMEOUT = 300


class Reply(NamedTuple):
    status: int
    body: dict  # The options, or an `error`.
    cookie: str
    signed_in: str | None


class RelyingParty:
    def __init__(self, settings: Settings | None = None):
        self.settings = self._everywhere = settings or Settings()
        self.database = Database()
        self._sessions: dict[str, Session] = {}
        self._issued: dict[tuple[str, str], Ceremony] = {}  # For the fault challenge-global.
        self._secret = os.urandom(32)

    def call(self, verb: str, cookie: str | None, body) -> Reply:
        """One request. `body` is the account's name for a `begin` verb, and the response for a `finish` verb."""
        if cookie not in self._sessions:
            cookie = self._open(Session())
        elif self.settings.has("challenge-in-cookie"):
            # Each cookie stands for the state that it was set with, as a signed cookie does.
            cookie = self._open(Session(**{name: copy(value) for name, value in vars(self._sessions[cookie]).items()}))
            self._sessions[cookie].signed_in = None
        session = self._sessions[cookie]
        if route := self._everywhere.fault_only_in:
            is_named = getattr(session.pending.get(SIGN_IN), "name", None)
            taken = REGISTRATION if verb.endswith(REGISTRATION) else "named" if is_named else "usernameless"
            self.settings = self._everywhere if taken == route else replace(self._everywhere, fault=None)
        try:
            status, result = 200, getattr(self, "_" + verb.replace("-", "_"))(session, body)
        except (Refused, Crashed) as error:
            status, result = 400 if isinstance(error, Refused) else 500, {"error": str(error)}
        return Reply(status, result, cookie, session.signed_in and session.signed_in.name)

    def _open(self, session):
        cookie = secrets.token_hex(16)
        self._sessions[cookie] = session
        return cookie

    def _begin_registration(self, session, name):
        settings = self.settings
        require(name, "no account was named")
        if name not in self.database.accounts:
            handle = f"{name}@example.com".encode() if settings.has("handle-is-email") else os.urandom(32)
            account = Account(name, handle.hex().encode() * 2 if settings.has("handle-too-long") else handle)
            self.database.accounts[name] = self.database.handles[account.handle] = account
            session.made.append(account)
        account = self.database.accounts[name]
        require(account in session.made, "another visitor's account")
        options = {
            "rp": {"id": self.settings.rp_id, "name": "Example"},
            "user": {"id": b64url(account.handle), "name": name, "displayName": name},
            "pubKeyCredParams": [{"type": "public-key", "alg": algorithm} for algorithm in settings.algorithms],
            "excludeCredentials": _descriptors(account.credentials),
            "authenticatorSelection": {
                "residentKey": settings.resident_key,
                "requireResidentKey": settings.resident_key == "required",
                "userVerification": settings.user_verification,
            },
            "attestation": settings.attestation,
            "extensions": {"credProps": True},
        }
        return self._begin(REGISTRATION, session, options, name=name, account=account)

    def _begin_sign_in(self, session, name):
        require(self.settings.named if name else self.settings.usernameless, "there is no such sign-in")
        account = self.database.accounts.get(name)
        allowed = ()
        if name:
            # 14.6.2: a name with no credential gets a made-up one, the same each time.
            allowed = tuple(account.credentials if account else ()) or (
                hmac.digest(self._secret, name.encode(), "sha256"),
            )
        options = {
            "rpId": self.settings.rp_id,
            "allowCredentials": _descriptors(allowed),
            "userVerification": self.settings.user_verification,
        }
        return self._begin(SIGN_IN, session, options, name=name or None, account=account, allowed=allowed)

    def _begin(self, kind, session, options, **state):
        challenge = os.urandom(8 if self.settings.has("challenge-short") else 32)
        if self.settings.has("challenge-constant"):
            challenge = hmac.digest(self._secret, kind.encode(), "sha256")
        ceremony = Ceremony(challenge, deadline=time.monotonic() + TIMEOUT, **state)
        session.pending[self._slot(kind)] = ceremony
        if self.settings.has("challenge-global"):
            self._issued[kind, b64url(challenge)] = ceremony
        return {"publicKey": {**options, "challenge": b64url(challenge), "timeout": TIMEOUT * 1000}}

    def _slot(self, kind):
        return "challenge" if self.settings.has("challenge-one-slot") else kind

    def _finish_registration(self, session, sent):
        if self.settings.has("stored-before-client-data") and REGISTRATION in session.pending:
            registration.finish(sent, session.pending[REGISTRATION].account, self.database, self.settings)
            self._answered(REGISTRATION, session, sent)
            return {}
        ceremony = self._answered(REGISTRATION, session, sent)
        account = ceremony.account
        if self.settings.has("challenge-one-slot", "challenge-if-pending") and account not in session.made:
            require(session.made, "nobody is signed in")
            account = session.made[-1]
        registration.finish(sent, account, self.database, self.settings)
        return {}

    def _finish_sign_in(self, session, sent):
        session.signed_in = None
        ceremony = self._answered(SIGN_IN, session, sent)
        session.signed_in = sign_in.finish(sent, ceremony, session, self.database, self.settings)
        return {}

    def _answered(self, kind, session, sent):
        """Checks the envelope and the client data. Any answer, right or wrong, spends the visitor's challenge."""
        settings = self.settings
        take = session.pending.get if settings.has("challenge-kept") else session.pending.pop
        ceremony = take(self._slot(kind), None)

        require(member(sent, "type", str) == "public-key", "not a public key credential")
        require(bytes_member(sent, "id") == bytes_member(sent, "rawId") or settings.has("ids-uncompared"), "two ids")
        if settings.has("attachment-closed"):
            require(sent.get("authenticatorAttachment") in ("platform", "cross-platform", None), "unknown attachment")
        response = member(sent, "response", dict)
        if settings.has("members-assumed") and ("attestationObject" in response) != (kind == REGISTRATION):
            raise Crashed("KeyError")
        data = client_data.read(bytes_member(response, "clientDataJSON"), settings)
        client_data.check_type(data, kind, settings)

        if settings.has("challenge-global"):
            ceremony = self._issued.pop((kind, str(data.get("challenge"))), None)
        if ceremony is None and settings.has("challenge-if-pending"):
            ceremony = Ceremony(None)
        else:
            require(ceremony and time.monotonic() < ceremony.deadline, "no ceremony is under way")
            client_data.check_challenge(data, ceremony.challenge, settings)
        client_data.check_origin(data, settings)
        return ceremony


def _descriptors(identifiers):
    return [{"type": "public-key", "id": b64url(identifier)} for identifier in identifiers]
