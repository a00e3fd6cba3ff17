"""What python-fido2 finds on a served key, as a check on the commands that change it."""

from contextlib import contextmanager

from fido2.ctap2 import ClientPin, CredentialManagement, Ctap2, LargeBlobs

from support import b64url
from support.clients import PIN, new_key
from support.ctap import CLIENT_DATA_HASH, status_of

PERMISSION = ClientPin.PERMISSION


@contextmanager
def manager(key, kind, permission, pin=PIN):
    """One of python-fido2's management classes, holding a token unless `pin` is None."""
    with key.fido2() as device:
        ctap = Ctap2(device)
        if pin is None:
            yield kind(ctap)
        else:
            client_pin = ClientPin(ctap)
            yield kind(ctap, client_pin.protocol, client_pin.get_pin_token(pin, permission))


def key_with(keyway, passkeys, pin=PIN, algorithm=-7, extensions=None):
    """Serves a key on which python-fido2 has made passkeys, whose attestations are in its `made`.

    Each is a site and a name, and then a user id if that is not the name.
    """
    key, algorithms = new_key(keyway), [{"type": "public-key", "alg": algorithm}]
    with key.fido2() as device:
        ctap = Ctap2(device)
        key.made = [
            ctap.make_credential(
                CLIENT_DATA_HASH,
                {"id": site},
                {"id": names[-1].encode(), "name": names[0]},
                algorithms,
                extensions=extensions,
                options={"rk": True},
            )
            for site, *names in passkeys
        ]
        ClientPin(ctap).set_pin(pin)
    return key


def info(key):
    with key.fido2() as device:
        return Ctap2(device).info


def try_pin(key, pin):
    """The name of the CTAP status with which the key meets this PIN."""
    with key.fido2() as device:
        return status_of(ClientPin(Ctap2(device)).get_pin_token, pin, PERMISSION.GET_ASSERTION, "example.com")


def pin_tries(key):
    with key.fido2() as device:
        return ClientPin(Ctap2(device)).get_pin_retries()[0]


def stored_credentials(key):
    """Each discoverable credential's site and user, by its id."""
    result = CredentialManagement.RESULT
    with manager(key, CredentialManagement, PERMISSION.CREDENTIAL_MGMT) as credentials:
        return {
            b64url(entry[result.CREDENTIAL_ID]["id"]): (site[result.RP]["id"], entry[result.USER])
            for site in credentials.enumerate_rps()
            for entry in credentials.enumerate_creds(site[result.RP_ID_HASH])
        }


def blob_array(key):
    with manager(key, LargeBlobs, None, pin=None) as blobs:
        return blobs.read_blob_array()
