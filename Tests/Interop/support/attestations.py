"""Registrations in each attestation format, made with Python's cryptography so that each can be wrong in one way."""

import datetime
import hashlib
import json
import struct
import uuid

import cbor2
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.x509.oid import NameOID

from support import b64url

RP_ID = "example.com"
CHALLENGE = b"a challenge for tests"
EXPECTED = ["--rp", RP_ID, "--challenge", b64url(CHALLENGE)]
CREATION = {
    "challenge": b64url(CHALLENGE),
    "rp": {"id": RP_ID, "name": "Example"},
    "user": {"id": "AQ", "name": "alice"},
    "pubKeyCredParams": [{"type": "public-key", "alg": -7}],
}
AAGUID = uuid.UUID("11111111-2222-3333-4444-555555555555")
PACKED_SUBJECT = "CN=Test key,OU=Authenticator Attestation,O=Test,C=ZZ"
TPM_ATTRIBUTES = ["2.23.133.2.1", "2.23.133.2.2", "2.23.133.2.3"]
DIGESTS = {
    hashes.SHA1: [-65535],
    hashes.SHA256: [-7, -9, -47, -37, -257],
    hashes.SHA384: [-35, -51, -38, -258],
    hashes.SHA512: [-36, -52, -39, -259],
}
CURVES = {"secp256r1": 1, "secp384r1": 2, "secp521r1": 3, "secp256k1": 8}
RSA_KEY = rsa.generate_private_key(65537, 2048)


def new_key(curve=ec.SECP256R1):
    return ec.generate_private_key(curve())


def sha256(data):
    return hashlib.sha256(data).digest()


def digest_of(algorithm):
    return next(digest() for digest, algorithms in DIGESTS.items() if algorithm in algorithms)


def sign(key, algorithm, message):
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return key.sign(message)
    digest = digest_of(algorithm)
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return key.sign(message, ec.ECDSA(digest))
    is_pss = algorithm in (-37, -38, -39)
    return key.sign(
        message, padding.PSS(padding.MGF1(digest), digest.digest_size) if is_pss else padding.PKCS1v15(), digest
    )


def cose(key, algorithm):
    public = key.public_key()
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return {1: 1, 3: algorithm, -1: 6, -2: public.public_bytes_raw()}
    numbers = public.public_numbers()
    if isinstance(key, rsa.RSAPrivateKey):
        return {1: 3, 3: algorithm, -1: numbers.n.to_bytes(256), -2: numbers.e.to_bytes(3)}
    size = (key.key_size + 7) // 8
    return {1: 2, 3: algorithm, -1: CURVES[key.curve.name], -2: numbers.x.to_bytes(size), -3: numbers.y.to_bytes(size)}


def der(tag, *parts):
    """One element. `tag` is in hex, since a high context tag takes several bytes."""
    contents = b"".join(parts)
    assert len(contents) < 256
    return bytes.fromhex(tag) + (b"" if len(contents) < 128 else b"\x81") + bytes([len(contents)]) + contents


def raw_extension(identifier, value, critical=False):
    return x509.UnrecognizedExtension(x509.ObjectIdentifier(identifier), value), critical


def aaguid_extension(aaguid=AAGUID, critical=False):
    return raw_extension("1.3.6.1.4.1.45724.1.1.4", der("04", aaguid.bytes), critical)


class Issuer:
    """A certificate authority: a root, or with a `parent` an intermediate."""

    def __init__(self, name="Test root", parent=None):
        self.key = new_key()
        self.name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        self.der = (parent or self).issue(self.key, self.name.rfc4514_string(), is_ca=True)

    def issue(self, key, subject, *extensions, is_ca=False, years=(2000, 2099)):
        builder = x509.CertificateBuilder(
            self.name,
            x509.Name.from_rfc4514_string(subject),
            key.public_key(),
            x509.random_serial_number(),
            *(datetime.datetime(year, 1, 1) for year in years),
        ).add_extension(x509.BasicConstraints(is_ca, None), critical=True)
        for extension, critical in extensions:
            builder = builder.add_extension(extension, critical)
        return builder.sign(self.key, hashes.SHA256()).public_bytes(serialization.Encoding.DER)

    def save(self, folder):
        file = folder / f"root-{sha256(self.der).hex()[:8]}.pem"
        file.write_bytes(x509.load_der_x509_certificate(self.der).public_bytes(serialization.Encoding.PEM))
        return file


ROOT = Issuer()


