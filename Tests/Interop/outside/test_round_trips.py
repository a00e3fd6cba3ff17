"""What a long credential list costs, counted on the wire for Keyway and for python-fido2."""

from types import SimpleNamespace

import cbor2
import pytest

from support.clients import (
    PIN,
    Fido2Client,
    KeywayClient,
    cost,
    creation_options,
    foreign_ids,
    new_key,
    request_options,
)
from support.faulty_key import CBOR, GET_ASSERTION, FaultyKey, honest
from support.served import fido2_device


def round_trips(keyway, key, action, pin=None):
    """The CTAP2 requests of Keyway, and of python-fido2, for the same `action(client)`."""
    with FaultyKey(key, honest) as ours, FaultyKey(key, honest) as theirs:
        action(KeywayClient(keyway, ours, pin))
        action(Fido2Client(SimpleNamespace(fido2=lambda: fido2_device(theirs.server_address)), pin))
    return [[request for request in tap.requests if request.command == CBOR] for tap in (ours, theirs)]


@pytest.mark.parametrize("pin", [None, PIN], ids=["no-PIN", "PIN"])
def test_match_that_is_last_of_100(keyway, pin):
    key = new_key(keyway, "small", pin, maxCredentialCountInList=8)
    id = Fido2Client(key).create(creation_options())["id"]
    options = request_options(*foreign_ids(99), id, verification="required" if pin else "discouraged")

    def sign_in(client):
        assert client.get(options)["id"] == id

    ours, theirs = round_trips(keyway, key, sign_in, pin)

    lists = [cbor2.loads(request.payload[1:])[3] for request in ours if request.is_ctap(GET_ASSERTION)]
    assert [len(ids) for ids in lists] == [8] * 12 + [4, 1]
    assert len(ours) <= len(theirs)
    spent = cost(key, lambda: sign_in(KeywayClient(keyway, key, pin)))
    assert spent == {"touches": 1, "fingers": 0, "pinChecks": 1 if pin else 0}


@pytest.mark.parametrize("profile", ["standard", "small", "ctap2.0"])
@pytest.mark.parametrize("count", [1, 20])
def test_other_lists_and_keys(keyway, profile, count):
    key = new_key(keyway, profile)
    ids = [*foreign_ids(count - 1), Fido2Client(key).create(creation_options())["id"]]

    for action in (
        lambda client: client.get(request_options(*ids)),
        lambda client: client.create(creation_options(exclude=foreign_ids(count))),
    ):
        ours, theirs = round_trips(keyway, key, action)

        assert 0 < len(ours) <= len(theirs)
