"""What a QR code holds, and the keys and advert that follow from it."""

import hmac
import time

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from fido2 import cbor

_BYTES_BY_DIGITS = {3: 1, 5: 2, 8: 3, 10: 4, 13: 5, 15: 6, 17: 7}


class Code:
    """Raises ValueError for text that a phone could not use."""

    def __init__(self, text: str):
        prefix, digits = text[:6], text[6:]
        if prefix.upper() != "FIDO:/" or not (digits.isascii() and digits.isdigit()):
            raise ValueError("the QR code is not FIDO:/ and digits")
        chunks = [digits[start : start + 17] for start in range(0, len(digits), 17)]
        try:
            self._encoded = b"".join(int(chunk).to_bytes(_BYTES_BY_DIGITS[len(chunk)], "little") for chunk in chunks)
            self.fields = cbor.decode(self._encoded)
            self.identity = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), self.fields[0])
            self.secret = self.fields[1]
        except (LookupError, OverflowError, TypeError) as problem:
            raise ValueError(f"the QR code does not decode: {problem!r}") from None
        self.text = text
        self.hint = self.fields.get(5)

    def flaws(self) -> list[str]:
        """Where the code departs from what a desktop should send."""
        rules = {
            "is canonical CBOR": cbor.encode(self.fields) == self._encoded,
            "has keys 0 to 5 and no others": list(self.fields) == [0, 1, 2, 3, 4, 5],
            "has a compressed identity key": len(self.fields[0]) == 33,
            "has a 16-byte secret": len(self.secret) == 16,
            "knows 2 tunnel domains": self.fields.get(2) == 2,
            "has the time in seconds": abs(self.fields.get(3, 0) - time.time()) < 600,
            "says false to linking": self.fields.get(4) is False,
            "hints mc or ga": self.hint in ("mc", "ga"),
        }
        return [f"the QR code breaks the rule that it {rule}" for rule, holds in rules.items() if not holds]

    @property
    def tunnel_id(self) -> bytes:
        return self._derive(purpose=2, length=16)

    def psk(self, advert_plaintext: bytes) -> bytes:
        return self._derive(purpose=3, length=32, salt=advert_plaintext)

    def advert(self, plaintext: bytes) -> bytes:
        key = self._derive(purpose=1, length=64)
        block = Cipher(algorithms.AES(key[:32]), modes.ECB()).encryptor().update(plaintext)
        return block + hmac.digest(key[32:], block, "sha256")[:4]

    def _derive(self, purpose: int, length: int, salt: bytes | None = None) -> bytes:
        return HKDF(SHA256(), length, salt, purpose.to_bytes(4, "little")).derive(self.secret)
