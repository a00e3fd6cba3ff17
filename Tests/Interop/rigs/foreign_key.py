"""Serves soft-fido2, an authenticator from another project, on a socket, through uhid, or as a card in vpcd.

Only the framing and hmac-secret are written here.
The card is as fussy as real ones: short APDUs only, and no Le inside a chain.
"""

import argparse
import hashlib
import hmac
import os
import socket
import struct
import tempfile
import time
import traceback
from itertools import count

PIN = "soft-fido2"
FIDO_AID = bytes.fromhex("A0000006472F0001")
REPORT_DESCRIPTOR = bytes.fromhex("06D0F10901A1010920150026FF007508954081020921150026FF00750895409102C0")
HID_INIT, HID_CBOR, HID_CANCEL, HID_ERROR = 0x86, 0x90, 0x91, 0xBF
UHID_OUTPUT, UHID_CREATE2, UHID_INPUT2 = 6, 11, 12
OK = b"\x90\x00"


def load_authenticator():
    """Returns a function from a CTAP2 request to its response."""
    os.environ.update(FIDO_HOME=tempfile.mkdtemp(), SOFT_FIDO2_SKIP_UP="1")
    from soft_fido2.ctap.cborcmd import CBORCommand
    from soft_fido2.key_pair import KeyUtils

    KeyUtils.create_platform_key()
    # Its desktop program, which does not run here, would hand over that key.
    KeyUtils._KeyUtils__request_platform_kp = KeyUtils._get_platform_kp
    wallet = KeyUtils.generate_passkey()
    pin_hash = hashlib.sha256(PIN.encode()).digest()
    KeyUtils._save_passkey(wallet["key"], wallet["x5c"], [], pin_hash, f"{os.environ['FIDO_HOME']}/test.passkey")

    def exchange(request):
        return bytes(CBORCommand(b"\0\0\0\1", struct.pack(">H", len(request)) + request + b"\0").response)

    def answer(request):
        exchange(b"\x04")  # soft-fido2 collects presence during getInfo.
        try:
            return exchange(request)
        except (KeyError, ValueError):  # How it meets a command that it lacks.
            traceback.print_exc()
            return b"\x01"

    return answer


def with_hmac_secret(answer):
    """soft-fido2 states hmac-secret, and lacks it. This adds CTAP 2.1's section 12.5, on its own key agreement."""
    from cryptography.hazmat.primitives.asymmetric import ec
    from fido2 import cbor
    from fido2.ctap2.pin import PinProtocolV1
    from soft_fido2.ctap.api import AuthenticatorAPI

    protocol, seed = PinProtocolV1(), os.urandom(32)
    own = AuthenticatorAPI._get_or_create_pin_token_kp(b"hmac-secret")
    AuthenticatorAPI._get_or_create_pin_token_kp = classmethod(
        lambda cls, cid: cls._open_keys.setdefault(cid, {"tStart": time.time()}).setdefault("pin_token_kp", own)
    )

    def evaluate(inputs, credential, is_verified):
        point = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), b"\4" + inputs[1][-2] + inputs[1][-3])
        shared = protocol.kdf(own.get_private().exchange(ec.ECDH(), point))
        assert protocol.authenticate(shared, inputs[2]) == inputs[3]
        random = hmac.digest(seed, credential + bytes([is_verified]), "sha256")
        return protocol.encrypt(shared, hmac.digest(random, protocol.decrypt(shared, inputs[2]), "sha256"))

    def extended(request):
        response = answer(request)
        if request[0] not in (1, 2) or response[0] != 0:
            return response
        asked, reply = cbor.decode(request[1:]), cbor.decode(response[1:])
        if inputs := asked.get(6 if request[0] == 1 else 4, {}).get("hmac-secret"):
            output = request[0] == 1 or evaluate(inputs, reply[1]["id"], 6 in asked)
            data = reply[2]
            reply[2] = data[:32] + bytes([data[32] | 0x80]) + data[33:] + cbor.encode({"hmac-secret": output})
        return b"\0" + cbor.encode(reply)

    return extended


def serve_reports(answer, read, write):
    """CTAPHID, until `read` returns nothing."""
    channels = count(1)
    while report := read():
        channel, command, length = struct.unpack_from(">4sBH", report)
        request = report[7:]
        while len(request) < length:
            request += read()[5:]
        request = request[:length]
        if command == HID_CANCEL:
            continue
        if command == HID_INIT:
            response = request + struct.pack(">I5B", next(channels), 2, 0, 0, 0, 0x0C)  # CBOR, and no U2F
        elif command == HID_CBOR:
            response = answer(request)
        else:
            command, response = HID_ERROR, b"\x01"
        write((channel + struct.pack(">BH", command, len(response)) + response[:57]).ljust(64, b"\0"))
        for sequence, start in enumerate(range(57, len(response), 59)):
            write((channel + bytes([sequence]) + response[start : start + 59]).ljust(64, b"\0"))


