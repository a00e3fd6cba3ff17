"""Ceremonies with the simulated phone, which reads the drawn QR code with zbar. py_webauthn checks the results."""

import json
import signal

import pytest
from fido2 import cbor

from support import b64url, unb64url, wait_until
from support.desk import desk_with_phone
from support.servers import ALGORITHMS, ORIGIN, PyWebAuthn, register


@pytest.fixture
def desk(keyway):
    with desk_with_phone(keyway) as desk:
        yield desk


def test_register_and_sign_in(desk):
    server = PyWebAuthn(verification="required", discoverable=True)

    registration = desk.register(server)
    assertion = desk.sign_in(server)

    assert registration["response"]["transports"] == ["hybrid", "internal"]
    assert registration["authenticatorAttachment"] == assertion["authenticatorAttachment"] == "cross-platform"
    assert unb64url(assertion["response"]["userHandle"]) == server.user_id
    created, signed = (visit.wait_until_closed() for visit in desk.phone.visits)
    assert (created.request[7], signed.request[5]) == ({"rk": True, "uv": True}, {"uv": True})
    assert created.got_shutdown and signed.got_shutdown
    assert signed.headers["origin"] == desk.phone.tunnel_url


@pytest.mark.parametrize(
    "behaviour",
    [
        {"strangers": True, "early_update": True, "fragments": True},
        {"known_device": True, "long_advert": True, "odd_padding": True, "domain_id": 266, "attestation": "packed"},
        {"ios": True, "hangs_up_after_answer": True, "domain_id": 1},
        {"old_uuid": True, "unsorted_maps": True, "omits_credential": True},
    ],
    ids=lambda behaviour: "+".join(behaviour),
)
def test_awkward_phones(desk, behaviour):
    server = PyWebAuthn()
    desk.register(server, **behaviour)
    desk.sign_in(server, **behaviour)

    for visit in desk.phone.visits:
        assert bool(visit.wait_until_closed().answered_pings) == ("fragments" in behaviour)


def test_every_algorithm_is_offered_in_one_request(desk):
    server = PyWebAuthn(ALGORITHMS["RS256"])
    options = server.creation_options()
    options["pubKeyCredParams"][:0] = [{"type": "public-key", "alg": -8}, {"type": "public-key", "alg": -7}]

    server.register(desk.run("register", options, algorithms=(-257,)).json())


def test_an_unknown_attestation_format_is_passed_on(desk):
    response = desk.run("register", PyWebAuthn().creation_options(), attestation="android-key").json()

    assert cbor.decode(unb64url(response["response"]["attestationObject"]))["fmt"] == "android-key"


def test_prf(desk):
    def inputs(**values):
        return {name: b64url(value) for name, value in values.items()}

    def run(command, options, extension, **behaviour):
        return desk.run(command, options | {"extensions": {"prf": extension}}, "--secrets", "-", **behaviour)

    def prf(command, options, extension, **behaviour):
        response = run(command, options, extension, **behaviour).json()
        (server.register if command == "register" else server.authenticate)(response)
        return response["clientExtensionResults"]["prf"]

    server = PyWebAuthn()
    created = prf("register", server.creation_options(), {"eval": inputs(first=b"a")}, prf_at_registration=True)
    (passkey,) = desk.phone.passkeys
    extension = {"eval": inputs(first=b"a"), "evalByCredential": {b64url(passkey.id): inputs(first=b"b", second=b"c")}}

    assert created == {"enabled": True, "results": inputs(first=passkey.prf(b"a"))}
    assert prf("assert", server.request_options(), extension) == {
        "results": inputs(first=passkey.prf(b"b"), second=passkey.prf(b"c"))
    }
    run("assert", server.request_options(), extension, ios=True).fails(3, "no prf secret")


