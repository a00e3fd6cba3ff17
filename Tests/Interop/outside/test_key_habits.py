"""Habits of real firmwares, each of which must still lead to the right result."""

import hashlib
import os
import time

import cbor2
import pytest
from fido2.ctap1 import Ctap1
from fido2.ctap2 import ClientPin, Ctap2

from support import b64url, unb64url, wait_until
from support.clients import (
    HIDING,
    PIN,
    Fido2Client,
    KeywayClient,
    cost,
    creation_options,
    devices,
    events,
    foreign_ids,
    is_blinking,
    new_key,
    request_options,
)
from support.ctap import CLIENT_DATA_HASH, descriptors, status_of
from support.faulty_key import GET_ASSERTION, GET_INFO, MAKE_CREDENTIAL, MESSAGE, FaultyKey, honest
from support.managers import blob_array, pin_tries, try_pin
from support.prompts import ASSERT, REGISTER
from support.servers import RP_ID, PyWebAuthn, register, sign_in

GET_NEXT_ASSERTION = 8
PRF = {"eval": {"first": b64url(b"salt")}}


def parameters(message):
    return cbor2.loads(message.payload[1:])


def success(request, body):
    return request.reply(b"\0" + cbor2.dumps(body, canonical=True)).reports()


def made_by_u2f(key):
    with key.fido2() as device:
        return b64url(Ctap1(device).register(bytes(32), hashlib.sha256(RP_ID.encode()).digest()).key_handle)


def secret(response):
    return response["clientExtensionResults"]["prf"]["results"]


class TestPowerCycleState:
    """Pico FIDO states powerCycleState until a right PIN arrives."""

    @pytest.fixture
    def key(self, keyway):
        key = new_key(keyway, pin=PIN, keepsPowerCycleState=True)
        assert [try_pin(key, "wrong-pin") for _ in range(3)][-1] == "PIN_AUTH_BLOCKED"
        return key

    @staticmethod
    def replug(key):
        key.control("unplug")
        key.control("plug")
        with key.fido2() as device:
            assert ClientPin(Ctap2(device)).get_pin_retries() == (5, True)

    @pytest.mark.parametrize("command", ["register", "assert", "credentials list", "pin change"])
    def test_right_pin_is_sent(self, keyway, key, command):
        self.replug(key)
        options = creation_options(verification="required")
        if command == "assert":
            options = request_options(made_by_u2f(key), verification="required")

        KeywayClient(keyway, key, PIN)(*command.split(), input=options, env={"KEYWAY_NEW_PIN": "brand-new"}).ok()

        assert pin_tries(key) == 8

    def test_person_may_mistype_once_more(self, keyway, key):
        self.replug(key)
        terminal = KeywayClient(keyway, key).on_terminal("credentials", "list")

        terminal.send_secret("wrong-pin").send_secret(PIN).wait().ok()

    def test_key_that_means_it_is_believed_and_the_pin_is_not_called_wrong(self, keyway, key):
        result = KeywayClient(keyway, key, PIN)("credentials", "list")

        result.fails(5, "three wrong PINs", "unplug")
        assert "Wrong PIN" not in result.stderr
        assert pin_tries(key) == 5


