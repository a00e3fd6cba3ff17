"""The pytest plug-in's fixtures, and what it adds to a failure's report."""

import sys

import pytest

from support.package import python_env

TESTS = """
import os, pathlib, pytest, keyway_webauthn
from support import wait_until
from support.package import children, has_ended
from support.servers import ORIGIN, PyWebAuthn

PIN, BLOB = os.environ["PIN"], os.environ["BLOB"]

def test_refused_by_the_server(make_security_key):
    key, server = make_security_key(pin=PIN), PyWebAuthn(verification="required", discoverable=True)
    extensions = {"prf": {}, "largeBlob": {"support": "required"}}
    server.register(key.create(server.creation_options() | {"extensions": extensions}, origin=ORIGIN))
    server.discoverable = False
    key.get(server.request_options() | {"extensions": {"largeBlob": {"write": BLOB}}}, origin=ORIGIN, secrets=True)
    extensions = {"prf": {"eval": {"first": "AQ"}}, "largeBlob": {"read": True}}
    response = key.get(server.request_options() | {"extensions": extensions}, origin=ORIGIN, secrets=True)
    pathlib.Path("prf").write_text(response["clientExtensionResults"]["prf"]["results"]["first"])
    pytest.fail("refused")

def test_wrong_pin():
    with keyway_webauthn.Key(pin="4321") as key:
        key.create(PyWebAuthn(verification="required").creation_options("carol"), origin=ORIGIN, pin=PIN)

@pytest.mark.parametrize("number", range(2))
def test_a_fresh_key(security_key, number):
    assert security_key.control("log") == []
    security_key.create(PyWebAuthn().creation_options("dave"), origin=ORIGIN)

def test_keyway_is_killed(security_key):
    (child,) = children(os.getpid())
    os.kill(child, 9)
    wait_until(lambda: has_ended(child), "keyway to end")
    security_key.get({}, origin=ORIGIN, pin=PIN)

def test_no_key():
    pytest.fail("unrelated")
"""
SECRETS = {"PIN": "my-secret-pin", "BLOB": "bXktc2VjcmV0LWJsb2I"}


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=["alone", "xdist"])
def test_a_failure_shows_the_keys_side_and_no_secret(keyway, options):
    (keyway.folder / "test_it.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "keyway_webauthn.pytest_plugin", "-rP", "-vv", *options]
    output = keyway.start_program(*command, env=python_env(**SECRETS)).wait().stdout

    assert "4 failed, 2 passed" in output, output
    assert output.count(" Keyway: security key 1 ") == 3 and "dave" not in output
    words = " ".join(output.split())
    for part in [
        "create at 'https://example.com' kind creation options",
        "response kind assertion",
        "user verified yes",
        "getAssertion OK rpId='example.com'",
        "failed with NotAllowedError: wrong PIN",
        "clientPIN PIN_INVALID",
    ]:
        assert part in words, output
    for secret in [*SECRETS.values(), "my-secret-blob", (keyway.folder / "prf").read_text()]:
        assert secret not in output
