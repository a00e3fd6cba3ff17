"""Verifying what real browsers, makers and systems produce: upgrades, odd origins and certificates, SM2 and SHA-1."""

import json
import ssl
import subprocess

import cbor2
import pytest
from cryptography import x509

from support import b64url, public_data, unb64url
from support.attestations import (
    CHALLENGE,
    CREATION,
    EXPECTED,
    ROOT,
    RP_ID,
    RSA_KEY,
    Issuer,
    Registration,
    client_data,
    sign,
)
from support.faulty_key import GET_INFO, MAKE_CREDENTIAL, FaultyKey
from support.metadata import METADATA_ROOT, blob, entry


@pytest.fixture
def verify(keyway):
    """Each keyword is an option that names a file, and its value is the file's contents."""

    def verify(response, *arguments, env=None, **files):
        for name, contents in files.items():
            (keyway.folder / name).write_bytes(contents if type(contents) is bytes else json.dumps(contents).encode())
            arguments += (f"--{name.replace('_', '-')}", keyway.folder / name)
        return keyway("verify", *EXPECTED, *arguments, input=response, env=env)

    return verify


class TestAutomaticUpgrades:
    UNTOUCHED = Registration("none", flags=0x58)
    CONDITIONAL = {"mediation": "conditional", "publicKey": CREATION}

    @pytest.mark.parametrize("options", [CONDITIONAL, {"data": CONDITIONAL}, {"data": json.dumps(CONDITIONAL)}])
    def test_conditional_options_need_no_presence(self, verify, options):
        verify(self.UNTOUCHED.json(), options=options).ok()
        verify(Registration("none").json(), options=options).ok()

    @pytest.mark.parametrize(
        "options",
        [
            {"publicKey": CREATION},
            {"mediation": "optional", "publicKey": CREATION},
            {"mediation": "Conditional", "publicKey": CREATION},
            {"publicKey": {**CREATION, "mediation": "conditional"}},
            {"mediation": "conditional", "registration": {"publicKey": CREATION}},
        ],
    )
    def test_any_others_do(self, verify, options):
        verify(self.UNTOUCHED.json(), options=options).fails(8, "presence")

    def test_required_verification_still_counts(self, verify):
        strict = {**CREATION, "authenticatorSelection": {"userVerification": "required"}}
        verify(self.UNTOUCHED.json(), options={**self.CONDITIONAL, "publicKey": strict}).fails(8, "verification")

    def test_a_sign_in_by_autofill_needs_presence(self, verify):
        options = {"mediation": "conditional", "publicKey": {"challenge": b64url(CHALLENGE), "rpId": RP_ID}}
        verify(self.UNTOUCHED.assertion(0x18), options=options, registration=self.UNTOUCHED.json()).fails(8, "presence")


@pytest.mark.parametrize("written", ["https://example.com/", "https://example.com:443", "https://Example.com/login"])
def test_an_origin_matches_as_written_and_as_a_browser_writes_it(verify, written):
    def made_at(origin):
        return Registration("none", client_data=client_data("webauthn.create", origin=origin)).json()

    verify(made_at(written), "--origin", written).ok()
    verify(made_at(written), options=CREATION, env={"KEYWAY_ORIGIN": written}).ok()
    verify(made_at("https://example.com"), "--origin", written).ok()
    verify(made_at(written), "--origin", "https://example.com").fails(8, "origin")
    framed = Registration("none", client_data=client_data("webauthn.create", origin=written, crossOrigin=True))
    verify(framed.json(), "--origin", written).fails(8, "cross-origin")


