"""A throw-away certificate authority and the server certificate that it issues."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

_LOOPBACK = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
_NAMES_AND_DAYS_LEFT = {
    "valid": (_LOOPBACK, 2),
    "expired": (_LOOPBACK, -1),
    "wrong-host": ([x509.DNSName("other.example")], 2),
}


class Authority:
    """Keeps its files in `folder`; clients trust `file`."""

    def __init__(self, folder: Path):
        self.file = folder / "ca.pem"
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string("CN=Stand-in test CA")
        usage = x509.KeyUsage(*[False] * 5, key_cert_sign=True, crl_sign=True, encipher_only=False, decipher_only=False)
        self.file.write_bytes(self._issue(self._name, self._key, 2, x509.BasicConstraints(True, None), usage))

    def server_context(self, kind: str = "valid") -> ssl.SSLContext:
        """`kind` is "valid", "expired" or "wrong-host"."""
        names, days_left = _NAMES_AND_DAYS_LEFT[kind]
        key = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name.from_rfc4514_string("CN=Stand-in server")
        certificate = self._issue(subject, key, days_left, x509.SubjectAlternativeName(names))
        identity = self.file.with_name("server.pem")
        identity.write_bytes(certificate + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(identity)
        return context

    def _issue(self, subject, key, days_left, *extensions) -> bytes:
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=2),
            not_valid_after=now + timedelta(days=days_left),
        )
        own_id = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        issuer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        for extension in (*extensions, own_id, issuer_id):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)
