"""FIDO metadata: checking a BLOB, trusting by it, and keeping it."""

import json
import sqlite3
import uuid
from contextlib import closing

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from standins.web import Response, faults
from support import b64url, unb64url
from support.attestations import AAGUID, EXPECTED, ROOT, Issuer, Registration, new_key
from support.metadata import (
    METADATA_ROOT,
    MetadataService,
    b64,
    blob,
    distribution_point,
    entry,
    revocation_list,
    signer_of,
)

PACKED = Registration("packed")


@pytest.fixture
def verify(keyway):
    def verify(contents, *arguments, made=PACKED, root=METADATA_ROOT):
        (keyway.folder / "blob.jwt").write_bytes(contents)
        trust = [
            "--metadata",
            keyway.folder / "blob.jwt",
            *(["--metadata-root", root.save(keyway.folder)] if root else []),
        ]
        return keyway("verify", *EXPECTED, *trust, *arguments, input=made.json())

    return verify


@pytest.fixture
def service():
    with MetadataService() as service:
        yield service


def key_identifier(made):
    key = x509.load_der_x509_certificate(made.certificate).public_key()
    return x509.SubjectKeyIdentifier.from_public_key(key).digest.hex()


def with_another_payload(contents):
    header, payload, signature = contents.decode().split(".")
    return ".".join([header, b64url(unb64url(payload).replace(b"Key 1", b"Key 2")), signature]).encode()


FORGED = {
    "signature does not verify": with_another_payload(blob()),
    "not mds.fidoalliance.org": blob(signer="mds.fidoalliance.org.example.com"),
    "*.fidoalliance.org": blob(signer="*.fidoalliance.org"),
    "web server": blob(usage=x509.ExtendedKeyUsageOID.EMAIL_PROTECTION),
    "trusted root": blob(root=Issuer("Test metadata root")),
    "expired": blob(years=(2010, 2011)),
    '"none"': blob(alg="none"),
    '"HS256"': blob(alg="HS256"),
    '"RS1"': blob(alg="RS1"),
    "x5c": blob(x5c=[]),
    "critical": blob(crit=["b64"]),
}