class TestMakersCertificates:
    SIGNS_NO_CERTIFICATES = x509.KeyUsage(True, *[False] * 8), True

    @pytest.mark.parametrize("extensions", [[], [SIGNS_NO_CERTIFICATES]])
    def test_a_root_need_not_be_marked_as_a_ca(self, keyway, verify, extensions):
        root = Issuer("Unmarked")
        root.der = root.issue(root.key, "CN=Unmarked", *extensions)
        middle = Issuer("Middle", parent=root)
        for issuer, sent in [(root, []), (root, [root.der]), (middle, [middle.der])]:
            made = Registration("packed", issuer=issuer, x5c=lambda chain, sent=sent: chain + sent).json()
            verify(made, attestation_roots=root.der).ok()
            verify(made, metadata=blob(entry(roots=[root])), metadata_root=METADATA_ROOT.der).ok()
        forged = Registration("packed", issuer=Issuer("Unmarked"))
        verify(forged.json(), attestation_roots=root.der).fails(8, "signature")

        middle.der = root.issue(middle.key, "CN=Middle", *extensions)
        made = Registration("packed", issuer=middle, x5c=lambda chain: [*chain, middle.der])
        verify(made.json(), attestation_roots=root.der).fails(8, "trusted root")

    @staticmethod
    def with_unused_bits(certificate, count):
        signature = x509.load_der_x509_certificate(certificate).signature
        return certificate[: -len(signature) - 1] + bytes([count]) + signature

    @pytest.mark.parametrize("count", [1, 7])
    def test_a_signature_may_claim_unused_bits(self, verify, count):
        made = Registration("fido-u2f", x5c=lambda chain: [self.with_unused_bits(chain[0], count)])
        verify(made.json(), attestation_roots=ROOT.der).ok()
        verify(made.json(), attestation_roots=made.statement["x5c"][0]).ok()
        verify(made.json(), attestation_roots=Issuer().der).fails(8, "signature")

    def test_a_key_of_yubicos_first_batches_may_be_its_own_root(self, keyway):
        file = public_data("real-keys", "registrations", "yubico-security-key-u2f.json")
        attestation = json.loads(file.read_text())["response"]["attestationObject"]
        [certificate] = cbor2.loads(unb64url(attestation))["attStmt"]["x5c"]
        expected = ["--rp", RP_ID, "--challenge", b64url(b"challenge")]
        keyway("verify", file, *expected, "--attestation-roots", "-", input=ssl.DER_cert_to_PEM_cert(certificate)).ok()


class TestCanoKeysSM2:
    AAGUID = bytes.fromhex("244eb29ee0904e4981fe1f20f8d3b8f4")
    OPTIONS = {**CREATION, "pubKeyCredParams": [{"type": "public-key", "alg": -48}]}

    @staticmethod
    def as_sm2(data):
        """Authenticator data whose ES256 key on curve 1 has become one for -48 on curve 9."""
        head, tail = data.split(bytes.fromhex("03262001215820"))
        return head + bytes.fromhex("03382f2009215820") + tail

    def key(self, keyway, aaguid):
        def answer(request, ask_key):
            if request.is_ctap(MAKE_CREDENTIAL):
                parameters = {**cbor2.loads(request.payload[1:]), 4: CREATION["pubKeyCredParams"]}
                request.payload = request.payload[:1] + cbor2.dumps(parameters, canonical=True)
            reply = ask_key()
            if request.is_ctap(GET_INFO):
                algorithms = [{"alg": number, "type": "public-key"} for number in (-7, -8, -48)]
                body = {**cbor2.loads(reply.payload[1:]), 3: aaguid, 10: algorithms}
            elif request.is_ctap(MAKE_CREDENTIAL):
                body = cbor2.loads(reply.payload[1:])
                body[2] = self.as_sm2(body[2])
            else:
                return reply.reports()
            return reply.reply(b"\0" + cbor2.dumps(body, canonical=True)).reports()

        return FaultyKey(keyway.serve(), answer)

    def register(self, keyway, key):
        return keyway("register", "--origin", f"https://{RP_ID}", "--device", key.device, input=self.OPTIONS)

    def test_a_canokey_is_not_asked_for_ml_dsa(self, keyway):
        with self.key(keyway, self.AAGUID) as key:
            assert "SM2 (-48)" in keyway("info", "--device", key.device).ok().stdout
            self.register(keyway, key).fails(3, "accepts ML-DSA-44 (-48)", "SM2 (-48)")
            assert not any(request.is_ctap(MAKE_CREDENTIAL) for request in key.requests)

    def test_another_key_is_asked_but_may_not_answer_with_sm2(self, keyway):
        with self.key(keyway, bytes(range(16))) as key:
            assert "ML-DSA-44 (-48)" in keyway("info", "--device", key.device).ok().stdout
            self.register(keyway, key).fails(1, "not asked for")

    def test_its_credential_is_called_sm2(self, keyway, verify):
        made = Registration("none")
        made.data = self.as_sm2(made.data)
        assert "SM2 (-48)" in keyway("decode", input=made.json()).ok().stdout
        for refusal in (verify(made.json()), verify(made.assertion(), registration=made.json())):
            assert "ML-DSA" not in refusal.fails(8, "SM2").stderr


