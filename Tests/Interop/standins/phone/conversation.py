"""What the phone says over a tunnel: the handshake, its greeting, and one answer."""

import socket
from contextlib import suppress

import cbor2
from cryptography.exceptions import InvalidTag
from fido2 import cbor
from fido2.ctap import CtapError
from noise.exceptions import NoiseInvalidMessage
from websockets.exceptions import ConnectionClosed

from . import authenticator, handshake
from .authenticator import GET_ASSERTION, MAKE_CREDENTIAL, BadRequest
from .visit import Visit

_SHUTDOWN, _CTAP, _UPDATE = b"\0", b"\1", b"\2"
_COMMANDS = {
    MAKE_CREDENTIAL: ("mc", authenticator.make_credential),
    GET_ASSERTION: ("ga", authenticator.get_assertion),
}
_UNFINISHED_MAP = b"\xa2\x01"

# What each fault sends in the place of a message.
_SPOILT = {
    "bad-tag": lambda message: message[:-1] + bytes([message[-1] ^ 1]),
    "short": lambda message: message[:15],
    "text-frame": lambda message: message.hex(),
    "oversized": lambda message: bytes(17 << 20),
    "off-curve": lambda message: message[:64] + bytes([message[64] ^ 1]) + message[65:],
}


class _Broken(Exception):
    """The desktop broke the protocol."""


class Conversation:
    def __init__(self, phone, visit: Visit, connection):
        self._phone = phone
        self._visit = visit
        self._behaviour = visit.behaviour
        self._connection = connection
        self._noise = handshake.responder(visit.code.identity, visit.code.psk(visit.advert_plaintext))

    def run(self):
        try:
            self._shake_hands()
            self._greet()
            while (message := self._receive_sealed()) != _SHUTDOWN:
                self._answer(message)
            self._visit.got_shutdown = True
            self._receive()
            raise _Broken("a message followed the shutdown")
        except ConnectionClosed:
            pass
        except _Broken as problem:
            self._phone.complain(str(problem))

    def _shake_hands(self):
        message = self._receive()
        if len(message) != 81:
            raise _Broken(f"the handshake message has {len(message)} bytes, not 81")
        try:
            self._noise.read_message(message)
        except (InvalidTag, ValueError) as problem:
            raise _Broken(f"the handshake message does not verify: {problem!r}") from None
        self._send(bytes(self._noise.write_message()), "handshake")

    def _greet(self):
        fault = self._behaviour.fault_at("greeting")
        greeting = {1: self._encode(authenticator.info(self._behaviour))}
        if not self._behaviour.ios or fault == "no-ctap":
            greeting |= {0: bytes(40), 3: ["dc"] if fault == "no-ctap" else ["dc", "ctap"]}
        message = _UNFINISHED_MAP if fault == "bad-cbor" else self._encode(greeting)
        if fault == "revision-0":
            zeros = -(len(message) + 2) % 512
            message += bytes(zeros) + zeros.to_bytes(2, "little")
        self._send_sealed(message, "greeting")
        if self._behaviour.early_update:
            self._send_sealed(_UPDATE + self._encode({0: bytes(200), 1: {1: b"contact", 5: "Phone"}}), "update")

    def _answer(self, message: bytes):
        if message[:1] != _CTAP or len(message) < 3 or message[1] not in _COMMANDS:
            raise _Broken(f"expected makeCredential, getAssertion or a bare shutdown, and got {message[:2].hex()}")
        if self._visit.command:
            raise _Broken("a phone answers one request")
        try:
            request = dict(cbor.decode(message[2:]))
        except (ValueError, LookupError, TypeError) as problem:
            raise _Broken(f"the request is not a CBOR map: {problem!r}") from None
        hint, perform = _COMMANDS[message[1]]
        if cbor.encode(request) != message[2:]:
            raise _Broken("the request is not canonical CBOR")
        if hint != self._visit.code.hint:
            self._phone.complain(f"the QR code hinted {self._visit.code.hint!r} at a {hint!r} request")
        self._visit.command, self._visit.request = message[1], request
        self._send_sealed(_CTAP + self._response(perform, request), "answer")
        if self._behaviour.hangs_up_after_answer:
            self._connection.close()

    def _response(self, perform, request: dict) -> bytes:
        if self._behaviour.fault_at("answer") == "bad-cbor":
            return b"\0" + _UNFINISHED_MAP
        if self._behaviour.status or self._behaviour.fault_at("answer") == "silence":
            return bytes([self._behaviour.status])
        try:
            return b"\0" + self._encode(perform(self._phone.passkeys, request, self._behaviour))
        except CtapError as error:
            return bytes([error.code])
        except BadRequest as problem:
            self._phone.complain(str(problem))
            return bytes([CtapError.ERR.INVALID_PARAMETER])

    def _encode(self, members: dict) -> bytes:
        if self._behaviour.unsorted_maps:
            return cbor2.dumps(dict(sorted(members.items(), reverse=True)))
        return cbor.encode(members)

    def _receive(self) -> bytes:
        message = self._connection.recv()
        if isinstance(message, str):
            raise _Broken("the desktop sent a text frame")
        return message

    def _receive_sealed(self) -> bytes:
        try:
            padded = self._noise.decrypt(self._receive())
        except NoiseInvalidMessage:
            raise _Broken("a message does not decrypt") from None
        if not padded or len(padded) % 32 or not padded[:-1].endswith(bytes(padded[-1])):
            raise _Broken("a message is not padded with zeros to a multiple of 32 bytes")
        return padded[: -padded[-1] - 1]

    def _send_sealed(self, message: bytes, stage: str):
        zeros = 0 if self._behaviour.odd_padding else -(len(message) + 1) % 32
        padded = message + bytes(zeros) + bytes([zeros])
        if self._behaviour.fault_at(stage) == "bad-padding":
            padded = message[:31] + b"\xff"
        self._send(self._noise.encrypt(padded), stage)

    def _send(self, message: bytes, stage: str):
        fault = self._behaviour.fault_at(stage)
        if fault == "hang-up":
            self._connection.close()
        elif fault == "drop":
            with suppress(OSError):
                socket.socket.shutdown(self._connection.socket, socket.SHUT_RDWR)
        elif fault != "silence":
            message = _SPOILT[fault](message) if fault in _SPOILT else message
            self._connection.send(self._pieces(message) if self._behaviour.fragments else message)
        if fault and stage != "answer":
            self._await_close(sealed=stage == "greeting")

    def _await_close(self, sealed: bool):
        """After a fault the phone says nothing more."""
        while True:
            if sealed:
                self._visit.got_shutdown |= self._receive_sealed() == _SHUTDOWN
            else:
                self._receive()

    def _pieces(self, message):
        yield message[:1]
        self._visit.pongs.append(self._connection.ping())
        yield message[1:40]
        yield message[40:]
