"""Malformed CTAP and CTAPHID requests get the error that CTAP 2.1 gives them, and the key serves the next one."""

import os
import random
import struct

import pytest
from fido2.ctap2 import Ctap2

from support import wait_until
from support.ctap import ask, get, make
from support.served import SocketConnection

BROADCAST = 0xFFFFFFFF
PING, MSG, LOCK, INIT, WINK, CBOR, CANCEL, KEEPALIVE, ERROR = 0x01, 0x03, 0x04, 0x06, 0x08, 0x10, 0x11, 0x3B, 0x3F
INVALID_COMMAND, INVALID_LENGTH, INVALID_SEQUENCE, TIMEOUT, BUSY, INVALID_CHANNEL = (
    (ERROR, bytes([code])) for code in (0x01, 0x03, 0x04, 0x05, 0x06, 0x0B)
)
SELECTION = b"\x0b"


class Reports(SocketConnection):
    """Sends single reports, right or wrong, on a channel of its own unless told another."""

    def __init__(self, path):
        super().__init__(path)
        self.channel = self.allocate()

    def allocate(self):
        nonce = os.urandom(8)
        command, reply = self.call(INIT, nonce, channel=BROADCAST)
        assert (command, reply[:8], len(reply)) == (INIT, nonce, 17)
        return int.from_bytes(reply[8:12])

    def first(self, command, data=b"", length=None, channel=None):
        channel = self.channel if channel is None else channel
        self.write_packet(struct.pack(">IBH57s", channel, 0x80 | command, length or len(data), data))

    def next(self, sequence, channel=None):
        self.write_packet(struct.pack(">IB59x", channel or self.channel, sequence))

    def reply(self, channel=None):
        """The next message that is not a keep-alive, which must be for `channel`."""
        while (report := self.read_packet())[4] == 0x80 | KEEPALIVE:
            pass
        seen, command, length, data = struct.unpack(">IBH57s", report)
        assert seen == (self.channel if channel is None else channel)
        while len(data) < length:
            data += self.read_packet()[5:]
        return command & 0x7F, data[:length]

    def call(self, command, data=b"", length=None, channel=None):
        self.first(command, data, length, channel)
        return self.reply(channel)

    def start_waiting(self, key):
        key.control("presence", "wait")
        self.first(CBOR, SELECTION)
        assert self.read_packet()[4:8] == bytes([0x80 | KEEPALIVE, 0, 1, 2])
        wait_until(lambda: ask(key, "status")["waitingForTouch"], "the key to wait")


@pytest.fixture
def hid(served_key):
    """Afterwards, checks that both this connection and a new one are served."""
    reports = Reports(served_key.socket)
    yield reports
    assert reports.call(PING, b"still there") == (PING, b"still there")
    reports.close()
    served_key.control("presence", "approve")
    with served_key.fido2() as device:
        get(Ctap2(device), make(Ctap2(device)))


def test_malformed_ctap(hid):
    cases = {
        "03": 0x01,  # no such command
        "01": 0x14,  # no parameters
        "01a0": 0x14,
        "0180": 0x11,  # an array
        "01a1": 0x12,  # cut short
        "01a000": 0x12,  # a byte left over
        "01bfff": 0x12,  # indefinite length
        "06a202020101": 0x12,  # keys out of order
        "06a201010101": 0x12,  # a key twice
        "06a1021801": 0x12,  # a number that is longer than it need be
        "02a10161ff": 0x12,  # not UTF-8
        "01a1015bffffffffffffffff": 0x12,  # a length beyond all memory
        "06a10218ff": 0x3E,  # no such subcommand
        "06a201030202": 0x02,  # no such PIN protocol
        "08": 0x30,  # getNextAssertion with no getAssertion
    }
    assert {request: hid.call(CBOR, bytes.fromhex(request))[1][0] for request in cases} == cases


def test_malformed_u2f(hid):
    cases = {
        "0003": "6700",
        "01030000": "6e00",
        "00090000": "6d00",
        "00010000000001ff0000": "6700",  # a registration with one byte
        "000200000000ffff": "6700",  # less data than its length
        "00020300000001ff0000": "6700",
        "0003000001ff": "6700",  # a version request with data
    }
    assert {request: hid.call(MSG, bytes.fromhex(request))[1].hex() for request in cases} == cases


