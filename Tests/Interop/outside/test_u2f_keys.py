"""Keys and credentials from before FIDO2, judged by py_webauthn and python-fido2."""

import hashlib

import cbor2
import pytest
import webauthn
from fido2.cose import ES256
from fido2.ctap1 import Ctap1

from support import b64url, unb64url
from support.clients import (
    PIN,
    Fido2Client,
    KeywayClient,
    cost,
    creation_options,
    foreign_ids,
    new_key,
    request_options,
)
from support.servers import ORIGIN, RP_ID, PythonFido2, PyWebAuthn, register, sign_in

APP_ID = "https://login.example.com/u2f/app-id.json"


@pytest.mark.parametrize("make_server", [PyWebAuthn, PythonFido2])
def test_servers_accept_a_u2f_key(keyway, make_server):
    run, server = KeywayClient(keyway, new_key(keyway, "u2f")), make_server(verification="preferred")

    made = register(run, server)
    sign_in(run, server)

    attestation = cbor2.loads(unb64url(made["response"]["attestationObject"]))
    assert (attestation["fmt"], set(attestation["attStmt"])) == ("fido-u2f", {"sig", "x5c"})


def test_long_lists_cost_one_touch(keyway):
    key = new_key(keyway, "u2f")
    ours = KeywayClient(keyway, key)
    ids = [*foreign_ids(30), b64url(bytes(300)), Fido2Client(key).create(creation_options())["id"]]

    assert cost(key, lambda: ours.get(request_options(*ids)))["touches"] == 1
    assert cost(key, lambda: ours("register", input=creation_options(exclude=ids)).fails(7))["touches"] == 1
    assert cost(key, lambda: ours("assert", input=request_options(*ids[:-1])).fails(4))["touches"] == 0


@pytest.mark.parametrize("profile, pin", [("u2f", None), ("ctap2.0", None), ("standard", None), ("standard", PIN)])
class TestAppID:
    @pytest.fixture(autouse=True)
    def legacy_credential(self, keyway, profile, pin):
        """python-fido2 registers over U2F, as a browser did before WebAuthn."""
        self.key = new_key(keyway, profile)
        with self.key.fido2() as device:
            made = Ctap1(device).register(bytes(32), hashlib.sha256(APP_ID.encode()).digest())
        if pin:
            keyway("pin", "set", "--device", self.key.device, env={"KEYWAY_NEW_PIN": pin}).ok()
        self.id, self.public_key = b64url(made.key_handle), cbor2.dumps(dict(ES256.from_ctap1(made.public_key)))
        self.ours = KeywayClient(keyway, self.key, pin)

    @pytest.mark.parametrize("others", [0, 10])
    def test_signature_is_for_the_app_id(self, pin, others):
        options = request_options(*foreign_ids(others), self.id, verification="preferred", appid=APP_ID)

        response = self.ours.get(options)

        assert response["clientExtensionResults"] == {"appid": True}
        verified = webauthn.verify_authentication_response(
            credential=response,
            expected_challenge=unb64url(options["challenge"]),
            expected_rp_id=APP_ID,
            expected_origin=ORIGIN,
            credential_public_key=self.public_key,
            credential_current_sign_count=0,
        )
        assert verified.user_verified == bool(pin)

    def test_rp_id_comes_first_and_the_app_id_is_never_guessed(self):
        modern = self.ours.create(creation_options())["id"]

        response = self.ours.get(request_options(self.id, modern, appid=APP_ID))

        assert (response["id"], response["clientExtensionResults"]) == (modern, {"appid": False})
        assert unb64url(response["response"]["authenticatorData"]).startswith(hashlib.sha256(RP_ID.encode()).digest())
        self.ours("assert", input=request_options(self.id)).fails(4)

    def test_appid_exclude(self):
        excluding = creation_options(exclude=[*foreign_ids(10), self.id], appidExclude=APP_ID)

        assert cost(self.key, lambda: self.ours("register", input=excluding).fails(7))["touches"] == 1
        self.ours.create(creation_options(exclude=[self.id]))
        made = self.ours.create(creation_options(exclude=foreign_ids(2), appidExclude=APP_ID))
        assert made["clientExtensionResults"] == {"appidExclude": True}


@pytest.mark.parametrize("app_id", ["https://example.org/app-id.json", "http://example.com/", "example.com"])
def test_app_id_of_another_site_is_refused(keyway, app_id):
    [id] = foreign_ids(1)

    keyway("assert", "--origin", ORIGIN, input=request_options(id, appid=app_id)).fails(2, "AppID")
    keyway("register", "--origin", ORIGIN, input=creation_options(appidExclude=app_id)).fails(2, "AppID")