class TestTokenThatAnAssertionEnds:
    """CanoKey and FIDO2Applet end all of a token's permissions after an assertion."""

    @pytest.fixture
    def key(self, keyway):
        return new_key(keyway, pin=PIN, assertionEndsToken=True)

    @pytest.fixture
    def hidden(self, key):
        return Fido2Client(key, PIN).create(creation_options("alice", "required", **HIDING))["id"]

    def test_large_blob_is_written_with_one_pin_entry_and_one_touch(self, keyway, key):
        run = KeywayClient(keyway, key, PIN)
        id = run.create(creation_options("alice", "required", largeBlob={"support": "required"}))["id"]
        options = request_options(id, largeBlob={"write": b64url(b"hello")})
        terminal = KeywayClient(keyway, key).on_terminal("assert", input=options).expect("PIN")

        spent = cost(key, lambda: terminal.send(PIN + "\n").wait())

        assert terminal.result().json()["clientExtensionResults"] == {"largeBlob": {"written": True}}
        assert (terminal.screen.count("PIN"), spent["touches"], len(blob_array(key))) == (1, 1, 1)

    def test_hidden_credential_signs_after_the_probes(self, keyway, key, hidden):
        options = request_options(*foreign_ids(20), hidden, verification="required")

        assert KeywayClient(keyway, key, PIN).get(options)["id"] == hidden

    def test_hidden_credential_late_in_the_exclude_list_is_found(self, keyway, key, hidden):
        options = creation_options("bob", verification="required", exclude=[*foreign_ids(20), hidden])

        KeywayClient(keyway, key, PIN)("register", input=options).fails(7, "already registered")

    def test_hidden_passkey_is_not_overwritten(self, keyway, key, hidden):
        options = creation_options("alice", "required", "required", exclude=foreign_ids(2))

        KeywayClient(keyway, key, PIN)("register", input=options).fails(7, "already holds a passkey")

    def test_a_fingers_token_is_renewed_too(self, keyway):
        run = KeywayClient(keyway, new_key(keyway, "fingerprint", assertionEndsToken=True))
        hidden = run.create(creation_options("alice", "required", **HIDING))["id"]

        for user, excluded in ("bob", [*foreign_ids(20), hidden]), ("alice", foreign_ids(2)):
            run("register", input=creation_options(user, "required", "required", exclude=excluded)).fails(7, "already")


class TestSolo:
    @staticmethod
    def repeating_a_secret():
        """Every account after the second gets the second's hmac-secret."""
        outputs = []

        def answer(request, ask_key):
            if not request.is_ctap(GET_NEXT_ASSERTION):
                outputs.clear()
                return honest(request, ask_key)
            reply = parameters(ask_key())
            outputs.append(reply[2][37:])
            return success(request, {**reply, 2: reply[2][:37] + outputs[0]})

        return answer

    @staticmethod
    def reading_stale_memory(touches):
        """Every account after the first gets a secret that is nobody's. Asked by id, it needs no touch for a secret."""

        def answer(request, ask_key):
            if request.is_ctap(GET_ASSERTION) and 4 in parameters(request):
                touches.extend([request] if 5 not in parameters(request) else [])
                loud = {number: value for number, value in parameters(request).items() if number != 5}
                request.payload = request.payload[:1] + cbor2.dumps(loud, canonical=True)
            if not request.is_ctap(GET_NEXT_ASSERTION):
                return honest(request, ask_key)
            reply = parameters(ask_key())
            return success(request, {**reply, 2: reply[2][:-16] + os.urandom(16)})

        return answer

    @pytest.mark.parametrize("users", [("alice", "bob"), ("alice", "bob", "carol")])
    def test_a_wrong_secret_that_repeats_no_other(self, keyway, users):
        served = new_key(keyway, "ctap2.1-pre", PIN)
        theirs = Fido2Client(served, PIN)
        ids = [theirs.create(creation_options(name, "required", prf={}))["id"] for name in users]
        expected = secret(theirs.get(request_options(ids[0], verification="required", prf=PRF)))

        with FaultyKey(served, self.reading_stale_memory(touches := [])) as key:
            arguments = ["assert", "--secrets", "-", "--account", "alice"]
            result = KeywayClient(keyway, key, PIN)(*arguments, input=request_options(prf=PRF))

        assert (secret(result.json()), len(touches)) == (expected, 1)

    @staticmethod
    def naming(position):
        """Answers for an allow list under the id at `position`, whichever of them it holds."""

        def answer(request, ask_key):
            reply = ask_key()
            if not request.is_ctap(GET_ASSERTION) or reply.payload[0] != 0:
                return reply.reports()
            listed = parameters(request)[3]
            return success(request, {**parameters(reply), 1: listed[min(position, len(listed) - 1)]})

        return answer

    @pytest.mark.parametrize(("user", "touches"), [("dave", 1), ("carol", 2), ("bob", 2), ("alice", 2)])
    def test_each_account_gets_its_own_secret_for_one_pin_entry(self, keyway, user, touches):
        served = new_key(keyway, "ctap2.1-pre", PIN)
        theirs, users = Fido2Client(served, PIN), ("alice", "bob", "carol", "dave")
        ids = {name: theirs.create(creation_options(name, "required", prf={}))["id"] for name in users}
        expected = secret(theirs.get(request_options(ids[user], verification="required", prf=PRF)))

        with FaultyKey(served, self.repeating_a_secret()) as key:
            arguments = ["assert", "--secrets", "-", "--account", user]
            terminal = KeywayClient(keyway, key).on_terminal(*arguments, input=request_options(prf=PRF)).expect("PIN")
            spent = cost(served, lambda: terminal.send(PIN + "\n").wait())

        response = terminal.result().json()
        assert (response["id"], secret(response)) == (ids[user], expected)
        assert unb64url(response["response"]["userHandle"]) == user.encode()
        assert (spent["touches"], terminal.screen.count("PIN")) == (touches, 1)

    @pytest.mark.parametrize(("profile", "position"), [("ctap2.1-pre", 0), ("ctap2.1-pre", 2), ("standard", 0)])
    def test_probe_that_names_the_wrong_id(self, keyway, profile, position):
        served = new_key(keyway, profile)
        id = made_by_u2f(served)
        ids = [*foreign_ids(4), id, *foreign_ids(6)]

        with FaultyKey(served, self.naming(position)) as key:
            run = KeywayClient(keyway, key)
            assert run.get(request_options(*ids))["id"] == id
            run("register", input=creation_options(exclude=ids)).fails(7, "already registered")