def test_malformed_first_reports(hid):
    assert hid.call(0x55) == INVALID_COMMAND
    assert hid.call(CBOR) == INVALID_LENGTH
    assert hid.call(PING, length=7610) == INVALID_LENGTH
    assert hid.call(INIT, b"short") == INVALID_LENGTH
    for channel in (0, BROADCAST, 0x12345678):
        assert hid.call(PING, channel=channel) == INVALID_CHANNEL


def test_wink_and_longest_ping(served_key):
    with served_key.fido2() as device:
        device.wink()
        message = os.urandom(7609)
        assert device.ping(message) == message


def test_bad_sequence(hid):
    hid.first(PING, length=200)
    hid.next(1)
    assert hid.reply() == INVALID_SEQUENCE

    hid.first(PING, length=200)
    assert hid.call(PING) == INVALID_SEQUENCE

    hid.next(0)  # Belongs to nothing, so it gets no answer; nor does this.
    hid.first(CANCEL)


def test_half_a_message_keeps_other_channels_out_until_it_times_out(hid):
    other = hid.allocate()
    hid.first(PING, length=200)
    hid.next(0, channel=other)

    assert hid.call(PING, channel=other) == BUSY
    assert hid.reply() == TIMEOUT


def test_init_ends_half_a_message_or_a_wait(served_key, hid):
    for start in (lambda: hid.first(PING, length=200), lambda: hid.start_waiting(served_key)):
        start()
        command, reply = hid.call(INIT, bytes(8))
        assert (command, int.from_bytes(reply[8:12])) == (INIT, hid.channel)


def test_waiting_key_is_busy_and_only_its_own_channel_cancels(served_key, hid):
    hid.start_waiting(served_key)
    other, stranger = hid.allocate(), Reports(served_key.socket)

    hid.first(CANCEL, channel=other)
    stranger.first(CANCEL)
    assert hid.call(CBOR, b"\x04", channel=other) == BUSY
    assert stranger.call(CBOR, b"\x04") == BUSY
    stranger.close()

    assert hid.call(CANCEL) == (CBOR, b"\x2d")


def test_reports_may_arrive_in_pieces(hid):
    for byte in struct.pack(">IBH57s", hid.channel, 0x80 | PING, 2, b"hi"):
        hid.write_packet(bytes([byte]))
    assert hid.reply() == (PING, b"hi")


@pytest.mark.parametrize("moment", ["in a report", "in a message", "waiting", "not reading"])
def test_client_that_vanishes(served_key, hid, moment):
    client = Reports(served_key.socket)
    if moment == "in a report":
        client.write_packet(bytes(10))
    elif moment == "in a message":
        client.first(CBOR, length=200)
    elif moment == "waiting":
        client.start_waiting(served_key)
    else:
        client.write_packet(struct.pack(">IBH57s", client.channel, 0x80 | CBOR, 1, b"\x04") * 1000)
        assert hid.call(CBOR, b"\x04")[1][0] == 0

    client.close()

    wait_until(lambda: hid.call(CBOR, b"\x04") != BUSY, "the key to be free", timeout=20)


def test_random_reports(served_key, hid):
    """Whatever arrives, each reply is well framed, on the client's channel, and of a kind that CTAPHID allows."""
    errors = set()
    generator, client = random.Random(1), Reports(served_key.socket)
    for _ in range(30):
        for _ in range(50):
            command = generator.choice([PING, MSG, LOCK, INIT, WINK, CBOR, CBOR, CANCEL])
            data = bytes([generator.randrange(14)]) + generator.randbytes(generator.randrange(57))
            client.first(command, data, length=generator.choice([None, None, generator.randrange(300)]))
            client.next(generator.randrange(2))
        marker = generator.randbytes(8)
        client.first(INIT, marker)
        while (reply := client.reply())[1][:8] != marker:
            assert reply[0] in (PING, MSG, INIT, WINK, CBOR, ERROR)
            if reply[0] == ERROR:
                errors.add(reply)
    client.close()

    assert (
        {INVALID_COMMAND, INVALID_LENGTH, INVALID_SEQUENCE}
        <= errors
        <= {INVALID_COMMAND, INVALID_LENGTH, INVALID_SEQUENCE, TIMEOUT, BUSY}
    )
