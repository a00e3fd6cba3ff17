"""The phone's side of Noise_KNpsk0_P256_AESGCM_SHA256: noiseprotocol, given the curve that it lacks."""

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from noise.backends.default.backend import DefaultNoiseBackend
from noise.connection import Keypair, NoiseConnection
from noise.functions.dh import DH
from noise.functions.keypair import KeyPair


def _point(key: ec.EllipticCurvePublicKey) -> bytes:
    return key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


class _P256KeyPair(KeyPair):
    @classmethod
    def of(cls, private: ec.EllipticCurvePrivateKey):
        return cls(private, private.public_key(), _point(private.public_key()))

    @classmethod
    def from_private_bytes(cls, private_bytes):
        return cls.of(ec.derive_private_key(int.from_bytes(private_bytes), ec.SECP256R1()))

    @classmethod
    def from_public_bytes(cls, public_bytes):
        return cls(None, ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), public_bytes), public_bytes)


class _P256(DH):
    klass = _P256KeyPair
    dhlen = 65

    def generate_keypair(self):
        return _P256KeyPair.of(ec.generate_private_key(ec.SECP256R1()))

    def dh(self, private_key, public_key):
        return private_key.exchange(ec.ECDH(), public_key)


def responder(desktop_identity: ec.EllipticCurvePublicKey, psk: bytes) -> NoiseConnection:
    backend = DefaultNoiseBackend()
    backend.diffie_hellmans["P256"], backend.keypairs["P256"] = _P256, _P256KeyPair
    noise = NoiseConnection.from_name(b"Noise_KNpsk0_P256_AESGCM_SHA256", backend)
    noise.set_as_responder()
    noise.set_prologue(b"\x01")
    noise.set_psks(psk)
    noise.set_keypair_from_public_bytes(Keypair.REMOTE_STATIC, _point(desktop_identity))
    noise.start_handshake()
    return noise
