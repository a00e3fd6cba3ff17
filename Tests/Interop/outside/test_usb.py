"""USB through a real kernel: uhid, hidraw and udev in the guest. No command here names a device unless it says so."""

import base64
import hashlib
import json
import signal
import sys
from functools import partial

import pytest

from rigs import ROOT, SCRIPTS
from rigs.nfc import FIDO_SELECT, READER, READY, YUBIKEY_READER
from rigs.usb import NOBODY
from support import PROJECT, wait_until
from support.servers import ORIGIN, PyWebAuthn, register, sign_in

TOUCH = '"event":"touch"'

HOLD_READER = """
import signal, sys
from smartcard import scard
context = scard.SCardEstablishContext(scard.SCARD_SCOPE_USER)[1]
assert scard.SCardConnect(context, sys.argv[1], scard.SCARD_SHARE_EXCLUSIVE, scard.SCARD_PROTOCOL_T1)[0] == 0
print("held", flush=True)
signal.pause()
"""


@pytest.fixture
def keyway(guest):
    return partial(guest, "keyway")


def start_registering(guest, server, *arguments):
    return guest.start("keyway", "register", "--origin", ORIGIN, "--json", *arguments, input=server.creation_options())


def test_key_is_found_and_used_without_pcscd(guest, keyway):
    guest.serve()
    server = PyWebAuthn(verification="required")

    (listed,) = keyway("list", "--json").json()
    assert "/dev/hidraw0" in listed.values()
    keyway("pin", "set", env={"KEYWAY_NEW_PIN": "4711"}).ok()
    assert "usb" in register(keyway, server, env={"KEYWAY_PIN": "4711"})["response"]["transports"]
    sign_in(keyway, server, "--device", "/dev/hidraw0", env={"KEYWAY_PIN": "4711"})


def test_with_no_key_a_script_fails_at_once_or_falls_back(keyway):
    server = PyWebAuthn()

    assert keyway("list", "--json").json() == []
    keyway("register", "--origin", ORIGIN, input=server.creation_options()).fails(3)
    register(keyway, server, "--fallback", "virtual:fallback.db")


def test_with_no_key_the_demo_uses_a_virtual_one(keyway):
    result = keyway("demo").ok()

    assert "virtual" in result.stdout + result.stderr


def test_key_plugged_in_later_is_picked_up(guest):
    server = PyWebAuthn()
    waiting = start_registering(guest, server, "--timeout", "150").wait_for('"event":"insert"')

    guest.serve()

    assert server.register(waiting.wait().json())


def test_ordinary_user_is_told_the_fix_and_the_fix_works(guest):
    guest.serve()
    member = partial(guest, *NOBODY, "--groups=plugdev", "keyway")
    outsider = partial(guest, *NOBODY, "--clear-groups", "keyway")
    server = PyWebAuthn()
    attempt = ["register", "--origin", ORIGIN, "--fallback", "virtual:fallback.db"]

    member(*attempt, input=server.creation_options()).fails(3, "/dev/hidraw0", "permission", "keyway: hint:", "udev")
    guest("make", "-C", PROJECT, "install-udev").ok()

    register(member, server)
    sign_in(member, server)
    outsider(*attempt, input=server.creation_options()).fails(3, "permission")


def test_uhid_rule_lets_its_group_serve_a_key(guest):
    serve = ["keyway", "virtual", "serve", "key.db", "--usb"]
    guest(*NOBODY, "--clear-groups", "keyway", "virtual", "create", "key.db").ok()
    refusal = guest(*NOBODY, "--clear-groups", *serve)
    assert refusal.returncode != 0 and "/dev/uhid" in refusal.stderr and "keyway: hint:" in refusal.stderr, str(refusal)

    guest("make", "-C", PROJECT, "install-uhid").ok()

    guest.start(*NOBODY, "--groups=keyway-uhid", *serve).wait_for("ready")
    assert "/dev/hidraw0" in guest("fido2-token", "-L").ok().stdout


def test_libfido2_tools_use_the_served_key(guest):
    """They frame CTAPHID themselves, so this checks the served key's framing against someone else's."""
    guest.serve()
    digest = base64.b64encode(hashlib.sha256(b"client data").digest()).decode()

    made = guest("fido2-cred", "-M", "/dev/hidraw0", input=f"{digest}\nexample.com\nalice\nAQID\n").ok().stdout
    credential_id, public_key = guest("fido2-cred", "-V", input=made).ok().stdout.split("\n", 1)
    signed = guest("fido2-assert", "-G", "/dev/hidraw0", input=f"{digest}\nexample.com\n{credential_id}\n").ok().stdout

    guest.sh('printf %s "$1" >key.pem; fido2-assert -V -p key.pem es256', public_key, input=signed).ok()


def test_waiting_for_a_touch_ends_on_interrupt_touch_or_removal(guest):
    guest.serve()
    guest.control("presence", "wait")
    server = PyWebAuthn()

    assert start_registering(guest, server).wait_for(TOUCH).stop(signal.SIGINT).returncode == 130

    touched = start_registering(guest, server).wait_for(TOUCH)
    guest.control("touch")
    server.register(touched.wait().json())

    pulled = start_registering(guest, PyWebAuthn()).wait_for(TOUCH)
    guest.control("unplug")
    result = pulled.wait()
    assert result.returncode == 3 and "removed" in result.stderr, str(result)


def test_usb_keys_own_reader_is_left_alone(guest, keyway):
    """A YubiKey is also a PC/SC reader, and selecting FIDO there would log its PIV and OpenPGP applets out."""
    pcscd = guest.start("sh", SCRIPTS / "pcscd.sh", ROOT).wait_for(READY)
    guest.serve("--nfc", "--nfc-port", YUBIKEY_READER.port)
    pcscd.wait_for(f"Card inserted into {YUBIKEY_READER.name}")

    assert len(keyway("list", "--json").json()) == 1
    register(keyway, PyWebAuthn())
    assert FIDO_SELECT not in pcscd.stdout

    keyway("virtual", "create", "card.db").ok()
    guest.start("keyway", "virtual", "serve", "card.db", "--nfc", "--nfc-port", READER.port)
    pcscd.wait_for(f"Card inserted into {READER.name}")
    listed = keyway("list", "--json").json()
    assert len(listed) == 2 and READER.name in json.dumps(listed)
    wait_until(lambda: FIDO_SELECT in pcscd.stdout, "pcscd to log the selection on the real reader")


def hold_a_card(guest, reader):
    pcscd = guest.start("sh", SCRIPTS / "pcscd.sh", ROOT).wait_for(READY)
    guest.start(sys.executable, SCRIPTS / "foreign_key.py", "--nfc-port", reader.port, "--no-fido")
    pcscd.wait_for(f"Card inserted into {reader.name}")
    guest.start(sys.executable, "-c", HOLD_READER, reader.name).wait_for("held")


def test_reader_held_by_gnupg_is_neither_an_error_nor_a_key(guest, keyway):
    hold_a_card(guest, YUBIKEY_READER)

    assert keyway("list", "--json").json() == []
    register(keyway, PyWebAuthn(), "--fallback", "virtual:fallback.db")


def test_held_contactless_card_keeps_the_fallback_out(guest):
    """It cannot be asked whether it is a security key. pcscd shows this reader, though USB does not."""
    hold_a_card(guest, READER)

    result = start_registering(guest, PyWebAuthn(), "--fallback", "virtual:fallback.db").wait()

    assert result.returncode == 3 and "another program holds" in result.stderr, str(result)