class TestTrezor:
    """It states `uv` and no `clientPin`, has no fingerprint reader, and takes its PIN on its own screen."""

    @staticmethod
    def served(keyway, has_pin):
        options = {"clientPin": None, "uv": has_pin, "makeCredUvNotRqd": True}
        return new_key(keyway, "ctap2.0", options=options, claimsUv=True)

    @staticmethod
    def firmware(request, ask_key):
        if request.is_ctap(GET_INFO):
            info = parameters(ask_key())
            del info[4]["makeCredUvNotRqd"]
            return success(request, info)
        if request.is_ctap(MAKE_CREDENTIAL) and parameters(request)[2]["id"] == ".dummy":
            return success(request, {1: "none", 2: bytes(37), 3: {}})
        return honest(request, ask_key)

    @pytest.mark.parametrize("command", ["register", "assert"])
    @pytest.mark.parametrize("is_touched", [True, False])
    def test_it_is_chosen_only_by_its_user(self, keyway, command, is_touched):
        trezor, other = self.served(keyway, has_pin=True), new_key(keyway, pin=PIN)
        options = creation_options(verification="required")
        if command == "assert":
            for key, user in ((trezor, "on-trezor"), (other, "on-other")):
                KeywayClient(keyway, key, PIN).create(creation_options(user, "required", "required"))
            options = request_options(verification="required")
        for key in (trezor, other):
            key.control("presence", "wait")

        with FaultyKey(trezor, self.firmware) as front:
            arguments = [*(ASSERT if command == "assert" else REGISTER), "--json", *devices(front, other)]
            run = keyway.start(*arguments, input=options, env={"KEYWAY_PIN": PIN})
            wait_until(lambda: is_blinking(trezor) and is_blinking(other), "both keys to blink")
            touched = trezor if is_touched else other
            spent = cost(touched, lambda: (touched.control("presence", "approve"), run.wait().ok()))

        assert (front if is_touched else other).device in run.result().stderr.splitlines()[-1]
        assert spent["touches"] + spent["fingers"] == (1 if is_touched else 2)

    def test_it_is_not_chosen_for_management_untouched(self, keyway):
        trezor, other = self.served(keyway, has_pin=True), new_key(keyway, pin=PIN)
        for key in (trezor, other):
            key.control("presence", "wait")

        with FaultyKey(trezor, self.firmware) as front:
            terminal = keyway.on_terminal("credentials", "list", *devices(front, other))
            wait_until(lambda: is_blinking(trezor) and is_blinking(other), "both keys to blink")
            other.control("touch")

            terminal.send_secret(PIN).wait().ok()

    @pytest.mark.parametrize("verification", ["discouraged", "preferred"])
    @pytest.mark.parametrize("discoverable", [False, True])
    def test_without_a_pin_it_goes_on_unverified(self, keyway, verification, discoverable):
        served, server = self.served(keyway, False), PyWebAuthn(verification=verification, discoverable=discoverable)

        with FaultyKey(served, self.firmware) as key:
            run = KeywayClient(keyway, key)
            spent = cost(served, lambda: (register(run, server), sign_in(run, server)))

        assert not server.credential.user_verified
        assert spent == {"touches": 2, "fingers": 0, "pinChecks": 0}

    def test_without_a_pin_it_can_be_chosen_among_several(self, keyway):
        served, other, server = self.served(keyway, False), new_key(keyway), PyWebAuthn(verification="preferred")
        other.control("presence", "wait")

        with FaultyKey(served, self.firmware) as key:
            assert cost(served, lambda: register(keyway, server, *devices(key, other)))["touches"] == 1

    def test_without_a_pin_it_fails_where_verification_is_required(self, keyway):
        served = self.served(keyway, has_pin=False)
        run = KeywayClient(keyway, served)
        asked = request_options(made_by_u2f(served), verification="required")

        for result in (run("register", input=creation_options(verification="required")), run("assert", input=asked)):
            result.fails(3, "user verification", "on the key itself")
            assert "finger" not in result.stderr

    def test_no_finger_is_spoken_of(self, keyway):
        run, server = KeywayClient(keyway, self.served(keyway, has_pin=True)), PyWebAuthn(verification="required")

        result = run("register", "--json", input=server.creation_options())

        assert server.register(result.json()).user_verified
        assert events(result) == ["touch", "done"]
        assert "finger" not in result.stderr + run("info").ok().stdout