class Registration:
    """A valid registration in `format`, but for `changes`. Each `self.get` below names a possible change."""

    def __init__(self, format, **changes):
        self.format, self.changes, self.unused = format, changes, set(changes)
        self.key, self.algorithm = self.get("key", new_key()), self.get("algorithm", -7)
        self.issuer, self.id = self.get("issuer", ROOT), b"a credential id"
        self.client_data = self.get("client_data", client_data("webauthn.create"))
        self.cose = cose(self.key, self.algorithm)
        self.data = sha256(RP_ID.encode()) + struct.pack(">BI", self.get("flags", 0x41), 0)
        self.data += (
            self.get("aaguid", AAGUID).bytes + struct.pack(">H", len(self.id)) + self.id + cbor2.dumps(self.cose)
        )
        self.signed = self.data + sha256(self.client_data)
        statement = getattr(self, format.replace("-", "_"))()
        self.statement = {name: value for name, value in self.get("members", statement).items() if value is not None}
        assert not self.unused, f"{format} has no {self.unused}"

    def get(self, name, usual):
        """A change is the value to use, or a function of the usual value."""
        self.unused.discard(name)
        change = self.changes.get(name, usual)
        return change(usual) if callable(change) else change

    def json(self):
        attestation = cbor2.dumps({"fmt": self.format, "attStmt": self.statement, "authData": self.data})
        return self._credential(clientDataJSON=self.client_data, attestationObject=attestation)

    def assertion(self, flags=0x01, counter=1, **client_members):
        data = sha256(RP_ID.encode()) + struct.pack(">BI", flags, counter)
        client = client_data("webauthn.get", **client_members)
        signature = sign(self.key, self.algorithm, data + sha256(client))
        return self._credential(clientDataJSON=client, authenticatorData=data, signature=signature, userHandle=b"\1")

    def _credential(self, **members):
        response = {name: b64url(value) for name, value in members.items()}
        return {"id": b64url(self.id), "rawId": b64url(self.id), "type": "public-key", "response": response}

    def _chain(self, key, subject, *extensions):
        options = {"is_ca": self.get("is_ca", False), "years": self.get("years", (2000, 2099))}
        self.certificate = self.issuer.issue(key, self.get("subject", subject), *filter(None, extensions), **options)
        return self.get("x5c", [self.certificate])

    def _signature(self, key, algorithm, message):
        return self.get("sig", sign(key, algorithm, message))

    def none(self):
        return {}

    def packed(self):
        if self.get("self_attested", False):
            return {"alg": self.algorithm, "sig": self._signature(self.key, self.algorithm, self.signed)}
        signer, algorithm = self.get("signer", new_key()), self.get("alg", -7)
        x5c = self._chain(signer, PACKED_SUBJECT, self.get("model", aaguid_extension()))
        return {"alg": algorithm, "sig": self._signature(signer, algorithm, self.signed), "x5c": x5c}

    def fido_u2f(self):
        signer, point = self.get("signer", new_key()), b"\x04" + self.cose[-2] + self.cose[-3]
        message = b"\0" + self.data[:32] + sha256(self.client_data) + self.id + point
        return {"sig": self._signature(signer, -7, message), "x5c": self._chain(signer, "CN=Test U2F key")}

    def apple(self):
        value = self.get("extension", der("30", der("a1", der("04", self.get("nonce", sha256(self.signed))))))
        extension = value and raw_extension("1.2.840.113635.100.8.2", value)
        return {"x5c": self._chain(self.get("certified", self.key), "CN=Test", extension)}

    def android_key(self):
        hardware = {
            "purpose": der("a1", der("31", der("02", b"\2"), der("02", b"\3"))),
            "unknown": der("bf8377", der("05")),
            "origin": der("bf853e", der("02", b"\0")),
        }
        description = der(
            "30",
            *[der("02", b"\3"), der("0a", b"\1")] * 2,
            der("04", self.get("challenge", sha256(self.client_data))),
            der("04"),
            der("30", self.get("software", b"")),
            der("30", *(self.get(name, member) for name, member in hardware.items())),
        )
        value, signer = self.get("extension", description), self.get("certified", self.key)
        x5c = self._chain(signer, "CN=Test", value and raw_extension("1.3.6.1.4.1.11129.2.1.17", value))
        return {"alg": -7, "sig": self._signature(signer, -7, self.signed), "x5c": x5c}

    def tpm(self):
        def sized(data):
            return struct.pack(">H", len(data)) + data

        key = cose(self.get("certified", self.key), self.algorithm)
        if key[1] == 3:
            kind, values = 0x01, struct.pack(">HI", 2048, self.get("exponent", 0)) + sized(key[-1])
        else:
            kind, values = 0x23, struct.pack(">HH", key[-1] + 2, 0x10) + sized(key[-2]) + sized(key[-3])
        area = (
            struct.pack(">HHI", kind, 0x0B, 0x60472) + sized(b"") + b"\0\x10" + self.get("scheme", b"\0\x10") + values
        )
        area, algorithm = self.get("area", area), self.get("alg", -65535)
        info = struct.pack(">IH", self.get("magic", 0xFF544347), self.get("type", 0x8017)) + sized(b"signer")
        info += sized(self.get("extra_data", hashlib.new(digest_of(algorithm).name, self.signed).digest())) + bytes(25)
        info = self.get("info", info + sized(self.get("name", b"\0\x0b" + sha256(area))) + sized(b""))

        attributes = self.get("attributes", TPM_ATTRIBUTES)
        name = x509.Name([x509.NameAttribute(x509.ObjectIdentifier(oid), "id:4D534654") for oid in attributes])
        usage = x509.ExtendedKeyUsage([x509.ObjectIdentifier(self.get("usage", "2.23.133.8.3"))])
        alternative = self.get("alternative_name", (x509.SubjectAlternativeName([x509.DirectoryName(name)]), True))
        signer = self.get("signer", RSA_KEY)
        x5c = self._chain(signer, "", alternative, (usage, False), self.get("model", aaguid_extension()))
        signature = self._signature(signer, algorithm, info)
        return {"ver": "2.0", "alg": algorithm, "x5c": x5c, "sig": signature, "certInfo": info, "pubArea": area}


def client_data(type, **changes):
    return json.dumps({"type": type, "challenge": b64url(CHALLENGE), "origin": f"https://{RP_ID}", **changes}).encode()
