"""The ways in which the phone can be awkward or broken during one ceremony."""

from dataclasses import dataclass

_ANY_MESSAGE = ("handshake", "greeting", "answer")

# Each fault, and the stages at which it can strike. The greeting is the first message after the handshake.
FAULTS = {
    "silence": ("advert", "connect", *_ANY_MESSAGE),
    "not-found": ("connect",),
    "redirect-loop": ("connect",),
    "hang-up": _ANY_MESSAGE,  # With a WebSocket close.
    "drop": _ANY_MESSAGE,  # Without one.
    "bad-tag": _ANY_MESSAGE,
    "short": _ANY_MESSAGE,
    "text-frame": _ANY_MESSAGE,
    "oversized": _ANY_MESSAGE,
    "off-curve": ("handshake",),
    "revision-0": ("greeting",),
    "no-ctap": ("greeting",),
    "bad-padding": ("greeting", "answer"),
    "bad-cbor": ("greeting", "answer"),
}


@dataclass(frozen=True, kw_only=True)
class Behaviour:
    # The advert.
    strangers: bool = False  # Adverts that must be passed over come first.
    long_advert: bool = False  # With CTAP 2.3's suffix.
    old_uuid: bool = False  # Google's fde2.
    known_device: bool = False  # It arrives by PropertiesChanged, not InterfacesAdded.
    domain_id: int = 0

    # The tunnel.
    redirects: int = 0  # To the tunnel's own scheme, so a client should follow them only under `tls=True`.
    fragments: bool = False  # Every message comes in pieces, with a ping among them.
    early_update: bool = False
    odd_padding: bool = False  # Messages are not multiples of 32 bytes.
    hangs_up_after_answer: bool = False

    # The authenticator.
    ios: bool = False  # Its getInfo lists no extensions, and it has no prf.
    algorithms: tuple = (-7,)  # It may also have -8 and -257.
    attestation: str = "none"  # "packed" is self attestation. Any other format gets a statement that cannot verify.
    prf_at_registration: bool = False  # Gives results then too, and not just `enabled`.
    unsorted_maps: bool = False
    omits_credential: bool = False  # From an assertion, as CTAP 2.0 allows when the list names one.
    account: str | None = None  # The user name to pick. None: the newest passkey that fits.
    status: int = 0  # A CTAP error to answer with.

    fault: str | None = None
    at: str = "answer"

    def __post_init__(self):
        if self.fault and self.at not in FAULTS[self.fault]:
            raise ValueError(f"{self.fault} can strike only at {FAULTS[self.fault]}")

    def fault_at(self, stage: str) -> str | None:
        return self.fault if stage == self.at else None
