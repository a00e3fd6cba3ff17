"""One scan of a QR code, and the record of what followed."""

import os
import threading
from dataclasses import dataclass, field

from support import wait_until

from .behaviour import Behaviour
from .code import Code


@dataclass
class Visit:
    code: Code
    behaviour: Behaviour
    routing_id: bytes = field(default_factory=lambda: os.urandom(3))
    nonce: bytes = field(default_factory=lambda: os.urandom(10))
    headers: dict | None = None  # Of the desktop's request to the tunnel, once it has made one. Lower-case names.
    command: int | None = None  # 1 for makeCredential, 2 for getAssertion.
    request: dict | None = None  # The command's parameters.
    got_shutdown: bool = False
    pongs: list[threading.Event] = field(default_factory=list)
    closed: bool = False

    @property
    def advert_plaintext(self) -> bytes:
        return b"\0" + self.nonce + self.routing_id + self.behaviour.domain_id.to_bytes(2, "little")

    @property
    def path(self) -> str:
        return f"/cable/connect/{self.routing_id.hex()}/{self.code.tunnel_id.hex()}"

    @property
    def answered_pings(self) -> int:
        return sum(pong.is_set() for pong in self.pongs)

    def wait_for_request(self) -> "Visit":
        wait_until(lambda: self.request is not None, "the desktop's CTAP request")
        return self

    def wait_until_closed(self) -> "Visit":
        wait_until(lambda: self.closed, "the tunnel to close")
        return self

    def strangers_adverts(self) -> list[bytes]:
        """Adverts that a desktop must pass over. A desktop that takes one asks for a tunnel that does not exist."""
        elsewhere = os.urandom(13)
        usable = self.code.advert(b"\0" + elsewhere + b"\0\0")
        return [
            os.urandom(20),
            b"",
            usable[:19],
            usable[:19] + bytes([usable[19] ^ 1]),
            self.code.advert(b"\1" + elsewhere + b"\0\0"),
            self.code.advert(b"\0" + elsewhere + b"\2\0"),
        ]
