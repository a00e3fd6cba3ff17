"""`--ca-file`: the files that hold roots for HTTPS, and the revocation lists in them."""

import ssl
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from standins.pingam import PingAM, nodes
from standins.web import Response, WebServer
from standins.web.certificates import Authority
from support.attestations import Issuer, new_key
from support.metadata import METADATA_ROOT, blob, revocation_list


class Service(WebServer):
    def handle(self, request):
        return Response(200, blob())


@pytest.fixture
def authority(keyway):
    return Authority(keyway.folder)


@pytest.fixture
def fetch(keyway, authority):
    with Service(authority=authority) as service:

        def fetch(contents):
            (file := keyway.folder / "bundle.pem").write_bytes(contents)
            root = METADATA_ROOT.save(keyway.folder)
            return keyway("metadata", "update", "--url", service.url, "--root", root, "--ca-file", file)

        yield fetch


def test_a_comment_may_be_in_latin_1(keyway, authority, fetch):
    fetch("# Société\nIssuer: Müller\n".encode("latin-1") + authority.file.read_bytes()).ok()
    ssl.create_default_context(cafile=keyway.folder / "bundle.pem")  # OpenSSL reads it too.


def list_of(authority, *revoked, **changes):
    return revocation_list(SimpleNamespace(name=authority._name, key=authority._key), *revoked, **changes)


def served_under(authority):
    return x509.load_pem_x509_certificate(authority.file.with_name("server.pem").read_bytes()).public_bytes(
        Encoding.DER
    )


def test_a_revocation_list_in_it_counts(authority, fetch):
    root = authority.file.read_bytes()

    fetch(root + list_of(authority)).ok()
    fetch(root + list_of(authority, served_under(authority))).fails(1, "revoked")
    fetch(root + list_of(authority, years=(2000, 2001))).fails(1, "revocation list", "expired")


def test_a_list_counts_only_for_its_own_issuer(keyway, authority, fetch):
    other, served = Issuer("Another CA"), served_under(authority)
    bundle = authority.file.read_bytes() + other.save(keyway.folder).read_bytes()

    fetch(bundle + revocation_list(other)).ok()
    fetch(bundle + revocation_list(other, served, years=(2000, 2001))).ok()
    fetch(bundle + revocation_list(other) + list_of(authority, served)).fails(1, "revoked")


def test_a_revoked_server_gets_no_request_and_a_good_one_gets_several(keyway):
    with PingAM() as am:
        authority = am._authority
        am.add_user("alice", "correct horse")
        am.journey("Login", nodes.Login())
        (answers := keyway.folder / "answers.json").write_text('{"User Name": "alice", "Password": "correct horse"}')

        def log_in(*revoked):
            (file := keyway.folder / "bundle.pem").write_bytes(
                authority.file.read_bytes() + list_of(authority, *revoked)
            )
            server = ["--server", am.base_url, "--realm", am.realm, "--ca-file", file]
            return keyway("journey", "login", *server, "--journey", "Login", "--answers", answers)

        log_in(served_under(authority)).fails(1, "revoked")
        assert not am.requests
        log_in().ok()
        assert len(am.requests) > 1


class Chain:
    """Stands for an `Authority` whose server has its certificate from an intermediate."""

    def __init__(self, folder):
        self.root = Issuer("Root")
        self.intermediate = Issuer("Intermediate", parent=self.root)
        self.file = self.root.save(folder)

    def server_context(self, _kind):
        key, names = new_key(), x509.SubjectAlternativeName([x509.DNSName("localhost")])
        sent = self.intermediate.issue(key, "CN=Server", (names, False)), self.intermediate.der
        secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
        (identity := self.file.with_name("server.pem")).write_text(
            "".join(map(ssl.DER_cert_to_PEM_cert, sent)) + secret
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(identity)
        return context


class TestWithAnIntermediate:
    @pytest.fixture
    def authority(self, keyway):
        return Chain(keyway.folder)

    def test_one_issuers_list_is_enough(self, keyway, authority, fetch):
        root, intermediate, served = authority.root, authority.intermediate, served_under(authority)
        for trusted in root, intermediate:
            file = trusted.save(keyway.folder).read_bytes()
            fetch(file + revocation_list(root)).ok()
            fetch(file + revocation_list(intermediate)).ok()
            fetch(file + revocation_list(root, intermediate.der)).fails(1, "Intermediate", "revoked")
            fetch(file + revocation_list(intermediate, served)).fails(1, "Server", "revoked")