class TestVerifying:
    @pytest.mark.parametrize("format", ["packed", "tpm", "android-key", "apple"])
    def test_a_listed_model_is_trusted_and_named(self, verify, format):
        result = verify(blob(), "--json", made=Registration(format)).json()
        assert (result["model"], result["attestationTrusted"]) == ("Test Key 1", True)

    def test_a_blob_may_be_signed_with_ecdsa(self, verify):
        assert "Test Key 1" in verify(blob(alg="ES256")).ok().stdout

    @pytest.mark.parametrize("complaint", FORGED)
    def test_a_forged_blob_is_refused(self, verify, complaint):
        verify(FORGED[complaint]).fails(8, "metadata BLOB is not trusted", complaint)

    def test_by_default_only_globalsigns_roots_count(self, keyway, verify):
        verify(blob(), root=None).fails(8, "root")
        keyway.env["SSL_CERT_FILE"] = METADATA_ROOT.save(keyway.folder)
        verify(blob(), root=None).fails(8, "not the metadata service's")

    def test_the_root_must_be_in_the_models_own_entry(self, verify):
        others = entry("Another key", aaguid=str(uuid.UUID(int=1)))
        verify(blob(entry(roots=[Issuer()]), others)).fails(8, "root", "Test Key 1")
        verify(blob(entry(roots=[]), others)).fails(8, "root", "Test Key 1")
        verify(blob(others)).fails(8, "no entry", str(AAGUID))

    def test_a_listed_model_needs_a_certificate(self, verify):
        verify(blob(), made=Registration("none")).fails(8, "no attestation certificate")
        verify(blob(), made=Registration("packed", self_attested=True)).fails(8, "no attestation certificate")

    def test_roots_given_beside_it_must_hold_too(self, keyway, verify):
        verify(blob(), "--attestation-roots", ROOT.save(keyway.folder)).ok()
        verify(blob(), "--attestation-roots", Issuer().save(keyway.folder)).fails(8, "trusted root")

    def test_a_u2f_key_is_found_by_its_key_identifier_and_never_by_its_claim(self, verify):
        made = Registration("fido-u2f")
        listed = entry("Test U2F key", attestationCertificateKeyIdentifiers=[key_identifier(made).upper()])
        verify(blob(entry()), made=made).fails(8, "no entry", key_identifier(made))
        assert verify(blob(entry(), listed), "--json", made=made).json()["model"] == "Test U2F key"

    @pytest.mark.parametrize(
        "status",
        [
            "REVOKED",
            "ATTESTATION_KEY_COMPROMISE",
            "USER_VERIFICATION_BYPASS",
            "USER_KEY_REMOTE_COMPROMISE",
            "USER_KEY_PHYSICAL_COMPROMISE",
            "RETIRED",
        ],
    )
    def test_a_warning_counts_whatever_follows_it(self, verify, status):
        later = {"status": "FIDO_CERTIFIED_L2", "effectiveDate": "2024-01-01"}
        verify(blob(entry(reports=[later, {"status": status, "effectiveDate": "2020-01-01"}]))).fails(8, status)

    def test_a_second_entry_does_not_hide_a_warning(self, verify):
        verify(blob(entry(), entry(reports=["REVOKED"]), entry())).fails(8, "REVOKED")
        another_batch = {"status": "ATTESTATION_KEY_COMPROMISE", "certificate": b64(Issuer().der)}
        verify(blob(entry(reports=[another_batch]), entry(reports=["REVOKED"]))).fails(8, "REVOKED")

    def test_any_root_of_the_model_will_do(self, verify):
        verify(blob(entry(roots=[Issuer(), ROOT, Issuer()]))).ok()
        verify(blob(entry(roots=[Issuer("An older root")]), entry())).ok()

    def test_a_leaked_attestation_key_spoils_only_its_own_batch(self, verify):
        def leaked(certificate):
            return blob(entry(reports=[{"status": "ATTESTATION_KEY_COMPROMISE", "certificate": b64(certificate)}]))

        verify(leaked(Registration("packed").certificate)).ok()
        for certificate in (PACKED.certificate, ROOT.der, b"unreadable"):
            verify(leaked(certificate)).fails(8, "ATTESTATION_KEY_COMPROMISE")

    @pytest.mark.parametrize("key", ["ATTESTATION_KEY", "USER_KEY_REMOTE", "USER_KEY_PHYSICAL"])
    def test_a_compromise_that_names_a_batch_spoils_only_that(self, verify, key):
        def report(batch, status=f"{key}_COMPROMISE", **more):
            return blob(entry(reports=[{"status": status, "batchCertificate": b64(batch), **more}]))

        other = Registration("packed").certificate
        verify(report(other)).ok()
        verify(report(other, certificate="")).ok()
        for contents in (*map(report, [PACKED.certificate, b"?", b""]), report(other, certificate=b64(ROOT.der))):
            verify(contents).fails(8, key)
        verify(report(other, "REVOKED")).fails(8, "REVOKED")

    def test_what_cannot_be_read_is_skipped(self, verify):
        good = entry(reports=["A_FUTURE_STATUS", "UPDATE_AVAILABLE"])
        good["metadataStatement"]["attestationRootCertificates"] = ["?", f" {b64(ROOT.der)[:64]}\n{b64(ROOT.der)[64:]}"]
        verify(blob(None, 7, {"aaguid": "?"}, entry(aaid="0001#0001"), good)).ok()
        verify(blob(entry(reports=[{"status": ["REVOKED"]}]))).fails(8, "no entry")

    def test_at_sets_the_time_for_the_signer_and_the_next_update(self, verify):
        old = blob(years=(2010, 2011), next_update="2010-06-01")
        assert verify(old, "--at", "2010-06-01T23:00:00Z").ok().stderr == ""
        assert "past its next update" in verify(old, "--at", "2010-06-02T00:00:00Z").ok().stderr

    def test_a_blob_is_refused_from_30_days_past_its_next_update(self, verify):
        old = blob(next_update="2010-06-01")
        verify(old, "--at", "2010-06-30T23:59:59Z").ok()
        verify(old, "--at", "2010-07-01T00:00:00Z").fails(8, "30 days", "2010-06-01")
        verify(old).fails(8, "30 days", "--at")
        verify(blob(next_update="soon")).fails(8, "soon")

    @pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
    def test_a_file_as_people_save_it(self, verify, encoding):
        verify(f"\r\n{blob().decode()}\r\n".encode(encoding)).ok()

    @pytest.mark.parametrize("contents", [b"", b"<html>a.b.c</html>", json.dumps({"no": 1, "entries": []}).encode()])
    def test_another_kind_of_file_is_bad_input(self, verify, contents):
        verify(contents).fails(2, "not a metadata BLOB")

    def test_flags_that_would_be_ignored_are_refused(self, keyway, verify):
        verify(blob(), "--trusted").fails(2, "not both")
        keyway("verify", *EXPECTED, "--metadata-root", "root.pem", input=PACKED.json()).fails(2, "--metadata")
        keyway("verify", *EXPECTED, "--trusted", input=PACKED.assertion()).fails(2, "is for a registration")


