"""The key as a card, APDU by APDU. Most tests play vpcd themselves."""

import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from fido2 import cbor

from support import PATIENCE, wait_until
from support.ctap import CLIENT_DATA_HASH, ask

SELECT = "00a4040008a0000006472f000100"
POWER_OFF, POWER_ON, GET_ATR = b"\x00", b"\x01", b"\x04"
GET_INFO = "80100000010400"
POLL, CANCEL = "8011000000", "8011110000"
MAKE = b"\x01" + cbor.encode(
    {1: CLIENT_DATA_HASH, 2: {"id": "example.com"}, 3: {"id": b"1"}, 4: [{"type": "public-key", "alg": -7}]}
)


class Reader:
    def __init__(self, listener):
        self.listener = listener
        self.port = listener.getsockname()[1]

    def find_card(self):
        self.card, _ = self.listener.accept()
        self.card.settimeout(PATIENCE)
        self.exchange(GET_ATR)
        self.send(POWER_ON)
        assert self.exchange(GET_ATR).hex() == "3b80800101"

    def send(self, payload):
        self.card.sendall(struct.pack(">H", len(payload)) + payload)

    def exchange(self, payload):
        self.send(payload)
        return self._read(int.from_bytes(self._read(2)))

    def apdu(self, text):
        """Gives the data and the status word in hex."""
        reply = self.exchange(bytes.fromhex(text))
        return reply[:-2], reply[-2:].hex()

    def ctap(self, message, p1="00"):
        return self.apdu(f"8010{p1}0000{len(message):04x}{message.hex()}0000")

    def _read(self, count):
        data = b""
        while len(data) < count:
            part = self.card.recv(count - len(data))
            assert part, "the card left"
            data += part
        return data


@pytest.fixture
def reader(keyway):
    """A reader with a selected card on it, whose server is `reader.key`."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(PATIENCE)
        reader = Reader(listener)
        found = pool.submit(reader.find_card)
        reader.key = keyway.serve(None, "--nfc", "--nfc-port", reader.port)
        found.result()
        assert reader.apdu(SELECT) == (b"U2F_V2", "9000")
        yield reader
        reader.card.close()


def test_malformed_apdus(reader):
    cases = {
        "8010": "6700",
        "801000000504": "6700",  # less data than its length
        "80100000000100": "9000",  # no data, so CTAP's own error
        "a0100000010400": "6e00",
        "8055000000": "6d00",
        "0055000000": "6d00",
        "80104000010400": "6a86",
        "80100001010400": "6a86",
        "00c0000000": "6985",  # nothing to fetch
        POLL: "6985",
    }
    assert {request: reader.apdu(request)[1] for request in cases} == cases
    assert reader.ctap(b"\x01\xa1") == (b"\x12", "9000")
    assert reader.ctap(MAKE)[0][0] == 0


def test_endless_chain_is_cut_off(reader):
    statuses = [reader.apdu("90100000ff" + "00" * 255)[1] for _ in range(257)]

    assert statuses == ["9000"] * 256 + ["6700"]
    assert reader.ctap(b"\x04")[0][0] == 0


def test_long_messages_go_in_pieces_both_ways(reader):
    assert reader.apdu(f"901000000a{MAKE[:10].hex()}") == (b"", "9000")
    reply, status = reader.apdu(f"80100000{len(MAKE) - 10:02x}{MAKE[10:].hex()}00")
    assert (len(reply), status) == (256, "6100")
    while status.startswith("61"):
        more, status = reader.apdu(f"00c00000{status[2:]}")
        reply += more

    assert (status, reply[0], cbor.decode(reply[1:])[1]) == ("9000", 0, "packed")


@pytest.mark.parametrize("deselect", ["00a4040005a00000030800", "80120100", "power"])
def test_applet_must_be_selected(reader, deselect):
    if deselect == "power":
        reader.send(POWER_ON)
    else:
        assert reader.apdu(deselect)[1] == ("9000" if deselect == "80120100" else "6a82")

    assert reader.apdu(GET_INFO)[1] == "6985"
    reader.apdu(SELECT)
    assert reader.apdu(GET_INFO)[0][0] == 0


def test_tap_is_spent_until_the_power_is_cut(reader):
    assert reader.ctap(MAKE)[0][0] == 0
    reader.exchange(GET_ATR)
    reader.apdu(SELECT)
    assert reader.ctap(MAKE)[0] == b"\x34"
    assert reader.apdu("0001000040" + "00" * 65)[1] == "6985"

    reader.send(POWER_OFF)
    reader.send(POWER_ON)
    reader.apdu(SELECT)

    assert reader.ctap(MAKE)[0][0] == 0


def test_tap_lapses_after_two_minutes(reader):
    reader.key.control("clock", "121")
    assert reader.ctap(MAKE)[0] == b"\x34"


def test_wait_is_polled_cancelled_or_dropped(reader):
    reader.key.control("presence", "wait")
    assert reader.ctap(MAKE, p1="80") == reader.apdu(POLL) == (b"\x02", "9100")
    assert reader.apdu(CANCEL) == (b"\x2d", "9000")

    reader.ctap(MAKE, p1="80")
    assert reader.apdu(SELECT) == (b"U2F_V2", "9000")
    assert not ask(reader.key, "status")["waitingForTouch"]

    reader.ctap(MAKE, p1="80")
    reader.key.control("touch")
    assert reader.apdu(POLL)[0][0] == 0


def test_card_returns_to_a_reader_that_restarts(reader):
    reader.card.close()
    reader.find_card()
    assert reader.apdu(SELECT)[1] == "9000"


def test_missing_reader_is_named(keyway):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        result = keyway("virtual", "serve", "key.db", "--socket", "key", "--nfc", "--nfc-port", port)

    result.fails(1, str(port), "vpcd")
    assert not (keyway.folder / "key").exists()


def test_real_pcscd_finds_a_card_that_is_replugged_in_mid_command(keyway, pcscd):
    """The failed command, and not a poll, meets the closed connection, so pcscd may never see the card leave."""
    card = pcscd.serve()
    card.control("presence", "wait")
    waiting = keyway.start("register", "--rp", "example.com", "--user", "alice")
    wait_until(lambda: ask(card, "status")["waitingForTouch"], "the card to wait")

    with socket.socket(socket.AF_UNIX) as control, control.makefile("rb") as replies:
        control.connect(str(card.control_socket))
        control.sendall(b"unplug\n")
        replies.readline()
        waiting.wait()
        control.sendall(b"presence approve\nplug\n")
        assert [replies.readline(), replies.readline()] == [b'{"result":null}\n'] * 2

    keyway("register", "--rp", "example.com", "--user", "alice", "--timeout", "20").ok()
