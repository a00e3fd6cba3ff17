"""The fallback does not serve for a device that is there and does not answer."""

import contextlib
import signal
import socket

from support import wait_until
from support.clients import creation_options, is_blinking, new_key
from support.remote import Desk, Host
from support.servers import ORIGIN

REGISTER = ("register", "--origin", ORIGIN, "--fallback", "virtual")


def test_a_full_desk_says_that_it_is_busy(keyway):
    key = new_key(keyway)
    desk = Desk(keyway, key)
    key.control("presence", "wait")
    with contextlib.ExitStack() as hosts:
        for _ in range(32):
            hosts.enter_context(Host(desk).ask("register", creation_options()))
        wait_until(lambda: is_blinking(key), "the key to blink")

        keyway(*REGISTER, "--timeout", "20", input=creation_options()).fails(3, "busy")


def test_a_stopped_desk_is_not_taken_for_an_absent_one(keyway):
    desk = Desk(keyway, new_key(keyway))
    desk.process.signal(signal.SIGSTOP)

    keyway(*REGISTER, "--timeout", "1", input=creation_options()).fails(3, "busy")


def test_a_stalled_card_service_is_not_taken_for_empty_readers(keyway):
    with socket.socket(socket.AF_UNIX) as service:
        service.bind(keyway.env["PCSCLITE_CSOCK_NAME"])
        service.listen()

        keyway(*REGISTER, "--device", "nfc", input=creation_options()).fails(3, "pcscd does not answer")
