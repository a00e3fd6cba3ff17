"""`--ca-file`: the files that hold roots for HTTPS, and the revocation lists in them."""

import ssl
from types import SimpleNamespace

import pytest

from standins.web import Response, WebServer
from standins.web.certificates import Authority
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


def test_a_revocation_list_in_it_counts(keyway, authority, fetch):
    issuer = SimpleNamespace(name=authority._name, key=authority._key)
    served = (keyway.folder / "server.pem").read_text().partition("-----BEGIN PRIVATE")[0]
    root = authority.file.read_bytes()

    fetch(root + revocation_list(issuer)).ok()
    fetch(root + revocation_list(issuer, ssl.PEM_cert_to_DER_cert(served))).fails(1, "revoked")