class TestKeeping:
    def number(self, keyway):
        return keyway("metadata", "show", "--json").json()["no"]

    def test_nothing_is_kept_at_first(self, keyway):
        keyway("metadata", "show").fails(2, "keyway metadata update")
        keyway("verify", *EXPECTED, "--trusted", input=PACKED.json()).fails(2, "keyway metadata update")
        assert not keyway.home.exists()

    def test_the_kept_blob_serves_without_the_network(self, keyway, service):
        assert service.update(keyway, blob(), "--json").json()["models"] == 1

        assert "Test terms" in keyway("metadata", "show").ok().stdout
        for spelling in (str(AAGUID), AAGUID.hex):
            shown = keyway("metadata", "show", spelling, "--json").json()
            assert (shown["name"], shown["status"]) == ("Test Key 1", "FIDO_CERTIFIED_L1")
        keyway("metadata", "show", uuid.UUID(int=1)).fails(4, "no entry")
        keyway("metadata", "show", "yubikey").fails(2, "AAGUID")
        assert keyway("verify", *EXPECTED, "--trusted", "--json", input=PACKED.json()).json()["model"] == "Test Key 1"
        forged = Registration("packed", issuer=Issuer())
        keyway("verify", *EXPECTED, "--trusted", input=forged.json()).fails(8, "root")
        assert len(service.requests) == 1

    @pytest.mark.parametrize(
        ("reports", "shown"),
        [
            (["FIDO_CERTIFIED_L1", "FIDO_CERTIFIED"], "FIDO_CERTIFIED_L1"),
            (["FIDO_CERTIFIED", "FIDO_CERTIFIED_L2", "FIDO_CERTIFIED_L1plus"], "FIDO_CERTIFIED_L2"),
            (["RETIRED", "FIDO_CERTIFIED_L1"], "RETIRED"),
        ],
    )
    def test_the_status_among_reports_of_one_day(self, keyway, service, reports, shown):
        dated = [{"status": status, "effectiveDate": "2024-01-01"} for status in reports]
        service.update(keyway, blob(entry(reports=dated))).ok()

        result = keyway("metadata", "show", AAGUID, "--json")
        assert (result.json()["status"], result.json()["compromised"]) == (shown, False)
        assert ("RETIRED" in result.stderr) == (shown == "RETIRED")

    @pytest.mark.parametrize("reply", [Response(304), Response(429, headers=[("ETag", "5")])])
    def test_a_current_blob_is_not_downloaded_again(self, keyway, service, reply):
        service.inject(faults.reply(reply))
        service.update(keyway, blob()).fails(1, str(reply.status))
        service.update(keyway, blob()).ok()
        service.inject(faults.reply(reply))

        result = service.update(keyway, b"", "--json")
        assert "already kept" in result.stderr
        assert (result.json()["no"], result.json()["updated"]) == (5, False)
        other = Issuer("Another metadata root")
        service.update(keyway, blob(root=other), root=other).ok()
        assert [request.headers.get("if-none-match") for request in service.requests] == [None, None, '"5"', None]

    def test_a_429_does_not_hide_a_newer_blob(self, keyway, service):
        service.update(keyway, blob()).ok()
        service.inject(faults.reply(Response(429, headers=[("ETag", "6")])))
        service.update(keyway, blob(no=6)).fails(1, "429")

    def test_an_update_restores_the_batch_that_release_0_2_left_out(self, keyway, service):
        report = {"status": "ATTESTATION_KEY_COMPROMISE", "batchCertificate": b64(Issuer().der)}
        service.update(keyway, blob(entry(reports=[report]))).ok()
        with closing(sqlite3.connect(keyway.home / "metadata.db")) as database, database:
            database.execute("UPDATE models SET entry = ?", [json.dumps(entry(reports=[report["status"]])).encode()])
        keyway("verify", *EXPECTED, "--trusted", input=PACKED.json()).fails(8, "COMPROMISE")

        service.inject(faults.empty(304))
        service.update(keyway, b"").ok()
        keyway("verify", *EXPECTED, "--trusted", input=PACKED.json()).ok()

    def test_a_newer_blob_brings_its_revocations(self, keyway, service):
        service.update(keyway, blob(entry(), entry(aaguid=str(uuid.UUID(int=1))))).ok()
        service.update(keyway, blob(entry(reports=["REVOKED"]), no=6)).ok()

        keyway("verify", *EXPECTED, "--trusted", input=PACKED.json()).fails(8, "REVOKED")
        keyway("metadata", "show", uuid.UUID(int=1)).fails(4, "no entry")

    def test_an_older_blob_replaces_only_one_under_another_root(self, keyway, service):
        service.update(keyway, blob()).ok()
        assert "older" in service.update(keyway, blob(no=4)).ok().stderr
        assert service.update(keyway, blob(), "--json").json()["updated"] is False
        assert self.number(keyway) == 5

        other = Issuer("Another metadata root")
        service.update(keyway, blob(no=1, root=other), root=other).ok()
        assert self.number(keyway) == 1

    def test_a_failed_update_keeps_the_old_blob(self, keyway, service):
        service.update(keyway, blob()).ok()
        service.update(keyway, with_another_payload(blob(no=6))).fails(8, "signature")
        service.update(keyway, blob(no=6), root=None).fails(8, "root")
        for fault, words in [
            (faults.empty(429), "429"),
            (faults.html_page(200), "not a metadata BLOB"),
            (faults.truncated, "connection"),
        ]:
            service.inject(fault, times=None)
            service.update(keyway, blob(no=6)).fails(1, words)
            service.clear_faults()
        assert self.number(keyway) == 5

    def test_updates_side_by_side_leave_the_newest(self, keyway):
        root = METADATA_ROOT.save(keyway.folder)
        with MetadataService() as old, MetadataService() as new:
            old.contents, new.contents = blob(no=6), blob(no=7)
            jobs = [keyway.start("metadata", "update", "--url", each.url, "--root", root) for each in (new, old) * 2]
            for job in jobs:
                job.wait().ok()
        assert self.number(keyway) == 7

    def test_an_overdue_blob_is_kept_but_trusted_only_at_its_own_time(self, keyway, service):
        results = [
            service.update(keyway, blob(next_update="2020-01-01")),
            keyway("metadata", "show"),
            keyway("verify", *EXPECTED, "--trusted", "--at", "2020-01-30T00:00:00Z", input=PACKED.json()),
        ]
        assert all("past its next update" in result.ok().stderr for result in results)
        keyway("verify", *EXPECTED, "--trusted", input=PACKED.json()).fails(8, "30 days", "keyway metadata update")

    def test_a_damaged_file_is_refused_and_left_alone(self, keyway, service):
        keyway.home.mkdir()
        file = keyway.home / "metadata.db"
        file.write_bytes(b"not a database" * 100)

        service.update(keyway, blob()).fails(2, "metadata.db")
        keyway("verify", *EXPECTED, "--trusted", input=PACKED.json()).fails(2, "metadata.db")
        keyway("list", "--device", "virtual").ok()
        assert file.read_bytes() == b"not a database" * 100


