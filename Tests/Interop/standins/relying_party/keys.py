"""COSE public keys (5.8.5), and signatures (6.5.5)."""

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, mldsa, padding, rsa, utils

from .reading import member
from .settings import Refused, require

CURVES = {1: ec.SECP256R1(), 2: ec.SECP384R1(), 3: ec.SECP521R1(), 8: ec.SECP256K1()}
ECDSA = {-7: (1, hashes.SHA256()), -35: (2, hashes.SHA384()), -36: (3, hashes.SHA512()), -47: (8, hashes.SHA256())}
EDDSA = {-8: (6, ed25519.Ed25519PublicKey), -53: (7, ed448.Ed448PublicKey)}
RSA = {-257: padding.PKCS1v15(), -37: padding.PSS(padding.MGF1(hashes.SHA256()), 32)}
ML_DSA = {-48: mldsa.MLDSA44PublicKey, -49: mldsa.MLDSA65PublicKey, -50: mldsa.MLDSA87PublicKey}
ALGORITHMS = (*ECDSA, *EDDSA, *RSA, *ML_DSA)


def load(cose, settings):
    algorithm, kind = member(cose, 3, int), member(cose, 1, int)
    try:
        if algorithm in ECDSA and kind == 2:
            curve = member(cose, -1, int)
            require(curve in CURVES, "unknown curve")
            require(curve == ECDSA[algorithm][0] or settings.has("curve-unchecked"), "the algorithm has another curve")
            x, y = member(cose, -2, bytes), member(cose, -3, bytes)
            require(len(x) == len(y), "a coordinate is short")
            return ec.EllipticCurvePublicKey.from_encoded_point(CURVES[curve], b"\x04" + x + y)
        if algorithm in EDDSA and kind == 1 and cose.get(-1) == EDDSA[algorithm][0]:
            return EDDSA[algorithm][1].from_public_bytes(member(cose, -2, bytes))
        if algorithm in RSA and kind == 3:
            modulus, exponent = (int.from_bytes(member(cose, label, bytes)) for label in (-1, -2))
            return rsa.RSAPublicNumbers(exponent, modulus).public_key()
        if algorithm in ML_DSA and kind == 7:
            return ML_DSA[algorithm].from_public_bytes(member(cose, -1, bytes))
    except ValueError:
        if settings.has("key-stored-unread"):
            return None
    raise Refused("not a sound key")


def verifies(key, algorithm, signature, message):
    try:
        if algorithm in ECDSA and isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(signature, message, ec.ECDSA(ECDSA[algorithm][1]))
        elif algorithm in RSA and isinstance(key, rsa.RSAPublicKey):
            key.verify(signature, message, RSA[algorithm], hashes.SHA256())
        elif isinstance(key, EDDSA[algorithm][1] if algorithm in EDDSA else ML_DSA.get(algorithm, ())):
            key.verify(signature, message)
        else:
            return False
    except InvalidSignature:
        return False
    return True


def verifies_assertion(key, algorithm, signature, message, settings):
    """As `verifies`, but for the faults that are planted in sign-in."""
    if settings.has("signature-unchecked") or (settings.has("signature-if-present") and not signature):
        return True
    if settings.has("rsa-unverifiable") and algorithm in RSA:
        return False
    if algorithm == -7:
        if settings.has("signature-any-form") and len(signature) == 64:
            signature = utils.encode_dss_signature(int.from_bytes(signature[:32]), int.from_bytes(signature[32:]))
        try:
            r, s = utils.decode_dss_signature(signature)
        except ValueError:
            return False
        if settings.has("signature-zero") and r == s == 0:
            return True
        if settings.has("signature-low-s-only") and s > ec.SECP256R1().group_order // 2:
            return False
        if settings.has("signature-unpadded") and min(r, s) < 1 << 248:
            return False
    return verifies(key, algorithm, signature, message)
