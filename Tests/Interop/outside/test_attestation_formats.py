"""Each check of each attestation format, on statements made here. python-fido2 judges the unbroken ones too."""

import uuid

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from fido2.attestation import Attestation
from fido2.webauthn import AuthenticatorData

from support.attestations import (
    EXPECTED,
    PACKED_SUBJECT,
    ROOT,
    RSA_KEY,
    TPM_ATTRIBUTES,
    Issuer,
    Registration,
    aaguid_extension,
    client_data,
    der,
    new_key,
    sha256,
)

TYPES = {"packed": "basic", "fido-u2f": "basic", "tpm": "attca", "android-key": "basic", "apple": "anonca"}
ALL_APPLICATIONS = der("bf8458", der("05"))
IMPORTED = der("bf853e", der("02", b"\2"))


def flipped(data):
    return data[:-1] + bytes([data[-1] ^ 1])


def members(**changes):
    return {"members": lambda statement: {**statement, **changes}}


def as_version_2(chain):
    return [chain[0].replace(bytes.fromhex("a003020102"), bytes.fromhex("a003020101"), 1)]


CHAIN = [
    ({"x5c": []}, "x5c"),
    ({"x5c": lambda chain: chain * 17}, "x5c"),
    ({"x5c": lambda chain: [chain[0][:-1]]}, "certificate cannot be read"),
    ({"x5c": lambda chain: [chain[0] + b"\0"]}, "bytes after it"),
]
SIGNATURE = [({"sig": flipped}, "signature does not verify"), (members(sig=None), "no sig")]
ALGORITHM = [(members(alg=None), "no alg"), (members(alg=-12345), "unsupported algorithm -12345")]
CERTIFICATE = [
    ({"x5c": as_version_2}, "version 3"),
    ({"is_ca": True}, "CA certificate"),
    ({"model": aaguid_extension(uuid.UUID(int=1))}, "names another model"),
    ({"model": aaguid_extension(critical=True)}, "is critical"),
]
FAULTS = {
    "none": [(members(sig=b"1"), "not empty")],
    "packed": [
        *CHAIN,
        *SIGNATURE,
        *ALGORITHM,
        *CERTIFICATE,
        (members(alg=-257), "not one for RS256"),
        ({"signer": RSA_KEY, "alg": -65535}, "RS1"),
        ({"subject": PACKED_SUBJECT.replace(",C=ZZ", "")}, "has no C"),
        ({"subject": PACKED_SUBJECT.replace(",O=Test", "")}, "has no O"),
        ({"subject": PACKED_SUBJECT.replace("CN=Test key,", "")}, "has no CN"),
        ({"subject": PACKED_SUBJECT.replace("Attestation", "Test")}, "OU"),
        ({"self_attested": True, "sig": flipped}, "signature does not verify"),
        ({"self_attested": True, "key": RSA_KEY, "algorithm": -257, **members(alg=-258)}, "not one for RS384"),
    ],
    "fido-u2f": [
        *CHAIN,
        *SIGNATURE,
        ({"x5c": lambda chain: [*chain, ROOT.der]}, "exactly one certificate"),
        ({"signer": new_key(ec.SECP384R1)}, "certificate's key is not on P-256"),
        ({"key": new_key(ec.SECP384R1), "algorithm": -35}, "credential's key is not on P-256"),
        ({"flags": 0x45}, "user verification flag"),
        ({"flags": 0x49}, "backup flag"),
        ({"flags": 0x59}, "backup flag"),
    ],
    "tpm": [
        *CHAIN,
        *SIGNATURE,
        *ALGORITHM,
        *CERTIFICATE,
        (members(ver="1.2"), "ver"),
        (members(alg=-8), "no hash function"),
        ({"alg": -7}, "not one for ES256"),
        (members(pubArea=None), "no pubArea"),
        (members(certInfo=None), "no certInfo"),
        ({"area": lambda area: area + b"\0"}, "pubArea cannot be read"),
        ({"area": lambda area: area[:-1]}, "pubArea cannot be read"),
        ({"certified": new_key()}, "not the credential's key"),
        ({"certified": RSA_KEY}, "not the credential's key"),
        ({"key": RSA_KEY, "algorithm": -257, "exponent": 3}, "not the credential's key"),
        ({"info": lambda info: info + b"\0"}, "certInfo cannot be read"),
        ({"magic": 0xFF544348}, "magic"),
        ({"type": 0x8018}, "type"),
        ({"extra_data": flipped}, "extraData"),
        ({"name": flipped}, "attested name"),
        ({"name": lambda name: b"\0\x04" + name[2:]}, "attested name"),
        ({"subject": "CN=Test"}, "subject is not empty"),
        ({"usage": "2.23.133.8.1"}, "extended key usage"),
        ({"alternative_name": None}, "alternative name"),
        ({"alternative_name": (x509.SubjectAlternativeName([x509.DNSName("tpm")]), True)}, "alternative name"),
        *(({"attributes": set(TPM_ATTRIBUTES) - {left_out}}, "alternative name") for left_out in TPM_ATTRIBUTES),
    ],
    "android-key": [
        *CHAIN,
        *SIGNATURE,
        *ALGORITHM,
        ({"certified": new_key()}, "not the credential's key"),
        ({"extension": None}, "no key description"),
        ({"extension": lambda value: value[:-1]}, "key description cannot be read"),
        ({"extension": der("30")}, "key description cannot be read"),
        ({"challenge": flipped}, "challenge"),
        ({"software": ALL_APPLICATIONS}, "allApplications"),
        ({"unknown": ALL_APPLICATIONS}, "allApplications"),
        ({"origin": b""}, "origin"),
        ({"origin": IMPORTED}, "origin"),
        ({"software": IMPORTED}, "origin"),
        ({"purpose": b""}, "purpose"),
        ({"purpose": der("a1", der("31", der("02", b"\3")))}, "purpose"),
    ],
    "apple": [
        *CHAIN,
        ({"extension": None}, "no nonce extension"),
        ({"extension": der("04", bytes(32))}, "nonce extension cannot be read"),
        ({"nonce": flipped}, "nonce is not the hash"),
        ({"certified": new_key()}, "not the credential's key"),
    ],
}


