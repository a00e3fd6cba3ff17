"""What Keyway says of a key is true, and following its hints works."""

import hashlib
import socket

import pytest
from fido2.ctap import CtapError
from fido2.ctap2 import ClientPin, Ctap2

from support import b64url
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
    new_key,
    request_options,
)
from support.faulty_key import CLIENT_PIN, GET_INFO, FaultyKey
from support.prompts import ASSERT, REGISTER
from support.servers import PyWebAuthn


def test_pin_that_cannot_be_tried_does_not_hide_that_the_key_is_the_wrong_one(keyway):
    key, options = new_key(keyway, pin=PIN), request_options(*foreign_ids(2))
    with key.fido2() as device:
        for _ in range(3):
            with pytest.raises(CtapError):
                ClientPin(Ctap2(device)).get_pin_token("wrong-pin", ClientPin.PERMISSION.CREDENTIAL_MGMT)

    for pin in (None, PIN):
        KeywayClient(keyway, key, pin)("assert", input=options).fails(4, "no matching credential", "three wrong PINs")


def test_every_key_that_may_hide_the_credential_is_named(keyway):
    other, holder = new_key(keyway, pin=PIN), new_key(keyway, pin=PIN)
    id = Fido2Client(holder, PIN).create(creation_options(**HIDING))["id"]

    result = keyway(*ASSERT, *devices(other, holder), input=request_options(id), env={"KEYWAY_PIN": PIN})

    result.fails(4, f"--device {other.device} --pin-file", f"--device {holder.device} --pin-file")


class TestPasskeyElsewhere:
    @staticmethod
    def options(transports=("internal", "hybrid"), verification="discouraged"):
        options = request_options(*foreign_ids(1), verification=verification)
        options["allowCredentials"][0]["transports"] = list(transports)
        return options

    @pytest.mark.parametrize(
        ("profile", "verification", "status"),
        [("standard", "discouraged", 4), ("standard", "required", 5), ("u2f", "required", 3)],
    )
    @pytest.mark.parametrize(("transport", "is_passkey"), [("internal", True), ("hybrid", True), ("usb", False)])
    def test_error_names_the_phone(self, keyway, profile, verification, status, transport, is_passkey):
        result = KeywayClient(keyway, new_key(keyway, profile))("assert", input=self.options([transport], verification))

        result.fails(status)
        assert ("phone or another computer" in result.stderr, "--device phone" in result.stderr) == (is_passkey,) * 2

    def test_person_is_told_before_waiting_for_a_key(self, keyway):
        terminal = keyway.on_terminal(*ASSERT, input=self.options()).wait_for("Plug in")

        assert "--device phone" in terminal.stderr

    def test_person_is_told_before_typing_a_pin(self, keyway):
        run = KeywayClient(keyway, new_key(keyway, pin=PIN))

        terminal = run.on_terminal("assert", input=self.options(verification="preferred")).expect("Enter the PIN")

        assert "--device phone" in terminal.stderr

    def test_nothing_is_said_when_the_key_holds_it_after_all(self, keyway, served_key):
        options = self.options()
        options["allowCredentials"][0]["id"] = Fido2Client(served_key).create(creation_options())["id"]

        assert "phone" not in keyway.on_terminal(*ASSERT, input=options).wait().ok().stderr


class TestKeyThatCannotBeOpened:
    @pytest.fixture
    def damaged(self, keyway):
        file = keyway.folder / "damaged.db"
        file.write_bytes(b"not a database" * 100)
        return ["--device", f"virtual:{file}"]

    def test_list_names_it_beside_other_devices(self, keyway, damaged, served_key):
        alone = keyway("list", *damaged, "--device", "socket:none")
        beside = keyway("list", *damaged, *devices(served_key)).ok()

        assert (alone.returncode != 0, "damaged.db" in alone.stderr) == (True, True)
        assert (served_key.device in beside.stdout, "damaged.db" in beside.stderr) == (True, True)

    def test_it_is_named_when_the_other_key_is_the_wrong_one(self, keyway, damaged, served_key):
        result = keyway(*ASSERT, *damaged, *devices(served_key), input=request_options(*foreign_ids(1)))

        result.fails(4)
        assert "damaged.db" in result.stderr

    def test_script_does_not_reset_the_other_key(self, keyway, damaged, served_key):
        id = Fido2Client(served_key).create(creation_options())["id"]

        keyway("reset", "--yes", *damaged, *devices(served_key)).fails(
            2, "several security keys", "damaged.db", "--device"
        )

        assert Fido2Client(served_key).get(request_options(id))["id"] == id


def test_phone_that_cannot_be_used_does_not_fail_a_listing(keyway):
    assert keyway("list", "--json", "--device", "socket:none", "--device", "phone").json() == []


