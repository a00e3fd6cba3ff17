"""`keyway verify` on the W3C's vectors, on real keys' output, and on responses made here."""

import datetime
import json
import os
import ssl

import pytest

from support import b64url, public_data, unb64url
from support.servers import ORIGIN, RP_ID, PyWebAuthn, register, sign_in


def cases(file, select):
    """Each public case as a parameter; without the data, one that `public_data` will skip."""
    if not os.environ.get("KEYWAY_TEST_DATA"):
        return [pytest.param(None, marks=pytest.mark.skip(reason="KEYWAY_TEST_DATA is not set"))]
    rows = select(json.loads(public_data(file).read_text()))
    assert rows, f"{file} has no cases"
    return [pytest.param(row, id=row.get("name") or f"{row['file']}-{row['expected']}") for row in rows]


W3C = cases("w3c-vectors/vectors.json", lambda file: [{**file, **vector} for vector in file["vectors"]])
REAL_KEYS = [
    case
    for folder in ("real-keys", "attestation")
    for case in cases(f"{folder}/index.json", lambda rows, folder=folder: [{**row, "folder": folder} for row in rows])
]
MAKERS_ROOTS = {"apple": "apple_", "android-key": "google_"}


def from_hex(text):
    return b64url(bytes.fromhex(text))


def verify_w3c(keyway, vector, ceremony, members, *arguments, cross_origin=True):
    credential_id = from_hex(vector["registration"]["credentialId"])
    response = {name: from_hex(vector[ceremony][name]) for name in ("clientDataJSON", *members)}
    credential = {"id": credential_id, "rawId": credential_id, "type": "public-key", "response": response}
    expected = ["--rp", vector["rpId"], "--origin", vector["origin"]]
    expected += ["--challenge", from_hex(vector[ceremony]["challenge"])]
    expected += ["--allow-cross-origin"] if vector["crossOrigin"] and cross_origin else []
    return keyway("verify", *expected, *arguments, input=credential)


@pytest.mark.parametrize("vector", W3C)
def test_w3c_registration(keyway, vector):
    result = verify_w3c(keyway, vector, "registration", ["attestationObject"])

    if vector["fmt"] == "android-key":  # Its authorization lists are empty, which the specification's own steps refuse.
        result.fails(8, "android-key", "origin")
        return
    result.ok()
    if vector["crossOrigin"]:
        verify_w3c(keyway, vector, "registration", ["attestationObject"], cross_origin=False).fails(8, "cross-origin")

    roots = keyway.folder / "roots.pem"
    roots.write_text(ssl.DER_cert_to_PEM_cert(bytes.fromhex(vector["attestationRootCertificate"])))
    trusted = verify_w3c(keyway, vector, "registration", ["attestationObject"], "--attestation-roots", roots)
    has_certificate = vector["fmt"] != "none" and "self" not in vector["name"]
    assert trusted.returncode == (0 if has_certificate else 8), str(trusted)


@pytest.mark.parametrize("vector", W3C)
def test_w3c_assertion(keyway, vector):
    public_key = from_hex(vector["registration"]["derived"]["credentialPublicKeyCose"])
    arguments = ["authentication", ["authenticatorData", "signature"], "--public-key", public_key]
    signature = bytearray.fromhex(vector["authentication"]["signature"])
    signature[len(signature) // 4] ^= 1
    forged = {**vector, "authentication": {**vector["authentication"], "signature": signature.hex()}}

    verify_w3c(keyway, vector, *arguments).ok()
    verify_w3c(keyway, forged, *arguments).fails(8, "signature")


@pytest.mark.parametrize("row", REAL_KEYS)
def test_real_key(keyway, row):
    expected = ["--rp", row["rpId"], "--origin", row["origin"], "--challenge", row["challenge"]]
    if row["kind"] == "assertion":
        expected += ["--public-key", row["publicKey"]]

    command = ["verify", public_data(row["folder"], row["file"]), *expected]
    result = keyway(*command)

    if row["expected"] == "invalid":
        assert result.returncode in (2, 8), str(result)  # 2 where the expectations or the file make no sense
        result.fails(result.returncode)
    elif row.get("fmt") == "android-safetynet":
        result.fails(8, row["fmt"])
    elif row["alg"] == -48 and "needs OpenSSL 3.5" in result.stderr:
        result.fails(8, "algorithm", "ML-DSA-44")
    else:
        result.ok()

    if maker := MAKERS_ROOTS.get(row.get("fmt")):
        start, end = map(datetime.datetime.fromisoformat, row["certificatesValid"])
        command += ["--at", (start + (end - start) / 2).isoformat(), "--attestation-roots", "-"]
        roots = sorted(public_data("attestation", "roots").iterdir())
        own, others = (
            "\n".join(f.read_text() for f in roots if f.name.startswith(maker) == side) for side in (True, False)
        )
        assert keyway(*command, "--json", input=own).json()["attestationTrusted"]
        keyway(*command, input=others).fails(8, "trusted root")


class TestResponsesMadeHere:
    @pytest.fixture
    def verify(self, keyway):
        """Verifies an assertion that py_webauthn has accepted, with some expectations changed."""
        keyway.env["KEYWAY_DEVICE"] = "virtual"
        self.server = PyWebAuthn()
        registration = keyway.folder / "registration.json"
        registration.write_text(json.dumps(register(keyway, self.server)))
        keyway("verify", registration, "--rp", RP_ID, "--challenge", b64url(self.server.challenge)).ok()
        self.assertion = sign_in(keyway, self.server)

        def verify(*arguments, rp=RP_ID, origin=ORIGIN, challenge=self.server.challenge):
            expected = ["--rp", rp, "--origin", origin, "--challenge", b64url(challenge)]
            return keyway("verify", "--registration", registration, *expected, *arguments, input=self.assertion)

        return verify

    def test_each_wrong_expectation_is_named(self, verify):
        verify().ok()
        verify(challenge=b"another challenge").fails(8, "challenge")
        verify(origin="https://login.example.com").fails(8, "origin")
        verify("--require-verification").fails(8, "verif")

    def test_a_null_attestation_object_does_not_make_it_a_registration(self, verify):
        self.assertion["response"]["attestationObject"] = None
        verify().ok()

    def test_counter_must_advance(self, verify):
        verify("--counter", self.server.counter - 1).ok()
        verify("--counter", self.server.counter).fails(8, "counter")

    def test_changed_data_is_refused(self, verify):
        data = bytearray(unb64url(self.assertion["response"]["authenticatorData"]))
        data[33] ^= 0x40  # in the counter
        self.assertion["response"]["authenticatorData"] = b64url(data)

        verify().fails(8, "signature")