@pytest.fixture
def verify(keyway):
    return lambda registration, *arguments: keyway("verify", *EXPECTED, *arguments, input=registration.json())


@pytest.mark.parametrize("format", TYPES)
def test_a_valid_statement_is_trusted_under_its_own_root_alone(keyway, verify, format):
    made = Registration(format)
    if format != "android-key":  # python-fido2 lacks it.
        Attestation.for_type(format)().verify(made.statement, AuthenticatorData(made.data), sha256(made.client_data))

    plain = verify(made, "--json").json()
    trusted = verify(made, "--json", "--attestation-roots", ROOT.save(keyway.folder)).json()

    assert (plain["format"], plain["attestationType"]) == (format, TYPES[format])
    assert (plain["attestationTrusted"], plain["aaguidTrusted"]) == (False, False)
    assert (trusted["attestationTrusted"], trusted["aaguidTrusted"]) == (True, format != "fido-u2f")
    verify(made, "--attestation-roots", Issuer().save(keyway.folder)).fails(8, "trusted root")


@pytest.mark.parametrize(
    ("format", "changes", "complaint"),
    [pytest.param(format, *fault, id=f"{format}-{fault[1]}") for format, faults in FAULTS.items() for fault in faults],
)
def test_a_broken_check_is_named(verify, format, changes, complaint):
    verify(Registration(format, **changes)).fails(8, f"the {format} attestation", complaint)


@pytest.mark.parametrize(
    ("format", "changes"),
    [
        ("tpm", {"key": RSA_KEY, "algorithm": -257}),
        ("tpm", {"key": RSA_KEY, "algorithm": -257, "exponent": 65537, "scheme": b"\0\x14\0\x0b", "alg": -37}),
        ("tpm", {"key": new_key(ec.SECP384R1), "algorithm": -35, "signer": new_key(), "alg": -7, "model": None}),
        ("android-key", {"software": der("bf853e", der("02", b"\0")), "origin": b""}),
        ("packed", {"signer": RSA_KEY, "alg": -39, "model": None}),
    ],
)
def test_other_valid_shapes_pass(verify, format, changes):
    verify(Registration(format, **changes)).ok()


KEYS = {
    -9: new_key(),
    -19: ed25519.Ed25519PrivateKey.generate(),
    -47: new_key(ec.SECP256K1),
    -51: new_key(ec.SECP384R1),
    -52: new_key(ec.SECP521R1),
    **dict.fromkeys([-37, -38, -39, -258, -259], RSA_KEY),
}


@pytest.mark.parametrize("algorithm", KEYS)
def test_an_algorithm_registers_and_signs_in(keyway, verify, algorithm):
    made = Registration("packed", self_attested=True, key=KEYS[algorithm], algorithm=algorithm)
    stored = verify(made, "--json").json()
    assert (stored["algorithm"], stored["attestationType"]) == (algorithm, "self")

    command = ["verify", *EXPECTED, "--public-key", stored["publicKey"]]
    keyway(*command, input=made.assertion()).ok()
    forged = made.assertion()
    forged["response"]["signature"] = made.assertion(flags=0x05)["response"]["signature"]
    keyway(*command, input=forged).fails(8, "signature")


def test_a_credential_may_not_use_sha_1_or_another_curve(verify):
    verify(Registration("none", key=RSA_KEY, algorithm=-65535)).fails(8, "RS1")
    verify(Registration("none", key=new_key(ec.SECP256K1), algorithm=-9)).fails(8, "not a valid ESP256")


def test_the_aaguid_of_a_u2f_key_is_only_a_claim(keyway, verify):
    roots = ["--attestation-roots", ROOT.save(keyway.folder)]
    assert "claim" in verify(Registration("fido-u2f"), *roots).ok().stdout
    assert "claim" not in verify(Registration("packed"), *roots).ok().stdout


def test_the_clock_counts_only_with_roots(keyway, verify):
    expired = Registration("apple", years=(2010, 2011))
    roots = ["--attestation-roots", ROOT.save(keyway.folder)]

    verify(expired).ok()
    verify(expired, *roots).fails(8, "expired", "--at")
    verify(expired, *roots, "--at", "2009-12-31T23:30:00Z").fails(8, "not yet valid")
    for time in ("2009-12-31T23:30:00-01:00", "2011-01-01T00:30:00.250+01:00", "2010-06-01 12:00:00z"):
        verify(expired, *roots, "--at", time).ok()
    for time in ("2010-06-01", "2010-06-01T12:00:00", "2010-02-30T12:00:00Z", "2010-06-01T12:00:00Zx", ""):
        verify(expired, *roots, "--at", time).fails(2, "RFC 3339")


@pytest.mark.parametrize(
    "encode", [lambda text: text.encode("utf-16"), lambda text: text.encode()[:-1] + b',"a":"\xff"}']
)
def test_client_data_must_be_utf_8(verify, encode):
    verify(Registration("packed", client_data=encode(client_data("webauthn.create").decode()))).fails(8, "UTF-8")