class TestU2FCredentialsApart:
    """virtual-fido's CTAP2 side does not see what its U2F side made."""

    @pytest.fixture
    def key(self, keyway):
        return new_key(keyway, "ctap2.0", PIN, keepsU2fCredentialsApart=True)

    @pytest.mark.parametrize("others", [0, 3])
    def test_credential_signs_and_is_excluded(self, keyway, key, others):
        server = PyWebAuthn()
        id = register(KeywayClient(keyway, key), server)["id"]
        with key.fido2() as device:
            listed = descriptors(unb64url(id))
            assert status_of(Ctap2(device).get_assertion, RP_ID, CLIENT_DATA_HASH, listed) == "NO_CREDENTIALS"

        assert cost(key, lambda: sign_in(KeywayClient(keyway, key), server))["touches"] == 1
        for pin in (None, PIN):
            run, ids = KeywayClient(keyway, key, pin), [*foreign_ids(others), id]
            assert run.get(request_options(*ids, verification="preferred"))["id"] == id
            run("register", input=creation_options(exclude=ids)).fails(7, "already registered")

    def test_key_that_takes_no_silent_request(self, keyway, key):
        def loud(request, ask_key):
            is_silent = request.is_ctap(GET_ASSERTION) and parameters(request).get(5) == {"up": False}
            return request.reply(b"\x2b").reports() if is_silent else honest(request, ask_key)

        id = made_by_u2f(key)
        with FaultyKey(key, loud) as front:
            assert KeywayClient(keyway, front).get(request_options(id))["id"] == id

    def test_required_verification_names_the_cause(self, keyway, key):
        options = request_options(made_by_u2f(key), verification="required")

        KeywayClient(keyway, key, PIN)("assert", input=options).fails(3, "made with U2F")

    def test_u2f_side_that_claims_every_handle_is_not_believed(self, keyway, key):
        def locked(request, ask_key):
            return request.reply(b"\x69\x85").reports() if request.command == MESSAGE else honest(request, ask_key)

        with FaultyKey(key, locked) as front:
            run = KeywayClient(keyway, front, PIN)
            run.create(creation_options(exclude=foreign_ids(2)))
            run("assert", input=request_options(*foreign_ids(2))).fails(4, "no matching credential")