def test_each_stage_is_an_event_and_the_code_shows_without_a_terminal(desk):
    process = desk.keyway.start("register", "--origin", ORIGIN, input=PyWebAuthn().creation_options())
    desk.phone.scan(lambda: process.stderr)
    stderr = process.wait().ok().stderr
    stages = [stderr.index(text) for text in ("Scan the QR code", "█", "Found the phone", "Confirm on your phone")]
    assert stages == sorted(stages) and "FIDO:/" not in stderr

    process = desk.keyway.start("assert", "--rp", "example.com", "--json").wait_for("FIDO:/")
    desk.phone.open(json.loads(process.stderr)["qrCode"])
    events = [json.loads(line)["event"] for line in process.wait().ok().stderr.splitlines()]
    assert events == ["qrCode", "phoneFound", "phoneConnected", "done"]


class TestBesideAKey:
    """The key waits for a touch while the QR code shows."""

    @pytest.fixture
    def race(self, desk):
        self.key = desk.keyway.serve()
        self.server = PyWebAuthn()
        self.devices = ("--device", self.key.device, "--device", "phone")
        register(desk.keyway, self.server, "--device", self.key.device)
        self.key.control("presence", "wait")
        return desk

    @pytest.mark.parametrize("stage", ["advert", "handshake", "answer"])
    def test_a_touch_wins_stops_the_scan_and_closes_the_tunnel(self, race, stage):
        terminal, visit = race.start("assert", self.server.request_options(), *self.devices, fault="silence", at=stage)
        terminal.wait_for({"advert": "Scan", "handshake": "Found the phone", "answer": "Confirm"}[stage])
        if stage == "answer":
            visit.wait_for_request()
        assert race.phone.bluetooth.scanning == (stage == "advert")

        self.key.control("touch")

        self.server.authenticate(terminal.wait().json())
        assert not race.phone.bluetooth.scanning
        if stage == "answer":
            assert visit.wait_until_closed().got_shutdown

    def test_a_key_that_tires_of_waiting_is_asked_again(self, desk):
        profile = desk.keyway.folder / "impatient.json"
        profile.write_text('{"touchTimeoutSeconds": 1}')
        key, server = desk.keyway.serve(profile=profile), PyWebAuthn()
        register(desk.keyway, server, "--device", key.device)
        key.control("presence", "wait")
        devices = ("--device", key.device, "--device", "phone")
        terminal, _ = desk.start("assert", server.request_options(), *devices, fault="silence", at="advert")
        wait_until(lambda: terminal.stderr.count("Touch") > 1, "the second prompt")

        key.control("presence", "approve")

        server.authenticate(terminal.wait().json())

    def test_the_phone_can_win(self, race):
        response = race.register(PyWebAuthn(), *self.devices)

        assert unb64url(response["id"]) == race.phone.passkeys[0].id

    def test_the_key_serves_when_bluetooth_is_off(self, race):
        race.phone.bluetooth.switch_off()
        run = race.keyway.start("assert", "--origin", ORIGIN, *self.devices, input=self.server.request_options())

        run.wait_for("The phone cannot be used: Bluetooth is switched off")
        self.key.control("touch")

        self.server.authenticate(run.wait().json())


@pytest.mark.parametrize("stage", ["advert", "answer"])
def test_an_interrupt_stops_the_scan_and_tells_the_phone(desk, stage):
    terminal, visit = desk.start("register", PyWebAuthn().creation_options(), fault="silence", at=stage)
    if stage == "answer":
        visit.wait_for_request()

    assert terminal.stop(signal.SIGINT).returncode == 130
    assert not desk.phone.bluetooth.scanning
    if stage == "answer":
        assert visit.wait_until_closed().got_shutdown


def test_without_the_option_bluetooth_is_left_alone_and_no_library_of_the_phones_is_loaded(desk):
    def loaded(process):
        return {name for name in ("libsystemd", "libqrencode", "libcurl") if f"file={name}" in process.stderr}

    arguments, traced = ("register", "--rp", "example.com", "--user", "alice"), {"LD_DEBUG": "files"}
    assert loaded(desk.keyway(*arguments, "--device", "virtual", env=traced).ok()) == set()
    assert desk.phone.bluetooth.calls == []

    terminal = desk.keyway.on_terminal(*arguments, env=traced)
    desk.phone.scan(lambda: terminal.screen)
    assert len(loaded(terminal.wait().ok())) == 3