class TestWhereSHA1IsForbidden:
    # Red Hat's patch fails EVP_DigestVerifyInit. libcrypto's own calls to it cannot be replaced, so the second function
    # gives their outcome.
    POLICY = """
    #include <dlfcn.h>
    #include <openssl/x509.h>
    #include <string.h>
    #define REAL(name) ((typeof(name) *)dlsym(RTLD_NEXT, #name))
    int EVP_DigestVerifyInit_ex(EVP_MD_CTX *context, EVP_PKEY_CTX **settings, const char *digest, OSSL_LIB_CTX *library,
                                const char *query, EVP_PKEY *key, const OSSL_PARAM more[]) {
        if (digest && !strcmp(digest, "SHA1")) return 0;
        return REAL(EVP_DigestVerifyInit_ex)(context, settings, digest, library, query, key, more);
    }
    int X509_verify_cert(X509_STORE_CTX *context) {
        int result = REAL(X509_verify_cert)(context);
        if (X509_get_signature_nid(X509_STORE_CTX_get0_cert(context)) != NID_sha1WithRSAEncryption) return result;
        X509_STORE_CTX_set_error(context, X509_V_ERR_CERT_SIGNATURE_FAILURE);
        X509_STORE_CTX_set_error_depth(context, 0);
        return 0;
    }
    """

    @pytest.fixture
    def policy(self, keyway):
        library = keyway.folder / "policy.so"
        command = ["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-xc", "-o", library, "-", "-lcrypto"]
        subprocess.run(command, input=self.POLICY.encode(), check=True)
        return {"LD_PRELOAD": library}

    def test_a_tpms_statement(self, verify, policy):
        verify(Registration("tpm").json(), env=policy).fails(8, "RS1", "system forbids SHA-1", "rh-allow-sha1")
        verify(Registration("tpm", alg=-257).json(), env=policy).ok()
        verify(Registration("tpm", sig=bytes(256)).json()).fails(8, "signature does not verify")

    def test_a_certificate(self, verify, policy):
        root = Issuer()
        root.key = RSA_KEY
        root.der = root.issue(RSA_KEY, "CN=Test root", is_ca=True)

        def signed_over_sha1(chain, algorithm=-65535):
            oids = bytes.fromhex("2a864886f70d01010b"), bytes.fromhex("2a864886f70d010105")
            signed = x509.load_der_x509_certificate(chain[0]).tbs_certificate_bytes.replace(*oids)
            return [chain[0].replace(*oids)[:-256] + sign(RSA_KEY, algorithm, signed)]

        made = Registration("packed", issuer=root, x5c=signed_over_sha1).json()
        verify(made, attestation_roots=root.der).ok()
        verify(made, attestation_roots=root.der, env=policy).fails(8, "CN=Test root", "SHA-1", "system forbids")
        forged = Registration("packed", issuer=root, x5c=lambda chain: signed_over_sha1(chain, -257)).json()
        verify(forged, attestation_roots=root.der).fails(8, "signature failure")