class TestRevocation:
    @pytest.fixture(autouse=True)
    def authority(self, keyway, service):
        self.keyway, self.service, self.issuer = keyway, service, Issuer("Test metadata CA", parent=METADATA_ROOT)
        self.revoke()

    def blob(self, no=5, path="/ca.crl"):
        return blob(no=no, issuer=self.issuer, crl=self.service.url + path)

    def revoke(self, *blobs, **changes):
        listed = map(signer_of, blobs)
        self.service.lists["/ca.crl"] = revocation_list(self.issuer, *listed, encoding=Encoding.DER, **changes)

    def update(self, contents, given=b""):
        self.service.contents = contents
        return self.keyway("metadata", "update", "--url", self.service.url, "--root", self.roots(given))

    def roots(self, given):
        file = self.keyway.folder / "roots-and-lists.pem"
        file.write_bytes(METADATA_ROOT.save(self.keyway.folder).read_bytes() + given)
        return file

    def kept(self):
        return self.keyway("metadata", "show", "--json").json()["no"]

    def test_a_revoked_signer_is_refused(self):
        stolen = self.blob(no=999)
        self.revoke(stolen)
        self.update(self.blob()).ok()

        self.update(stolen).fails(8, "mds.fidoalliance.org", "revoked")
        self.update(stolen, revocation_list(self.issuer)).fails(8, "revoked")
        assert self.kept() == 5

    def test_a_revoked_intermediate_is_refused(self):
        point = distribution_point(self.service.url + "/root.crl")
        self.issuer.der = METADATA_ROOT.issue(self.issuer.key, "CN=Test metadata CA", point, is_ca=True)
        self.service.lists["/root.crl"] = revocation_list(METADATA_ROOT, self.issuer.der)

        self.update(self.blob()).fails(8, "Test metadata CA", "revoked")

    def test_a_list_that_cannot_be_used_stops_the_update_unless_one_is_given(self):
        self.update(self.blob(path="/missing.crl")).fails(1, "missing.crl", "404", "--root")
        self.revoke(years=(2000, 2001))
        self.update(self.blob()).fails(1, "expired")
        self.revoke(key=new_key())
        self.update(self.blob()).fails(1, "signature")
        self.service.lists["/ca.crl"] = revocation_list(METADATA_ROOT)
        self.update(self.blob()).fails(1, "revocation list")
        self.keyway("metadata", "show").fails(2, "no metadata BLOB")

        self.update(self.blob(), revocation_list(self.issuer)).ok()

    def test_a_given_list_counts(self, verify):
        stolen = blob(issuer=self.issuer)
        given = revocation_list(self.issuer, signer_of(stolen))

        self.update(stolen, given).fails(8, "revoked")
        verify(stolen, "--metadata-root", self.roots(given), root=None).fails(8, "revoked")
        verify(blob(issuer=self.issuer), "--metadata-root", self.roots(given), root=None).ok()

    @pytest.mark.parametrize("number", [6, 999])
    def test_a_kept_blob_blocks_no_update_once_its_signer_is_revoked(self, number):
        stolen = self.blob(no=number)
        self.update(stolen).ok()
        assert "Nothing was changed" in self.update(self.blob(no=6)).ok().stderr
        self.revoke(stolen)

        assert "revoked" in self.update(self.blob(no=6)).ok().stderr
        assert self.kept() == 6

    @pytest.mark.parametrize("is_given", [False, True])
    @pytest.mark.parametrize(("fault", "status"), [(None, 8), (304, 1), (503, 1)])
    def test_a_kept_blob_is_not_trusted_once_its_signer_is_known_to_be_revoked(self, is_given, fault, status):
        stolen = self.blob(no=999)
        self.update(stolen).ok()
        given = revocation_list(self.issuer, signer_of(stolen)) if is_given else b""
        self.revoke(*[] if is_given else [stolen])
        if fault:
            self.service.inject(faults.empty(fault), "GET /$")

        assert "revoked" in self.update(stolen, given).fails(status).stderr
        assert "if-none-match" not in self.service.seen("GET /$")[-1].headers
        self.keyway("verify", *EXPECTED, "--trusted", input=PACKED.json()).fails(8, "revoked", "metadata update")
        assert "Test Key 1" not in self.keyway("decode", input=PACKED.json()).ok().stdout

        self.update(self.blob(no=6), given).ok()
        self.keyway("verify", *EXPECTED, "--trusted", input=PACKED.json()).ok()

    def test_a_missing_list_does_not_hide_a_revoked_intermediate(self):
        point = distribution_point(self.service.url + "/root.crl")
        self.issuer.der = METADATA_ROOT.issue(self.issuer.key, "CN=Test metadata CA", point, is_ca=True)
        self.service.lists["/root.crl"] = revocation_list(METADATA_ROOT)
        self.update(contents := self.blob()).ok()
        self.service.lists = {"/root.crl": revocation_list(METADATA_ROOT, self.issuer.der)}

        self.update(contents).fails(8, "revoked")
        self.keyway("metadata", "show").fails(8, "revoked")

    def test_a_forged_list_does_not_bring_an_older_blob_back(self):
        newer = self.blob(no=7, path="/other.crl")
        self.service.lists["/other.crl"] = revocation_list(self.issuer)
        self.update(newer).ok()
        self.service.lists["/other.crl"] = revocation_list(self.issuer, signer_of(newer), key=new_key())

        self.update(self.blob(no=6)).fails(1, "other.crl")
        assert self.kept() == 7