class TestChangeWhoseReplyIsLost:
    @pytest.mark.parametrize(
        ("command", "step", "pin"),
        [
            ("pin set", "clientPIN", None),
            ("reset --yes", "reset", PIN),
            ("config always-uv on", "config", None),
            ("config always-uv on", "config", PIN),
        ],
    )
    def test_outcome_is_called_unknown(self, keyway, command, step, pin):
        key = new_key(keyway, pin=pin)
        key.control("fault", "unplug", "on", step)

        result = KeywayClient(keyway, key, pin)(*command.split(), env={"KEYWAY_NEW_PIN": "brand-new"})

        result.fails(3, "removed", "may or may not have been made")

    def test_confirmed_change_is_reported_though_the_key_then_leaves(self, keyway, served_key):
        def leave_once_the_pin_is_set(request, ask_key):
            if request.is_ctap(GET_INFO) and any(earlier.is_ctap(CLIENT_PIN) for earlier in key.requests):
                raise ConnectionError
            return ask_key().reports()

        with FaultyKey(served_key, leave_once_the_pin_is_set) as key:
            keyway("pin", "set", *devices(key), env={"KEYWAY_NEW_PIN": "brand-new"}).ok()

        with served_key.fido2() as device:
            assert Ctap2(device).info.options["clientPin"]


def test_key_without_a_reset_is_not_advised_to_have_one(keyway):
    result = KeywayClient(keyway, new_key(keyway, "u2f"))("credentials", "list")

    result.fails(3, "credential management")
    assert "reset" not in result.stderr


@pytest.mark.parametrize("profile", ["standard", "ctap2.0"])
def test_full_key_makes_the_other_kind_and_warns(keyway, profile):
    run = KeywayClient(keyway, new_key(keyway, profile, discoverableSlots=1))

    results = [run("register", input=creation_options(user, "preferred", credProps=True)) for user in "ab"]

    assert [result.json()["clientExtensionResults"]["credProps"]["rk"] for result in results] == [True, False]
    assert ["not discoverable" in result.stderr for result in results] == [False, True]


def test_site_whose_id_was_cut_short_can_be_managed(keyway):
    site = "openam-a-long-tenant-name-usw1.id.example.com"
    run = KeywayClient(keyway, new_key(keyway, pin=PIN, storedRpIdLength=32), PIN)
    options = {**creation_options(resident="required"), "rp": {"id": site, "name": "Tenant"}}
    id = run("register", "--origin", f"https://{site}", input=options).json()["id"]

    run("credentials", "rename", "--", id, "renamed").ok()
    (listed,) = run("credentials", "list", "--json").json()
    assert (listed["id"], listed["name"], listed["rpId"] == site) == (id, "renamed", False)
    run("credentials", "delete", "--yes", "--", id).ok()
    assert run("credentials", "list", "--json").json() == []


@pytest.mark.parametrize("site", ["ssh:work", "openam-a-long-tenant-name-usw1.id.example.com"])
def test_site_can_be_named_as_it_is_listed(keyway, site):
    key = new_key(keyway, pin=PIN, storedRpIdLength=32)
    for rp_id in (site, "example.com"):
        with key.fido2() as device:
            ctap = Ctap2(device)
            pin = ClientPin(ctap)
            token = pin.get_pin_token(PIN, ClientPin.PERMISSION.MAKE_CREDENTIAL, rp_id)
            ctap.make_credential(
                bytes(32),
                {"id": rp_id},
                {"id": b"1", "name": "alice"},
                [{"type": "public-key", "alg": -7}],
                options={"rk": True},
                pin_uv_param=pin.protocol.authenticate(token, bytes(32)),
                pin_uv_protocol=pin.protocol.VERSION,
            )
    run = KeywayClient(keyway, key, PIN)
    run("credentials", "delete", "alice", "--yes").fails(2, site[:32], "--rp")

    run("credentials", "delete", "alice", "--yes", "--rp", site[:32]).ok()

    assert [entry["rpId"] for entry in run("credentials", "list", "--json").json()] == ["example.com"]


@pytest.mark.parametrize("text", ["https://example.com", "example.com:8443", "localhost:8443", "example.com/login"])
def test_site_that_is_no_rp_id_is_refused_before_a_key_is_looked_for(keyway, text):
    for command in (["list"], ["delete", "alice"], ["rename", "alice", "bob"]):
        keyway("credentials", *command, "--rp", text).fails(2, "not a domain name")


@pytest.mark.parametrize("site", ["ssh:", "pam://laptop", "…example.com"])
def test_site_without_credentials_has_an_empty_list(keyway, site):
    run = KeywayClient(keyway, new_key(keyway, pin=PIN), PIN)

    assert run("credentials", "list", "--json", "--rp", site).json() == []


