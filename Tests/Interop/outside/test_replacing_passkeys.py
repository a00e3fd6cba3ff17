"""A registration erases no passkey unasked, and misses no excluded one. python-fido2 says what a key holds."""

import cbor2
import pytest

from standins.pingam import nodes
from support.clients import HIDING, PIN, Fido2Client, KeywayClient, cost, creation_options, devices, new_key
from support.clients import request_options as asking_for
from support.ctap import ask
from support.faulty_key import CLIENT_PIN, GET_ASSERTION, MAKE_CREDENTIAL, FaultyKey, at
from support.journeys import ping_fixture, use_key  # noqa: F401
from support.remote import Desk, Host
from support.servers import ORIGIN

REGISTER = ("register", "--origin", ORIGIN)
BOB = creation_options("bob", "required")
PROTECTED = creation_options("bob", "required", **HIDING)


def holds(key, credential, pin=None):
    options = asking_for(credential["id"], verification="required" if pin else "discouraged")
    return Fido2Client(key, pin).get(options)["id"] == credential["id"]


@pytest.mark.parametrize(
    ("profile", "pin", "first", "resident"),
    [
        ("standard", None, BOB, "required"),
        ("standard", None, BOB, "preferred"),
        ("standard", PIN, PROTECTED, "required"),
        ("ctap2.0", PIN, BOB, "required"),
        ("ctap2.1-pre", PIN, PROTECTED, "preferred"),
        ("always-uv", PIN, PROTECTED, "required"),
        ("fingerprint", PIN, PROTECTED, "required"),
    ],
)
def test_a_passkey_is_replaced_only_on_request(keyway, profile, pin, first, resident):
    key = new_key(keyway, profile, pin)
    theirs, ours = Fido2Client(key, pin), KeywayClient(keyway, key, pin)
    made = theirs.create(first)
    theirs.create(creation_options("alice", "required"))
    again = creation_options("bob", resident)

    refusal = cost(key, lambda: ours("register", input=again).fails(7, "bob", "--replace"))
    assert refusal["touches"] == 0
    assert holds(key, made, pin)

    looking = cost(key, lambda: ours.create(creation_options("carol", resident)))
    assert looking == cost(key, lambda: ours("register", "--replace", input=again).ok())
    ours("assert", input=asking_for(made["id"], verification="preferred")).fails(4)


def test_a_credential_that_is_not_stored_replaces_nothing(keyway):
    key = new_key(keyway)
    made = Fido2Client(key).create(BOB)

    KeywayClient(keyway, key).create(creation_options("bob"))

    assert holds(key, made)


@pytest.mark.parametrize(("profile", "pin"), [("standard", None), ("standard", PIN), ("fingerprint", None)])
def test_a_person_is_asked_with_no_second_pin_touch_or_finger(keyway, profile, pin):
    key = new_key(keyway, profile, pin)
    made = Fido2Client(key, pin).create(
        creation_options("bob", "required", "required") if profile == "fingerprint" else BOB
    )

    def answer(text):
        terminal = KeywayClient(keyway, key).on_terminal("register", input=BOB)
        if pin:
            terminal.send_secret(pin)
        return terminal.expect("bob").expect("[y/N]").send(text).wait()

    answer("\n").fails(6, "kept")
    assert holds(key, made, pin)
    spent = cost(key, lambda: answer("y\n").ok())
    assert spent["touches"] + spent["fingers"] == 1


def test_another_key_may_be_touched_instead(keyway):
    held, empty = new_key(keyway), new_key(keyway)
    made = Fido2Client(held).create(BOB)
    held.control("presence", "wait")

    second = keyway(*REGISTER, *devices(held, empty), input=BOB).json()

    held.control("presence", "approve")
    assert holds(held, made) and holds(empty, second)


@pytest.mark.parametrize("reply", [b"\x2b", b"\x2c", b"\x33", b"\x7f", b"\x00\xff"])
def test_a_key_that_will_not_say_still_registers(keyway, reply):
    key = new_key(keyway, pin=PIN)
    with FaultyKey(key, at(GET_ASSERTION, lambda request, _: request.reply(reply).reports())) as mute:
        made = keyway(*REGISTER, "--device", mute.device, input=BOB, env={"KEYWAY_PIN": PIN}).json()

    assert holds(key, made, PIN)


def test_a_token_that_the_probe_uses_up_is_fetched_again(keyway):
    key, is_spent = new_key(keyway, pin=PIN), False

    def one_request_a_token(request, ask_key):
        nonlocal is_spent
        if request.is_ctap(MAKE_CREDENTIAL) and is_spent:
            return request.reply(b"\x33").reports()
        if request.is_ctap(GET_ASSERTION) or request.is_ctap(CLIENT_PIN):
            is_spent = request.is_ctap(GET_ASSERTION) and 6 in cbor2.loads(request.payload[1:])
        return ask_key().reports()

    with FaultyKey(key, one_request_a_token) as thrifty:
        command, env = (*REGISTER, "--device", thrifty.device), {"KEYWAY_PIN": PIN}
        made = keyway(*command, input=BOB, env=env).json()
        keyway(*command, input=BOB, env=env).fails(7)

    assert holds(key, made, PIN)


def test_only_the_desk_can_agree(keyway):
    key = new_key(keyway)
    made = Fido2Client(key).create(BOB)
    Desk(keyway, key)

    keyway(*REGISTER, "--replace", input=BOB).fails(7, "desk")
    assert holds(key, made)

    desk = Desk(keyway, key, on_terminal=True)
    run = keyway.start(*REGISTER, input=BOB)
    desk.process.expect("[y/N]").send("y\n")
    assert holds(key, run.wait().json())

    Desk(keyway, key, arguments=["--replace"])
    assert holds(key, keyway(*REGISTER, input=BOB).json())


def test_a_host_learns_of_a_passkey_only_after_a_touch(keyway):
    key = new_key(keyway)
    Fido2Client(key).create(BOB)
    desk = Desk(keyway, key)
    key.control("presence", "deny")

    held, new = (Host(desk).ask("register", creation_options(user, "required")).messages() for user in ("bob", "eve"))

    assert held == new


def test_a_journey_replaces_only_on_request(keyway, ping):
    use_key(keyway, pin=PIN)
    journey = [nodes.AsUser("alice"), nodes.WebAuthnRegistration(resident_key=True)]
    ping.login(journey).ok()
    ping.alice.webauthn_devices.clear()

    ping.login(journey).fails(7, "--replace")
    ping.login(journey, "--replace").ok()


@pytest.mark.parametrize("profile", ["standard", "fingerprint"])
@pytest.mark.parametrize("others", [[], ["AAAA"]])
def test_a_given_pin_reveals_an_excluded_credential(keyway, profile, others):
    key = new_key(keyway, profile, PIN)
    made = Fido2Client(key, PIN).create(creation_options(**HIDING))
    ours, fingers = KeywayClient(keyway, key, PIN), ask(key, "status")["fingers"]

    ours("register", input=creation_options(exclude=[*others, made["id"]])).fails(7)

    assert cost(key, lambda: ours.create(creation_options(exclude=["AAAA"])))["touches"] == 1
    assert ask(key, "status")["fingers"] == fingers


def test_a_pin_that_cannot_be_tried_does_not_fail_options_that_need_none(keyway):
    key = new_key(keyway, pin=PIN)
    for _ in range(3):
        KeywayClient(keyway, key, "wrong")("register", input=BOB).fails(5)

    KeywayClient(keyway, key, PIN).create(creation_options(exclude=["AAAA"]))
