"""Metadata BLOBs made here, and a server for them."""

import base64
import json
from datetime import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from standins.web import Response, WebServer
from support import b64url, unb64url
from support.attestations import AAGUID, ROOT, RSA_KEY, Issuer, new_key, sign

METADATA_ROOT = Issuer("Test metadata root")


def b64(data):
    return base64.b64encode(data).decode()


def entry(name="Test Key 1", roots=(ROOT,), reports=("FIDO_CERTIFIED_L1",), **identifier):
    return {
        **(identifier or {"aaguid": str(AAGUID)}),
        "metadataStatement": {"description": name, "attestationRootCertificates": [b64(root.der) for root in roots]},
        "statusReports": [{"status": report} if isinstance(report, str) else report for report in reports],
    }


def revocation_list(issuer, *revoked, years=(2000, 2099), key=None, encoding=serialization.Encoding.PEM):
    """`revoked` are certificates in DER. `key` signs in place of the issuer's."""
    builder = x509.CertificateRevocationListBuilder(issuer.name, *(datetime(year, 1, 1) for year in years))
    for certificate in revoked:
        serial = x509.load_der_x509_certificate(certificate).serial_number
        builder = builder.add_revoked_certificate(x509.RevokedCertificateBuilder(serial, datetime(2020, 1, 1)).build())
    return builder.sign(key or issuer.key, hashes.SHA256()).public_bytes(encoding)


def distribution_point(url):
    point = x509.DistributionPoint([x509.UniformResourceIdentifier(url)], None, None, None)
    return x509.CRLDistributionPoints([point]), False


def signer_of(contents):
    return base64.b64decode(json.loads(unb64url(contents.decode().split(".")[0]))["x5c"][0])


def blob(*entries, no=5, next_update="2098-01-01", root=METADATA_ROOT, signer="mds.fidoalliance.org", **changes):
    """`changes` may be the signer's `issuer`, `crl`, `years` and `usage`, and members of the header."""
    intermediate = changes.pop("issuer", None) or Issuer("Test metadata CA", parent=root)
    key = new_key() if changes.get("alg") == "ES256" else RSA_KEY
    names = x509.SubjectAlternativeName([x509.DNSName(signer)]), False
    usage = x509.ExtendedKeyUsage([changes.pop("usage", x509.ExtendedKeyUsageOID.SERVER_AUTH)]), False
    extensions = [names, usage, *([distribution_point(changes.pop("crl"))] if "crl" in changes else [])]
    certificate = intermediate.issue(key, f"CN={signer}", *extensions, years=changes.pop("years", (2000, 2099)))
    header = {"alg": "RS256", "typ": "JWT", "x5c": [b64(certificate), b64(intermediate.der)], **changes}
    payload = {"legalHeader": "Test terms", "no": no, "nextUpdate": next_update, "entries": entries or [entry()]}
    signed = ".".join(b64url(json.dumps(part).encode()) for part in (header, payload)).encode()
    signature = sign(key, -257, signed)
    if key is not RSA_KEY:
        signature = b"".join(number.to_bytes(32) for number in decode_dss_signature(signature))
    return signed + b"." + b64url(signature).encode()


class MetadataService(WebServer):
    def __init__(self):
        super().__init__(certificate=None)
        self.contents = b""
        self.lists = {}  # Revocation lists, by path.

    def handle(self, request):
        if request.path.endswith(".crl"):
            return Response(200, self.lists[request.path]) if request.path in self.lists else Response(404, b"")
        return Response(200, self.contents)

    def update(self, keyway, contents, *arguments, root=METADATA_ROOT):
        """Publishes `contents`, and runs `keyway metadata update` on it."""
        self.contents = contents
        trust = ["--root", root.save(keyway.folder)] if root else []
        return keyway("metadata", "update", "--url", self.url, *trust, *arguments)