class TestTimerThatEndsWithPINRequired:
    @staticmethod
    def failing_once(after):
        """A key of another make, whose first request with a touch ends with 0x36."""
        failed = []

        def answer(request, ask_key):
            if request.is_ctap(GET_INFO):
                return success(request, {**parameters(ask_key()), 3: b"another model 16"})
            if failed or not (request.is_ctap(MAKE_CREDENTIAL) or request.is_ctap(GET_ASSERTION)):
                return honest(request, ask_key)
            failed.append(request)
            time.sleep(after)
            return request.reply(b"\x36").reports()

        return answer

    def test_key_is_asked_again(self, keyway):
        plain, protected = new_key(keyway), new_key(keyway, pin=PIN)
        id = made_by_u2f(plain)
        with (
            FaultyKey(plain, self.failing_once(10.1)) as registering,
            FaultyKey(plain, self.failing_once(10.1)) as signing,
            FaultyKey(protected, self.failing_once(10.1)) as verifying,
        ):
            runs = [
                KeywayClient(keyway, registering).start("register", input=creation_options()),
                KeywayClient(keyway, signing).start("assert", input=request_options(id)),
                KeywayClient(keyway, verifying, PIN).start("register", input=creation_options(verification="required")),
            ]
            assert [run.wait().returncode for run in runs] == [0, 0, 0]

    def test_sooner_it_is_a_demand_for_a_pin(self, keyway, served_key):
        with FaultyKey(served_key, self.failing_once(1)) as key:
            KeywayClient(keyway, key)("register", input=creation_options()).fails(5, "demands a PIN")


@pytest.mark.parametrize(
    ("profile", "pin", "each"),
    [
        ("standard", None, (1, 0, 0)),
        ("standard", PIN, (1, 0, 1)),
        ("ctap2.0", None, (1, 0, 0)),
        ("ctap2.0", PIN, (1, 0, 1)),
        ("ctap2.1-pre", PIN, (1, 0, 1)),
        ("fingerprint", PIN, (0, 1, 0)),
        ("platform", None, (0, 1, 0)),
    ],
)
def test_ordinary_ceremony_takes_one_gesture_and_at_most_one_pin(keyway, profile, pin, each):
    key = new_key(keyway, profile, pin)
    run, ids, spent = KeywayClient(keyway, key, pin), [], []
    for user in ("alice", "bob", "carol"):
        options = creation_options(user, "required", "preferred", exclude=foreign_ids(10), prf={})
        spent.append(cost(key, lambda options=options: ids.append(run.create(options)["id"])))
    extensions = {"prf": PRF} if each != (1, 0, 0) else {}
    for listed in ([ids[0], *foreign_ids(9)], [*foreign_ids(9), ids[0]], []):
        options = request_options(*listed, verification="preferred", **extensions)
        arguments = ["assert", "--secrets", "-", "--account", "alice"]
        spent.append(cost(key, lambda options=options, arguments=arguments: run(*arguments, input=options).ok()))

    assert [tuple(counts.values()) for counts in spent] == [each] * 6