def serve_socket(answer, path):
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    listener.listen()
    print("ready", flush=True)
    while True:
        with listener.accept()[0] as client:
            serve_reports(answer, lambda client=client: client.recv(64, socket.MSG_WAITALL), client.sendall)


def serve_usb(answer):
    uhid = os.open("/dev/uhid", os.O_RDWR)
    header = struct.pack("=I128s64s64sHH4I", UHID_CREATE2, b"soft-fido2", b"", b"", len(REPORT_DESCRIPTOR), 3, *[1] * 4)
    os.write(uhid, header + REPORT_DESCRIPTOR)
    print("ready", flush=True)

    def read():
        while struct.unpack_from("=I", event := os.read(uhid, 4380))[0] != UHID_OUTPUT:
            pass
        assert struct.unpack_from("=H", event, 4100)[0] == 65 and event[4] == 0, "a report must start with number 0"
        return event[5:69]

    serve_reports(answer, read, lambda report: os.write(uhid, struct.pack("=IH", UHID_INPUT2, 64) + report))


class Card:
    """`answer` is None for a card without the FIDO applet."""

    def __init__(self, answer):
        self.answer = answer
        self.reset()

    def reset(self):
        self.selected, self.request, self.response = False, b"", b""

    def transmit(self, apdu):
        chained, instruction = apdu[0] & 0x10, apdu[1]
        length = apdu[4] if len(apdu) > 5 else 0
        data, trailer = apdu[5 : 5 + length], apdu[5 + length :]
        if len(data) != length or len(trailer) > (0 if chained else 1):
            return b"\x67\x00"
        if instruction == 0xA4:
            self.selected = self.answer is not None and data == FIDO_AID
            return b"FIDO_2_0" + OK if self.selected else b"\x6a\x82"
        if not self.selected or instruction not in (0x10, 0xC0):
            return b"\x6d\x00"
        if instruction == 0x10:
            self.request += data
            if chained:
                return OK
            self.request, self.response = b"", self.answer(self.request)
        part, self.response = self.response[:128], self.response[128:]
        return part + (bytes([0x61, min(len(self.response), 128)]) if self.response else OK)


class Tag(Card):
    """An NFC Forum type 4 tag that holds one https address."""

    def __init__(self, address):
        super().__init__(None)
        record = bytes([0xD1, 1, len(address) + 1]) + b"U\4" + address.encode()
        self.file = struct.pack(">H", len(record)) + record

    def transmit(self, apdu):
        if apdu.hex().startswith(("00a4040007d2760000850101", "00a4000c02e104")):
            return OK
        return self.file + OK if apdu[1] == 0xB0 else super().transmit(apdu)


class RefusingCard(Card):
    """Lets the FIDO applet be selected, and refuses all else, as the contact side of a Nitrokey 3 does."""

    def transmit(self, apdu):
        return b"U2F_V2" + OK if FIDO_AID in apdu else self.answer


def serve_card(card, port, is_brief):
    vpcd = socket.create_connection(("127.0.0.1", port))
    print("ready", flush=True)
    while header := vpcd.recv(2, socket.MSG_WAITALL):
        message = vpcd.recv(int.from_bytes(header), socket.MSG_WAITALL)
        if message in (b"\0", b"\1", b"\2"):  # Power off, power on, reset
            card.reset()
            continue
        if is_brief and message != b"\4":
            return
        response = bytes.fromhex("3B80800101") if message == b"\4" else card.transmit(message)
        vpcd.sendall(struct.pack(">H", len(response)) + response)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    link = parser.add_mutually_exclusive_group(required=True)
    link.add_argument("--socket")
    link.add_argument("--usb", action="store_true")
    link.add_argument("--nfc-port", type=int)
    parser.add_argument("--no-fido", action="store_true", help="be some other smart card")
    parser.add_argument("--brief", action="store_true", help="leave the reader at the first command")
    parser.add_argument("--tag", help="be an NDEF tag with this address")
    parser.add_argument("--refuse", type=bytes.fromhex, help="answer all but SELECT with this status word")
    parser.add_argument("--hmac-secret", action="store_true", help="add that extension")
    options = parser.parse_args()
    authenticator = None if options.no_fido else load_authenticator()
    authenticator = with_hmac_secret(authenticator) if options.hmac_secret else authenticator
    if options.socket:
        serve_socket(authenticator, options.socket)
    elif options.usb:
        serve_usb(authenticator)
    else:
        card = Tag(options.tag) if options.tag else RefusingCard(options.refuse) if options.refuse else None
        serve_card(card or Card(authenticator), options.nfc_port, options.brief)
