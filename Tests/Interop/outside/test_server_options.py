"""Options are read as real servers write them."""

import json
from pathlib import Path

import pytest
from fido2.ctap2 import Ctap2

from support import b64url, unb64url
from support.served import fido2_device
from support.servers import ORIGIN, RP_ID, PyWebAuthn, register
from support.wiretap import GET_ASSERTION, MAKE_CREDENTIAL, Wiretap

FOLDER = Path(__file__).parents[1] / "server-options"
INDEX = json.loads((FOLDER / "index.json").read_text())
PIN = "4711"


def rows(kind):
    return [pytest.param(row, id=row["file"]) for row in INDEX if row["kind"] == kind]


def assert_client_data(response, kind, row):
    expected = {"type": kind, "challenge": b64url(bytes.fromhex(row["challengeHex"])), "origin": ORIGIN}
    assert json.loads(unb64url(response["response"]["clientDataJSON"])) == {**expected, "crossOrigin": False}


@pytest.fixture
def wire(keyway):
    """A key with a PIN, and a record of the bytes that reach it."""
    with Wiretap(keyway.serve(pin=PIN).socket) as tap:
        keyway.env.update(KEYWAY_DEVICE=tap.device, KEYWAY_PIN=PIN)
        yield tap


def ids_sent(wire):
    """The credential ids in every allow list and exclude list."""
    lists = [request.get(5, []) for request in wire.requests(MAKE_CREDENTIAL)]
    lists += [request.get(3, []) for request in wire.requests(GET_ASSERTION)]
    return {descriptor["id"].hex() for descriptors in lists for descriptor in descriptors}


@pytest.mark.parametrize("row", rows("create"))
def test_creation_options(keyway, wire, row):
    result = keyway("register", FOLDER / row["file"], "--origin", ORIGIN)

    if row.get("ambiguous") and result.returncode != 0:
        result.fails(2, "user.id")
        return
    assert_client_data(result.json(), "webauthn.create", row)
    request = wire.requests(MAKE_CREDENTIAL)[-1]
    assert request[2]["id"] == RP_ID
    assert request[3]["id"].hex() == row["userIdHex"]
    assert len(request[3].get("name", "").encode()) <= 64
    assert ids_sent(wire) == set(row["credentialIdsHex"])


@pytest.mark.parametrize("row", rows("get"))
def test_request_options(keyway, wire, row):
    """The key holds one discoverable credential, and none of those that the files list."""
    register(keyway, PyWebAuthn(discoverable=True))

    result = keyway("assert", FOLDER / row["file"], "--origin", ORIGIN)

    if row["credentialIdsHex"]:
        result.fails(4)
        with fido2_device(wire.key_socket) as device:
            longest = Ctap2(device).info.max_cred_id_length
        assert ids_sent(wire) == {text for text in row["credentialIdsHex"] if len(text) // 2 <= longest}
    else:
        assert_client_data(result.json(), "webauthn.get", row)
