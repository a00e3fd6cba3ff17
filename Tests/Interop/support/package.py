"""The Python and Node packages, as they are in the tree."""

import sys
import textwrap
from pathlib import Path

import pytest

import keyway_webauthn
from support import PROJECT
from support.cli import BINARY

PYTHON_PACKAGE = PROJECT / "Integrations/python"
NODE_PACKAGE = PROJECT / "Integrations/node"

# What each script starts with. `keyways()` gives the ids of its `keyway` processes.
PYTHON_PRELUDE = """
import os, signal, sys, threading, time
import pytest
import keyway_webauthn as keyway
from support import wait_until
from support.package import children, signed_in
from support.servers import ORIGIN, PyWebAuthn
keyways = lambda: children(os.getpid())
"""


@pytest.fixture
def make_key(monkeypatch):
    """Makes a `Key` in this process, on the binary under test."""
    monkeypatch.setenv("KEYWAY_BINARY", str(BINARY))
    keys = []

    def make(device=None, **arguments):
        assert device is None or device.startswith(("virtual:", "socket:")), "a test must not reach a real key"
        keys.append(keyway_webauthn.Key.attached(device, **arguments) if device else keyway_webauthn.Key(**arguments))
        return keys[-1]

    yield make
    for key in keys:
        key.close()


def python_env(**more):
    return {"KEYWAY_BINARY": BINARY, "PYTHONPATH": f"{PYTHON_PACKAGE}:{PROJECT / 'Tests/Interop'}", **more}


def start_python(keyway, script, first="", **env):
    """Starts a script that uses the package. In development mode, a leaked file or process shows on standard error."""
    source = first + PYTHON_PRELUDE + textwrap.dedent(script)
    return keyway.start_program(sys.executable, "-X", "dev", "-c", source, env=python_env(**env))


def signed_in(key, server, **params):
    """Registers unless the server knows the key, and has the server accept a sign-in."""
    if not server.credential:
        server.register(key.create(server.creation_options(), origin=server.origin, **params))
    return server.authenticate(key.get(server.request_options(), origin=server.origin, **params))


def children(pid):
    return [int(child) for task in Path(f"/proc/{pid}/task").iterdir() for child in _words(task / "children")]


def has_ended(pid):
    return _words(Path(f"/proc/{pid}/stat"))[2:3] in ([], ["Z"])


def _words(file):
    try:
        return file.read_text().split()
    except (FileNotFoundError, ProcessLookupError):
        return []