def test_listing_takes_one_pin_check_however_many_sites(keyway):
    key = new_key(keyway, pin=PIN)
    run = KeywayClient(keyway, key, PIN)
    for site in "abc":
        run("register", "--rp", f"{site}.example", "--user", "u", "--discoverable", env={"KEYWAY_ORIGIN": None}).ok()
    listed = []

    assert cost(key, lambda: listed.extend(run("credentials", "list", "--json").json()))["pinChecks"] == 1
    assert sorted(entry["rpId"] for entry in listed) == ["a.example", "b.example", "c.example"]


def test_pin_that_was_spent_on_another_key_is_not_asked_for_again(keyway):
    empty, holder = new_key(keyway, pin=PIN), new_key(keyway, pin=PIN)
    Fido2Client(holder, PIN).create(creation_options(resident="required", verification="required"))
    holder.control("presence", "wait")
    options, env = request_options(verification="required"), {"KEYWAY_PIN": PIN}
    run = keyway.start(*ASSERT, *devices(empty, holder), input=options, env=env).wait_for("Use another key")
    holder.control("presence", "approve")

    result = run.wait()

    result.fails(5, "already used for another key", f"--device {holder.device}")
    assert "KEYWAY_PIN" not in result.stderr
    keyway(*ASSERT, *devices(holder), input=options, env=env).ok()


def test_going_on_without_verification_is_said_when_the_pin_is_spent(keyway):
    returning, waiting = new_key(keyway, pin=PIN), new_key(keyway, pin="other-pin")
    waiting.control("presence", "wait")
    returning.control("fault", "unplug", "on", "makeCredential")
    server = PyWebAuthn(verification="preferred")
    options, env = server.creation_options(), {"KEYWAY_PIN": PIN}
    run = keyway.start(*REGISTER, *devices(returning, waiting), input=options, env=env).wait_for("Use another key")

    returning.control("plug")

    assert not server.register(run.wait().json()).user_verified
    assert "not verified" in run.stderr


@pytest.mark.parametrize("is_running", [False, True])
def test_pcscd_is_not_started_beside_other_devices(keyway, is_running):
    """Where systemd holds pcscd's socket, connecting is what starts it."""
    with socket.socket(socket.AF_UNIX) as activator:
        activator.bind(keyway.env["PCSCLITE_CSOCK_NAME"])
        activator.listen()
        if is_running:
            (keyway.folder / "pcscd.pid").write_text("1\n")
        absent = ["--device", keyway.env["KEYWAY_DEVICE"], "--device", "nfc"]
        run = keyway.start(*REGISTER, *absent, "--timeout", 1, input=creation_options())

        if is_running:
            activator.settimeout(30)
            activator.accept()[0].close()
        else:
            run.wait().fails(3, "no security key")
            assert "pcscd" not in run.stderr
            activator.setblocking(False)
            with pytest.raises(BlockingIOError):
                activator.accept()


class TestReset:
    def test_long_touch_is_asked_for(self, keyway):
        run = KeywayClient(keyway, new_key(keyway, "ctap2.2", longTouchForReset=True))

        assert "hold" in run("reset", "--yes").ok().stderr

    def test_wrong_transport_is_refused_before_the_question(self, keyway):
        terminal = KeywayClient(keyway, new_key(keyway, "ctap2.2", transportsForReset=["nfc"])).on_terminal("reset")

        terminal.wait().fails(3, "only over nfc")
        assert "[y/N]" not in terminal.screen


@pytest.mark.parametrize("array", [b"\x81\xff", b"\xa0", b"\x80\x00"], ids=["garbled", "a map", "trailing bytes"])
def test_large_blobs_that_cannot_be_decoded_are_not_overwritten(keyway, served_key, array):
    id = Fido2Client(served_key).create(creation_options(resident="required", largeBlob={"support": "required"}))["id"]
    stored = array + hashlib.sha256(array).digest()[:16]
    with served_key.fido2() as device:
        Ctap2(device).large_blobs(0, set=stored, length=len(stored))

    result = keyway(*ASSERT, "--json", input=request_options(id, largeBlob={"write": b64url(b"mine")}))

    assert result.json()["clientExtensionResults"]["largeBlob"] == {"written": False}
    assert "notice" in events(result)
    with served_key.fido2() as device:
        assert Ctap2(device).large_blobs(0, get=100)[1] == stored


def test_pin_rules_of_the_key_are_explained(keyway):
    key = new_key(keyway, "ctap2.2", maxPINLength=10, pinComplexityPolicy=True)
    run = KeywayClient(keyway, key)

    run("pin", "set", env={"KEYWAY_NEW_PIN": "x7#kq-93mzp"}).fails(2, "at most 10 characters")
    run("pin", "set", env={"KEYWAY_NEW_PIN": "11111111"}).fails(2, "complexity policy")
    run("pin", "set", env={"KEYWAY_NEW_PIN": "x7#kq-93mé"}).ok()
    with key.fido2() as device:
        assert ClientPin(Ctap2(device)).get_pin_token("x7#kq-93mé", ClientPin.PERMISSION.CREDENTIAL_MGMT)
