"""`verify --attestation-roots`: which paths lead to a root, and which files hold roots."""

import ssl
import textwrap

import pytest

from support.attestations import EXPECTED, ROOT, Issuer, Registration, new_key
from support.metadata import revocation_list

UPPER = Issuer("Upper CA", parent=ROOT)
LOWER = Issuer("Lower CA", parent=UPPER)
EXPIRED_ROOT = ROOT.issue(ROOT.key, "CN=Test root", is_ca=True, years=(2000, 2010))


def pem(*certificates):
    return "".join(map(ssl.DER_cert_to_PEM_cert, certificates))


def sending(*certificates):
    return Registration("packed", issuer=LOWER, x5c=lambda chain: [*chain, *certificates])


WHOLE = sending(LOWER.der, UPPER.der, ROOT.der)


@pytest.fixture
def verify(keyway):
    def verify(made, roots):
        file = keyway.folder / "roots.pem"
        file.write_bytes(roots.encode() if isinstance(roots, str) else roots)
        return keyway("verify", *EXPECTED, "--attestation-roots", file, input=made.json())

    return verify


def test_any_certificate_of_the_path_may_be_the_root(verify):
    for root in (ROOT.der, UPPER.der, LOWER.der, WHOLE.certificate):
        verify(WHOLE, pem(root)).ok()
    verify(WHOLE, pem(sending().certificate)).fails(8, "trusted root")


def test_intermediates_may_come_in_any_order_but_must_all_come(verify):
    verify(sending(UPPER.der, LOWER.der), pem(ROOT.der)).ok()
    verify(sending(LOWER.der), pem(ROOT.der)).fails(8, "trusted root", "CN=Upper CA")


def test_roots_may_share_a_name(verify):
    verify(WHOLE, pem(Issuer().der, ROOT.der, Issuer().der)).ok()
    verify(WHOLE, pem(Issuer().der, Issuer().der)).fails(8, "trusted root")


def test_the_dates_of_the_trusted_copy_of_a_root_count(verify):
    verify(sending(LOWER.der, UPPER.der, EXPIRED_ROOT), pem(ROOT.der)).ok()
    verify(WHOLE, pem(EXPIRED_ROOT, ROOT.der)).ok()
    verify(WHOLE, pem(EXPIRED_ROOT)).fails(8, "expired")


def test_a_certified_key_cannot_certify_another(verify):
    phone = Issuer("Test")
    phone.der = ROOT.issue(phone.key, "CN=Test")
    made = Registration("android-key", issuer=phone, x5c=lambda chain: [*chain, phone.der])
    verify(made, pem(ROOT.der)).fails(8, "trusted root")


FILES = {
    "DER": ROOT.der,
    "from Windows": pem(ROOT.der).replace("\n", "\r\n").encode("utf-8-sig"),
    "indented": textwrap.indent(pem(ROOT.der), "    "),
    "with comments and blank lines": "# Our maker\n" + pem(ROOT.der).replace("\n", "\n \n"),
    "with Latin-1 comments": f"# Société\nIssuer: Müller\n{pem(ROOT.der)}fin é".encode("latin-1"),
    "with one commented out": textwrap.indent(pem(Issuer().der), "# ") + pem(ROOT.der),
    "with a note on the format": "Each starts with -----BEGIN CERTIFICATE----- here.\n" + pem(ROOT.der),
    "joined without a line end": pem(Issuer("Another").der).strip() + pem(ROOT.der),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_as_people_save_it(verify, kind):
    verify(WHOLE, FILES[kind]).ok()


def test_a_file_with_no_root_or_a_damaged_one_is_named(verify):
    for contents in ("", "<html></html>", pem(ROOT.der, UPPER.der[:-9]), ROOT.der + b"\0"):
        verify(WHOLE, contents).fails(2, "roots.pem", "no certificate")
    verify(WHOLE, pem(ROOT.der).encode("utf-16")).fails(2, "save it as UTF-8")


def test_a_revocation_list_among_the_roots_counts(verify):
    def beside(*lists):
        return pem(ROOT.der).encode() + b"".join(lists)

    verify(WHOLE, beside(revocation_list(LOWER, WHOLE.certificate))).fails(8, "Test key", "revoked")
    verify(WHOLE, beside(revocation_list(ROOT), revocation_list(ROOT, UPPER.der))).fails(8, "Upper CA", "revoked")
    verify(WHOLE, pem(UPPER.der).encode() + revocation_list(ROOT, UPPER.der)).fails(8, "Upper CA", "revoked")
    verify(WHOLE, beside(revocation_list(LOWER, sending().certificate), revocation_list(Issuer("Other")))).ok()

    expired = revocation_list(LOWER, years=(2000, 2001))
    verify(WHOLE, beside(expired)).fails(8, "Lower CA", "expired")
    verify(WHOLE, beside(expired, revocation_list(LOWER, years=(2098, 2099)))).ok()
    verify(WHOLE, beside(revocation_list(LOWER, key=new_key()))).fails(8, "signature")
    verify(WHOLE, beside(revocation_list(LOWER)[:-60])).fails(2, "roots.pem", "damaged")
