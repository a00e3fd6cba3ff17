"""The profile `platform` as a passkey provider: conditional create, prf at registration, and signals."""

import pytest
import webauthn
from webauthn.helpers.exceptions import InvalidRegistrationResponse

from rigs.drivers import Workstation
from rigs.drivers.pages import call, serving_pages
from support import b64url, unb64url
from support.servers import ORIGIN, RP_ID, PyWebAuthn


@pytest.fixture(params=["in the process", "served"])
def provider(rpc, request):
    """The key as a page reaches it, and as the test controls it."""
    own = rpc.key(profile="platform")
    if request.param == "served":
        return rpc.attached(rpc("key.serve", key=own.handle)["env"]["KEYWAY_DEVICE"], virtualOnly=True), own
    return own, own


def upgrade(options):
    return {"method": "create", "mediation": "conditional", "options": options}


def signal(name, /, **options):
    return {"method": "signal", "name": name, "options": {"rpId": RP_ID, **options}}


def register(key, name):
    server = PyWebAuthn(discoverable=True)
    return b64url(server.user_id), key.create(server.creation_options(name))["id"]


@pytest.mark.parametrize("resident_key", ["required", "preferred"])
def test_conditional_create_asks_nobody(provider, resident_key):
    (key, own), server = provider, PyWebAuthn(discoverable=True)
    own.control("presence", "deny")
    options = server.creation_options() | {"authenticatorSelection": {"residentKey": resident_key}}
    credential = key.page(upgrade(options))["result"]
    with pytest.raises(InvalidRegistrationResponse, match="present"):
        server.register(credential)
    server.credential = webauthn.verify_registration_response(
        credential=credential,
        expected_challenge=server.challenge,
        expected_origin=ORIGIN,
        expected_rp_id=RP_ID,
        require_user_presence=False,
    )
    assert not server.credential.user_verified
    assert key.page(upgrade(server.creation_options()))["error"]["name"] == "InvalidStateError"
    own.control("presence", "approve")
    server.counter = 0
    assert server.authenticate(key.get(server.request_options())).user_verified


def test_a_security_key_takes_no_upgrade_and_no_signal(rpc):
    key = rpc.key()
    _, credential = register(key, "alice")
    assert key.page(upgrade(PyWebAuthn().creation_options()))["error"]["name"] == "NotAllowedError"
    assert key.page(signal("signalUnknownCredential", credentialId=credential)) == {"result": None}
    assert [entry["id"] for entry in key.control("list")] == [credential]


def test_prf_at_registration_is_that_of_a_sign_in(provider):
    (key, _), server = provider, PyWebAuthn(discoverable=True)
    prf = {"extensions": {"prf": {"eval": {"first": "AAEC"}}}}
    made = key.page({"method": "create", "options": server.creation_options() | prf})["result"]
    signed = key.page({"method": "get", "options": server.request_options() | prf})["result"]
    first, later = (each["clientExtensionResults"]["prf"]["results"]["first"] for each in (made, signed))
    assert first == later and len(unb64url(first)) == 32


def test_signals_change_only_what_they_name(provider):
    key, own = provider
    (alice, alices), (bob, bobs), (carol, carols) = (register(key, name) for name in ("alice", "bob", "carol"))
    elsewhere = PyWebAuthn(discoverable=True, rp_id="other.test").creation_options("dave")
    daves = key.create(elsewhere, origin="https://other.test")["id"]
    own.control("presence", "deny")

    def names_after(name, error=None, /, **options):
        assert key.page(signal(name, **options)).get("error", {}).get("name") == error
        return [entry["name"] for entry in own.control("list")]

    everyone = ["alice", "bob", "carol", "dave"]
    assert names_after("signalUnknownCredential", credentialId=daves) == everyone
    assert names_after("signalUnknownCredential", "SecurityError", credentialId=daves, rpId="other.test") == everyone
    assert names_after("signalUnknownCredential", "TypeError", credentialId=alices + "=") == everyone
    assert names_after("signalAllAcceptedCredentials", "TypeError", userId=bob) == everyone
    assert names_after("signalAllAcceptedCredentials", userId=bob, allAcceptedCredentialIds=["AA", bobs]) == everyone
    assert names_after("signalAllAcceptedCredentials", userId=bob, allAcceptedCredentialIds=[carols]) == [
        "alice",
        "carol",
        "dave",
    ]
    assert names_after("signalCurrentUserDetails", userId=carol, name="c", displayName="C") == ["alice", "c", "dave"]
    assert names_after("signalUnknownCredential", credentialId=alices) == ["c", "dave"]


def test_a_real_page_meets_the_provider(keyway):
    with serving_pages() as origin:
        steps = [["goto", origin], call("provider")]
        (found,) = Workstation(keyway, "playwright-sync").drive(steps, "--profile", "platform").json()
    assert found == {
        "capability": True,
        "presence and verification": 0,
        "listed": "id of alice",
        "malformed signal": "TypeError",
        "not listed": "NotAllowedError",
        "unknown": "NotAllowedError",
    }
