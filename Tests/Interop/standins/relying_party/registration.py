"""Registering a new credential, from the attestation object on: 7.1 steps 12 to 29."""

from hashlib import sha256

from . import attestation, authenticator_data, keys
from .authenticator_data import BE
from .reading import bytes_member, cbor_map, member
from .records import Credential
from .settings import Crashed, Refused, require

TRANSPORTS = {"usb", "nfc", "ble", "smart-card", "hybrid", "internal"}


def finish(sent, account, database, settings):
    response = sent["response"]
    statement = _attestation_object(bytes_member(response, "attestationObject"), settings)
    data = authenticator_data.read(member(statement, "authData", bytes), settings)
    if data.key is None:
        raise (Crashed if settings.has("credential-data-assumed") else Refused)("there is no credential")
    authenticator_data.check(data, {}, settings)
    require(settings.takes_synced_passkeys or not data.flags & BE, "a synced passkey")

    key = keys.load(data.key, settings)
    require(data.key[3] in settings.algorithms or settings.has("algorithm-unchecked"), "the algorithm was not offered")
    credential = Credential(account, data.key[3], key, data.counter, bool(data.flags & BE))
    if settings.has("stored-before-verified") and data.credential_id not in database.credentials:
        _store(data.credential_id, credential, database, settings)
    attestation.check(statement, data, key, sha256(bytes_member(response, "clientDataJSON")).digest(), settings)

    require(len(data.credential_id) <= 1023 or settings.has("id-unbounded"), "the id is too long")
    require(data.credential_id == bytes_member(sent, "rawId") or settings.has("ids-uncompared"), "another id")
    if settings.has("transports-closed"):
        require(TRANSPORTS.issuperset(response.get("transports", [])), "unknown transport")
    require(len(account.credentials) < settings.most_credentials, "the account has all the credentials that it may")
    require(_is_free(data.credential_id, credential, database, settings), "the id is taken")
    _store(data.credential_id, credential, database, settings)


def _attestation_object(raw, settings):
    try:
        statement, rest = cbor_map(raw, duplicates=settings.has("cbor-last-key-wins"))
    except Refused as error:
        raise (Crashed if settings.has("cbor-error-uncaught") else Refused)(error) from None
    require(not rest, "bytes follow the attestation object")
    return statement


def _is_free(identifier, credential, database, settings):
    holder = database.credentials.get(identifier)
    if holder in (None, credential) or settings.has("id-overwritten"):
        return True
    if settings.has("id-unique-in-account"):
        return identifier not in credential.account.credentials
    return settings.has("id-shared-with-same-key") and holder.key == credential.key


def _store(identifier, credential, database, settings):
    if settings.has("id-cut-to-column"):
        identifier = identifier[:255]
    if settings.has("second-replaces-first"):
        for earlier in credential.account.credentials:
            del database.credentials[earlier]
        credential.account.credentials.clear()
    if settings.has("id-overwritten") and (holder := database.credentials.pop(identifier, None)):
        del holder.account.credentials[identifier]
    credential.account.credentials[identifier] = credential
    database.credentials.setdefault(identifier, credential)
