"""Verifying an assertion, but for its client data: 7.2 steps 5 to 7, and 15 to 25."""

import json
from hashlib import sha256

from . import authenticator_data, keys
from .authenticator_data import AT, BE
from .reading import bytes_member
from .settings import Crashed, Refused, require


def finish(sent, ceremony, session, database, settings):
    """Returns the account that has signed in."""
    response = sent["response"]
    credential, account = _identify(sent, ceremony, database, settings)
    data = authenticator_data.read(bytes_member(response, "authenticatorData"), settings)
    require(not data.flags & AT, "an assertion has no credential data")
    authenticator_data.check(data, sent.get("clientExtensionResults") or {}, settings)
    if settings.same_backup_eligibility:
        was_eligible = credential.backup_eligible and not settings.has("backup-flag-not-stored")
        require(bool(data.flags & BE) == was_eligible, "the backup eligibility has changed")

    client_data = bytes_member(response, "clientDataJSON")
    if settings.has("client-data-rewritten"):
        client_data = json.dumps(json.loads(client_data), separators=(",", ":")).encode()
    last_counter = credential.counter
    if settings.has("counter-stored-first"):
        credential.counter = max(last_counter, data.counter)
    if settings.has("session-set-first"):
        session.signed_in = account
    signature, message = bytes_member(response, "signature"), data.raw + sha256(client_data).digest()
    require(
        keys.verifies_assertion(credential.key, credential.algorithm, signature, message, settings), "wrong signature"
    )

    is_counting = data.counter or last_counter or settings.has("counter-zero-refused")
    if is_counting and settings.checks_counter:
        require(data.counter > last_counter - settings.has("counter-may-repeat"), "the counter did not rise")
    if not settings.has("counter-not-stored"):
        credential.counter = data.counter
    return account


def _identify(sent, ceremony, database, settings):
    """Steps 5 and 6: the credential's record, and the account that it signs in to."""
    identifier = bytes_member(sent, "rawId")
    handle = None if sent["response"].get("userHandle") is None else bytes_member(sent["response"], "userHandle")
    if ceremony.allowed and not settings.has("allow-list-unchecked", "owner-unchecked", "signs-in-owner"):
        require(identifier in ceremony.allowed, "the credential is not in the allow list")

    own = ceremony.account.credentials if ceremony.account else {}
    by_handle = database.handles[handle].credentials if handle in database.handles else {}
    credential = own.get(identifier) or by_handle.get(identifier) or database.credentials.get(identifier)
    if credential is None:
        raise (Crashed if settings.has("lookup-uncaught") else Refused)("unknown credential")

    if ceremony.name and settings.has("owner-unchecked"):
        require(ceremony.account and handle in (None, credential.account.handle), "another account's user handle")
        return credential, ceremony.account
    if ceremony.name and not settings.has("signs-in-owner"):
        require(credential.account is ceremony.account, "another account's credential")
    if handle is None:
        require(ceremony.name or settings.has("handle-optional"), "no user handle, and no account was named")
        require(not settings.has("handle-required"), "no user handle")
    elif settings.has("handle-trusted") and handle in database.handles:
        return credential, database.handles[handle]
    elif not settings.has("handle-ignored"):
        require(handle == credential.account.handle, "another account's user handle")
    return credential, credential.account
