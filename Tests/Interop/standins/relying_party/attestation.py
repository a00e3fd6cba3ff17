"""Verifies statements in the formats none, packed and fido-u2f: 7.1 steps 21 and 22. Any root will do."""

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

from . import keys
from .reading import member
from .settings import Refused, require

AAGUID_EXTENSION = x509.ObjectIdentifier("1.3.6.1.4.1.45724.1.1.4")


def check(attestation, data, key, client_data_hash, settings):
    name, statement = member(attestation, "fmt", str), member(attestation, "attStmt", dict)
    if settings.has("format-any-case"):
        name = name.lower()
    if name == "none":
        require(not statement or settings.has("none-statement-ignored"), "the format none has a statement")
    elif name == "packed":
        _packed(statement, data, key, client_data_hash, settings)
    elif name == "fido-u2f":
        _u2f(statement, data, client_data_hash)
    else:
        require(settings.has("format-falls-through"), "unknown format")


def _packed(statement, data, key, client_data_hash, settings):
    """8.2."""
    algorithm, signature = member(statement, "alg", int), member(statement, "sig", bytes)
    if "x5c" in statement:
        certificate = _leaf(statement)
        _check_packed_certificate(certificate, data.aaguid, settings)
        key = certificate.public_key()
    elif settings.has("attestation-algorithm-ignored"):
        algorithm = data.key[3]
    else:
        require(algorithm == data.key[3], "self attestation names another algorithm")
    if not settings.has("attestation-unverified", "attestation-unverified-unasked"):
        require(keys.verifies(key, algorithm, signature, data.raw + client_data_hash), "wrong attestation signature")


def _check_packed_certificate(certificate, aaguid, settings):
    """8.2.1."""
    subject = {attribute.oid: attribute.value for attribute in certificate.subject}
    extensions = {extension.oid: extension for extension in certificate.extensions}
    require(certificate.version == x509.Version.v3, "the certificate is not of version 3")
    require(subject.keys() >= {NameOID.COUNTRY_NAME, NameOID.ORGANIZATION_NAME, NameOID.COMMON_NAME}, "short subject")
    require(subject.get(NameOID.ORGANIZATIONAL_UNIT_NAME) == "Authenticator Attestation", "wrong OU")
    constraints = extensions.get(x509.BasicConstraints.oid)
    require(constraints and not constraints.value.ca, "the certificate does not say that it is no CA")
    if (named := extensions.get(AAGUID_EXTENSION)) and not settings.has("aaguid-unchecked"):
        require(not named.critical and named.value.value == b"\x04\x10" + aaguid, "the certificate has another AAGUID")


def _u2f(statement, data, client_data_hash):
    """8.6."""
    key = _leaf(statement).public_key()
    require(len(statement["x5c"]) == 1, "more than one certificate")
    require(isinstance(getattr(key, "curve", None), ec.SECP256R1) and data.key[3] == -7, "not on P-256")
    point = b"\x04" + data.key[-2] + data.key[-3]
    message = b"\0" + data.raw[:32] + client_data_hash + data.credential_id + point
    require(keys.verifies(key, -7, member(statement, "sig", bytes), message), "wrong attestation signature")


def _leaf(statement):
    try:
        return x509.load_der_x509_certificate(member(statement, "x5c", list)[0])
    except (IndexError, TypeError, ValueError):
        raise Refused("no certificate") from None
