"""`--account` signs in as that account, or fails. python-fido2 makes the passkeys, with ids that tell nothing."""

import os

import cbor2
import pytest

from standins.pingam import nodes
from support import b64url
from support.clients import PIN, Fido2Client, KeywayClient, cost, creation_options, new_key, request_options
from support.desk import desk_with_phone
from support.faulty_key import GET_ASSERTION, FaultyKey, at
from support.journeys import ping_fixture, use_key  # noqa: F401
from support.remote import Desk
from support.servers import ORIGIN, PyWebAuthn

ASSERT = ("assert", "--origin", ORIGIN, "--account")


def enrol(key, name, pin=PIN, **extensions):
    options = creation_options(name, "required", **extensions)
    options["user"]["id"] = b64url(os.urandom(16))
    return Fido2Client(key, pin).create(options)["id"]


@pytest.mark.parametrize("profile", ["standard", "ctap2.0", "fingerprint"])
@pytest.mark.parametrize("verification", ["discouraged", "required"])
@pytest.mark.parametrize("is_listed", [False, True])
def test_the_only_account_must_have_the_name(keyway, profile, verification, is_listed):
    key = new_key(keyway, profile, PIN)
    alice, ours = enrol(key, "alice"), KeywayClient(keyway, key, PIN)
    options = request_options(*[alice] * is_listed, verification=verification)

    ours(*ASSERT, "bob", input=options).fails(4, "bob", "alice")

    assert cost(key, lambda: ours(*ASSERT, "alice", input=options).ok())["touches"] <= 1


@pytest.mark.parametrize("pin", [None, PIN])
def test_a_name_that_cannot_be_had_is_a_failure(keyway, pin):
    key = new_key(keyway, pin=pin)
    enrol(key, "alice", pin)
    ours = KeywayClient(keyway, key)
    handle = ours.get(request_options())["response"]["userHandle"]

    ours(*ASSERT, "bob", input=request_options()).fails(4, "PIN", handle)
    ours(*ASSERT[:-1], f"--account={handle}", input=request_options()).ok()


@pytest.mark.parametrize("is_listed", [False, True])
def test_an_account_that_is_hidden_or_listed_later_signs(keyway, is_listed):
    key = new_key(keyway, pin=PIN)
    ids = [enrol(key, "alice"), enrol(key, "bob", credentialProtectionPolicy="userVerificationRequired")]
    ours = KeywayClient(keyway, key, PIN)

    assert ours(*ASSERT, "bob", input=request_options(*ids * is_listed)).json()["id"] == ids[1]
    ours(*ASSERT, "bob", input=request_options(ids[0])).fails(4)


def test_a_key_that_never_names_its_only_account_in_an_assertion(keyway):
    def nameless(request, ask_key):
        reply = cbor2.loads(ask_key().payload[1:])
        reply[4] = {"id": reply[4]["id"]}
        return request.reply(b"\0" + cbor2.dumps(reply)).reports()

    key = new_key(keyway, pin=PIN)
    enrol(key, "alice")
    with FaultyKey(key, at(GET_ASSERTION, nameless)) as terse:
        ours, options = KeywayClient(keyway, terse, PIN), request_options(verification="required")

        ours(*ASSERT, "bob", input=options).fails(4, "alice")
        ours(*ASSERT, "alice", input=options).ok()


def test_a_second_factor_has_no_account_but_the_allow_lists(keyway):
    key = new_key(keyway, pin=PIN)
    options = request_options(Fido2Client(key).create(creation_options())["id"])

    spent = cost(key, lambda: KeywayClient(keyway, key, PIN)(*ASSERT, "alice", input=options).ok())

    assert spent["pinChecks"] == 0


def test_a_hosts_account_is_checked_on_the_desk_and_chooses_nothing(keyway):
    key = new_key(keyway, pin=PIN)
    alice = enrol(key, "alice")
    Desk(keyway, key, env={"KEYWAY_PIN": PIN})

    assert "alice" not in keyway(*ASSERT, "bob", input=request_options()).fails(4).stderr
    assert keyway(*ASSERT, "alice", input=request_options()).json()["id"] == alice

    enrol(key, "bob")
    keyway(*ASSERT, "bob", input=request_options()).fails(2, "desk")
    Desk(keyway, key, arguments=["--account", "alice"], env={"KEYWAY_PIN": PIN})
    keyway(*ASSERT, "bob", input=request_options()).fails(4)


def test_the_account_picked_on_a_phone_is_checked(keyway):
    server = PyWebAuthn(discoverable=True)
    with desk_with_phone(keyway) as desk:
        desk.register(server)

        desk.run("assert", server.request_options(), "--account", "somebody").fails(4, "somebody", "user id")
        desk.sign_in(server, f"--account={b64url(server.user_id)}")


def test_a_journey_signs_in_as_nobody_else(keyway, ping):
    use_key(keyway, pin=PIN)
    ping.login([nodes.AsUser("alice"), nodes.WebAuthnRegistration(resident_key=True)]).ok()
    journey = [nodes.WebAuthnAuthentication(usernameless=True, user_verification="discouraged")]

    ping.login(journey, "--account", "bob").fails(4, "bob")
    assert ping.user_of(ping.login(journey, "--account", "Alice A.")) == "alice"
