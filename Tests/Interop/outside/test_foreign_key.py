"""Keyway's client works with an authenticator that it shares no code with, on every link."""

import sys
from functools import partial

from rigs import SCRIPTS
from rigs.foreign_key import PIN
from support.servers import PyWebAuthn, register, sign_in


def register_and_sign_in(run):
    run = partial(run, env={"KEYWAY_PIN": PIN})
    server = PyWebAuthn(verification="required")
    registration = register(run, server)
    sign_in(run, server)
    return registration


def test_socket(keyway):
    socket = keyway.folder / "foreign"
    keyway.start_program(sys.executable, SCRIPTS / "foreign_key.py", "--socket", socket).wait_for("ready")
    keyway.env["KEYWAY_DEVICE"] = f"socket:{socket}"

    register_and_sign_in(keyway)


def test_nfc_card_that_takes_only_short_apdus(keyway, pcscd):
    pcscd.serve_foreign()

    assert "nfc" in register_and_sign_in(keyway)["response"]["transports"]
    assert "APDU: 80 C0" in pcscd.log or "APDU: 00 C0" in pcscd.log, "no long response was collected"


def test_usb(guest):
    guest.serve_foreign()

    assert "usb" in register_and_sign_in(partial(guest, "keyway"))["response"]["transports"]
