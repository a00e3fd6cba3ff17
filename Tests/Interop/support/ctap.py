"""Short ways to drive a served key with python-fido2."""

import json

from fido2.client import DefaultClientDataCollector, Fido2Client, UserInteraction
from fido2.ctap import CtapError
from fido2.webauthn import PublicKeyCredentialCreationOptions, PublicKeyCredentialRequestOptions

from support.servers import ORIGIN, RP_ID

CLIENT_DATA_HASH = bytes(range(32))


def descriptors(*ids):
    return [{"type": "public-key", "id": id} for id in ids]


def make(ctap, user=b"1", algorithm=-7, rp=RP_ID, **options):
    """Registers, and returns python-fido2's `AttestationResponse`."""
    algorithms = [{"type": "public-key", "alg": algorithm}]
    return ctap.make_credential(CLIENT_DATA_HASH, {"id": rp}, {"id": user, "name": "alice"}, algorithms, **options)


def get(ctap, made, **options):
    """Asserts with what `make` returned, and checks the signature."""
    credential = made.auth_data.credential_data
    assertion = ctap.get_assertion(RP_ID, CLIENT_DATA_HASH, descriptors(credential.credential_id), **options)
    assertion.verify(CLIENT_DATA_HASH, credential.public_key)
    return assertion


def status_of(call, *arguments, **options):
    """The name of the CTAP status with which `call` ends."""
    try:
        call(*arguments, **options)
    except CtapError as error:
        return error.code.name
    return "SUCCESS"


def ask(key, question):
    """The answer to `keyway virtual control status` or `log`."""
    return json.loads(key.control(question, "--json").stdout)


class Browser(UserInteraction):
    """python-fido2's WebAuthn client, between a device and one of `support.servers`."""

    def __init__(self, device, pin=None):
        self.pin = pin
        self.client = Fido2Client(device, DefaultClientDataCollector(ORIGIN), self)

    def request_pin(self, permissions, rp_id):
        return self.pin

    def register(self, server):
        options = PublicKeyCredentialCreationOptions.from_dict(server.creation_options())
        return server.register(dict(self.client.make_credential(options)))

    def sign_in(self, server):
        options = PublicKeyCredentialRequestOptions.from_dict(server.request_options())
        return server.authenticate(dict(self.client.get_assertion(options).get_response(0)))
