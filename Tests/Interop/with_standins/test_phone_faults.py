"""What can go wrong with Bluetooth, the tunnel and the phone. Each ends with its own message."""

import pytest

from standins.phone import FAULTS
from support.desk import desk_with_phone
from support.servers import ORIGIN, PyWebAuthn

REGISTER = ("register", "--rp", "example.com", "--user", "alice")

# The exit status and the words of each fault; of a fault at one stage, where that differs.
ENDINGS = {
    "not-found": (1, "tunnel server", "HTTP 404"),
    "redirect-loop": (1, "not wss://"),
    "hang-up": (3, "the phone hung up"),
    "drop": (3, "the phone hung up"),
    "bad-tag": (1, "could not be decrypted"),
    ("bad-tag", "handshake"): (1, "handshake", "not authentic"),
    "short": (1, "could not be decrypted"),
    ("short", "handshake"): (1, "handshake", "not authentic"),
    "text-frame": (1, "sent text"),
    "oversized": (1, "1 MiB"),
    "off-curve": (1, "handshake", "not authentic"),
    "revision-0": (3, "early revision"),
    "no-ctap": (3, "does not offer passkeys"),
    "bad-padding": (1, "padding"),
    "bad-cbor": (1, "malformed"),
}

SILENCES = {
    "advert": "no phone answered the QR code",
    "connect": "tunnel server at ws://localhost",
    "handshake": "the phone was found, and then did not answer",
    "greeting": "the phone was found, and then did not answer",
    "answer": "not confirmed on the phone",
}

UNUSABLE_BLUETOOTH = {
    "no-bluez": "BlueZ, is not running",
    "no-adapter": "there is no Bluetooth adapter",
    "off": "Bluetooth is switched off",
}


@pytest.fixture
def desk(keyway):
    with desk_with_phone(keyway) as desk:
        yield desk


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if fault != "silence"])
def test_a_broken_phone_or_tunnel(desk, fault):
    for stage in FAULTS[fault]:
        result = desk.run("register", PyWebAuthn().creation_options(), fault=fault, at=stage)

        result.fails(*ENDINGS.get((fault, stage), ENDINGS[fault]))
        assert desk.phone.visits[-1].code.tunnel_id.hex() not in result.stderr.lower()


def test_silence_says_what_was_being_waited_for(keyway):
    """All stages wait at once, since the timeout must leave a loaded machine time to reach each."""
    with desk_with_phone(keyway) as desk:
        runs = {
            stage: desk.start("register", PyWebAuthn().creation_options(), "--timeout", 10, fault="silence", at=stage)
            for stage in FAULTS["silence"]
        }
        for stage, (terminal, _) in runs.items():
            terminal.wait().fails(6, SILENCES[stage], "in time")
        assert runs["answer"][1].wait_until_closed().got_shutdown


def test_refusals(desk):
    server = PyWebAuthn()
    desk.run("register", server.creation_options(), status=0x27).fails(6, "declined on the phone")
    desk.run("register", server.creation_options(), algorithms=(-8,)).fails(3, "none of the algorithms")
    desk.run("assert", server.request_options()).fails(4, "no matching passkey for example.com")
    desk.register(server)
    desk.run("register", server.creation_options()).fails(7, "already has a passkey")


@pytest.mark.parametrize("state", UNUSABLE_BLUETOOTH)
def test_unusable_bluetooth_is_named_before_any_qr_code(keyway, state):
    with desk_with_phone(keyway, state):
        terminal = keyway.on_terminal(*REGISTER)

        result = terminal.wait().fails(3, UNUSABLE_BLUETOOTH[state], "keyway: hint:")
        assert terminal.screen == "" and "QR" not in result.stderr
        assert UNUSABLE_BLUETOOTH[state] in keyway("doctor").stdout


def test_doctor_names_the_adapter_without_scanning(desk):
    assert "hci0" in desk.keyway("doctor").stdout
    assert [call.method for call in desk.phone.bluetooth.calls] == ["GetManagedObjects"]


def test_no_system_bus(desk):
    nowhere = {"DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={desk.keyway.folder}/no-bus"}

    desk.keyway(*REGISTER, env=nowhere).fails(3, "BlueZ, is not running", "system bus")


@pytest.mark.parametrize(
    "error, words",
    [
        ("org.bluez.Error.NotReady", "switched off"),
        ("org.bluez.Error.NotSupported", "cannot scan for the phone"),
        ("org.freedesktop.DBus.Error.AccessDenied", "may not use Bluetooth"),
    ],
)
def test_a_refused_scan(desk, error, words):
    desk.phone.bluetooth.refuse_scans(error)

    assert "QR" not in desk.keyway(*REGISTER).fails(3, words).stderr


@pytest.mark.parametrize("state", UNUSABLE_BLUETOOTH)
def test_bluetooth_lost_while_the_code_shows(desk, state):
    terminal, _ = desk.start("register", PyWebAuthn().creation_options(), fault="silence", at="advert")

    {"no-bluez": desk.stop_bluez, "no-adapter": desk.unplug_adapter, "off": desk.phone.bluetooth.switch_off}[state]()

    terminal.wait().fails(3, UNUSABLE_BLUETOOTH[state])


def test_what_cannot_work_is_refused_before_a_scan(desk):
    desk.keyway(*REGISTER, env={"KEYWAY_TUNNEL_URL": "ws://tunnel.invalid"}).fails(2, "KEYWAY_TUNNEL_URL", "loopback")
    options = PyWebAuthn().creation_options() | {"extensions": {"largeBlob": {"support": "required"}}}
    desk.keyway("register", "--origin", ORIGIN, input=options).fails(3, "large blob")

    assert "StartDiscovery" not in [call.method for call in desk.phone.bluetooth.calls]


def test_the_fallback_stands_in_for_bluetooth_and_never_for_a_phone_that_failed(desk):
    options, fallback = PyWebAuthn().creation_options(), ("--fallback", "virtual")
    desk.run("register", options, *fallback, fault="hang-up").fails(3, "hung up")

    desk.phone.bluetooth.switch_off()
    assert "fallback is used" in desk.keyway(*REGISTER, *fallback).ok().stderr
