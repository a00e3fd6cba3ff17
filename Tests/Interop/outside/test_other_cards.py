"""Cards that cannot serve as a security key, and readers that do not call themselves one."""

import socket

import pytest

from rigs.nfc import READER, SECOND_READER
from support.clients import creation_options, foreign_ids, request_options
from support.prompts import ASSERT, REGISTER
from support.servers import PyWebAuthn, register

NEW_YUBIKEY = ["--no-fido", "--tag", "yubico.com/getting-started"]
BADGE = ["--no-fido", "--tag", "example.com"]
BANK_CARD = ["--no-fido"]


@pytest.mark.parametrize("status", ["6985", "6d00"])
def test_applet_that_refuses_everything_fails_at_once(keyway, pcscd, served_key, status):
    pcscd.serve_foreign("--no-fido", "--refuse", status)
    keyway.env["KEYWAY_DEVICE"] = "nfc"
    words = (READER.name, "neither CTAP2 nor U2F")

    keyway(*REGISTER, "--timeout", 10, "--fallback", "virtual", input=creation_options()).fails(3, *words)
    keyway(*ASSERT, "--timeout", 10, input=request_options(*foreign_ids(1))).fails(3, *words)
    keyway("list").fails(3, *words)
    register(keyway, PyWebAuthn(), "--device", "nfc", "--device", served_key.device)


def test_u2f_card_is_still_a_key(keyway, pcscd):
    pcscd.serve(profile="u2f")

    register(keyway, PyWebAuthn())


@pytest.mark.parametrize("card", [NEW_YUBIKEY, BANK_CARD], ids=["yubikey", "bank"])
class TestCardWithoutTheApplet:
    def test_it_is_named(self, keyway, pcscd, card):
        pcscd.serve_foreign(*card)
        words = (READER.name, "no FIDO applet", "USB", "3 seconds")

        for devices in (["nfc"], [READER.device], ["nfc", "--device", "socket:none"]):
            keyway(*REGISTER, "--device", *devices, input=creation_options()).fails(3, *words)
        keyway(*ASSERT, "--timeout", 1, input=request_options()).fails(3, *words)
        keyway("doctor", "--self-test").fails(3, *words)
        listed = keyway("list")
        assert listed.returncode == (3 if card == NEW_YUBIKEY else 0)
        assert all(word in listed.stderr for word in words)

    @pytest.mark.parametrize("is_there_first", [True, False])
    def test_a_key_is_still_waited_for(self, keyway, pcscd, card, is_there_first):
        server = PyWebAuthn()
        if is_there_first:
            pcscd.serve_foreign(*card)
        run = keyway.start(*REGISTER, "--timeout", 30, input=server.creation_options()).wait_for("Plug in or tap")
        if not is_there_first:
            pcscd.serve_foreign(*card)

        run.wait_for("3 seconds")
        pcscd.serve(reader=SECOND_READER)

        server.register(run.wait().json())
        assert run.stderr.count("no FIDO applet") == 1


@pytest.mark.parametrize("card", [NEW_YUBIKEY, BADGE], ids=["yubikey", "badge"])
def test_it_does_not_hinder_another_key(keyway, pcscd, served_key, card):
    pcscd.serve_foreign(*card)
    both = ["--device", "nfc", "--device", served_key.device]

    assert "card" not in keyway(*REGISTER, *both, input=creation_options()).ok().stderr
    assert ("card" in keyway("list", *both).ok().stderr) == (card == NEW_YUBIKEY)
    keyway("pin", "status", *both).ok()


@pytest.mark.parametrize("card", [NEW_YUBIKEY, BADGE], ids=["yubikey", "badge"])
def test_fallback_stands_in_for_a_badge_but_not_for_a_key(keyway, pcscd, card):
    pcscd.serve_foreign(*card)

    result = keyway(*REGISTER, "--fallback", "virtual", input=creation_options())

    result.ok() if card == BADGE else result.fails(3, "YubiKey")


def interface(interface_class, extra=b""):
    return bytes([9, 4, 0, 0, 1, interface_class, 0, 0, 0]) + extra + bytes([7, 5, 0x81, 2, 64, 0, 0])


CCID_DESCRIPTOR = bytes([54, 0x21]) + bytes(52)


@pytest.mark.parametrize(
    ("vendor", "interfaces", "is_reader"),
    [
        pytest.param("04e6", interface(0xFF, CCID_DESCRIPTOR), True, id="SCM SCL010"),
        pytest.param("046a", interface(3) + interface(0xFF, CCID_DESCRIPTOR), True, id="Cherry ST-2000"),
        pytest.param("076b", interface(0xFF), True, id="Omnikey with a driver of its own"),
        pytest.param("0bda", interface(0xFF), False, id="network adapter"),
        pytest.param("046d", interface(0x0E, CCID_DESCRIPTOR) + interface(0xFF) + b"\0", False, id="camera"),
    ],
)
def test_reader_of_the_vendor_class_wakes_pcscd(keyway, vendor, interfaces, is_reader):
    """Where systemd holds pcscd's socket, connecting is what starts it."""
    devices = keyway.folder / "bus/usb/devices"
    for folder in ("1-2", "1-2:1.0"):
        (devices / folder).mkdir(parents=True)
    (devices / "1-2/idVendor").write_text(vendor + "\n")
    (devices / "1-2/descriptors").write_bytes(bytes([18, 1, *[0] * 16, 9, 2, *[0] * 7]) + interfaces)
    (devices / "1-2:1.0/bInterfaceClass").write_text("ff\n")
    sysfs = ["unshare", "--mount", "--map-root-user", "sh", "-ec", 'mount --bind bus /sys/bus; exec "$@"', "sh"]

    with socket.socket(socket.AF_UNIX) as activator:
        activator.bind(keyway.env["PCSCLITE_CSOCK_NAME"])
        activator.listen()
        run = keyway.start("list", "--device", keyway.env["KEYWAY_DEVICE"], "--device", "nfc", prefix=sysfs)

        if is_reader:
            activator.settimeout(15)
            activator.accept()[0].close()
        else:
            run.wait().ok()
            activator.setblocking(False)
            with pytest.raises(BlockingIOError):
                activator.accept()
