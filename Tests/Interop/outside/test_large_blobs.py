"""A large blob that Keyway writes is read by python-fido2, and the other way round."""

import hashlib
import os

import cbor2
import pytest
from fido2.ctap2 import Ctap2, LargeBlobs

from support import b64url, unb64url
from support.clients import PIN, KeywayClient, cost, creation_options, events, new_key, request_options
from support.ctap import CLIENT_DATA_HASH, descriptors
from support.faulty_key import FaultyKey, at
from support.managers import PERMISSION, blob_array, manager
from support.servers import RP_ID

FRAGMENT = 1024 - 64
CHECKSUM = 16

BLOBS = {"empty": b"", "tiny": b"hello", "zeros": bytes(20_000), "three-fragments": os.urandom(2500)}


class Credential:
    """One credential's blob, as each client reaches it."""

    def __init__(self, keyway, key, pin, user="alice"):
        self.key, self.pin = key, pin
        self.ours = KeywayClient(keyway, key, pin)
        made = self.ours.create(creation_options(user, "required", largeBlob={"support": "required"}))
        assert made["clientExtensionResults"] == {"largeBlob": {"supported": True}}
        self.id = made["id"]
        with key.fido2() as device:
            allowed = descriptors(unb64url(self.id))
            assertion = Ctap2(device).get_assertion(RP_ID, CLIENT_DATA_HASH, allowed, {"largeBlobKey": True})
        self.blob_key = assertion.large_blob_key

    def write(self, blob):
        return self._extension(write=b64url(blob))["written"]

    def read(self):
        blob = self._extension(read=True).get("blob")
        return None if blob is None else unb64url(blob)

    def their_blobs(self):
        return manager(self.key, LargeBlobs, PERMISSION.LARGE_BLOB_WRITE, self.pin)

    def they_write(self, blob):
        with self.their_blobs() as blobs:
            blobs.put_blob(self.blob_key, blob)

    def they_read(self):
        with self.their_blobs() as blobs:
            return blobs.get_blob(self.blob_key)

    def _extension(self, **inputs):
        return self.ours.get(request_options(self.id, largeBlob=inputs))["clientExtensionResults"]["largeBlob"]


@pytest.fixture(params=[(None, 2), (PIN, 2), (PIN, 1)], ids=["no-PIN", "protocol-2", "protocol-1"])
def credential(keyway, request):
    pin, protocol = request.param
    return Credential(keyway, new_key(keyway, pin=pin, maxMsgSize=1024, pinUvAuthProtocols=[protocol]), pin)


def array_size(key):
    return len(cbor2.dumps(blob_array(key))) + CHECKSUM


def test_each_reads_what_the_other_wrote(credential):
    assert credential.read() is None
    for name, blob in BLOBS.items():
        credential.they_write(blob)
        assert credential.read() == blob, name
    for name, blob in BLOBS.items():
        assert credential.write(blob), name
        assert credential.they_read() == blob, name
    assert len(blob_array(credential.key)) == 1


@pytest.mark.parametrize("fragments", [1, 2])
def test_array_that_ends_exactly_at_a_fragment(credential, fragments):
    # Random bytes do not deflate, so an entry grows byte for byte with its blob.
    credential.they_write(os.urandom(500))
    length = 500 + fragments * FRAGMENT - array_size(credential.key)
    theirs, ours = os.urandom(length), os.urandom(length)

    credential.they_write(theirs)
    assert array_size(credential.key) == fragments * FRAGMENT
    assert credential.read() == theirs

    assert credential.write(ours)
    assert array_size(credential.key) == fragments * FRAGMENT
    assert credential.they_read() == ours


def test_other_entries_survive_a_write_and_a_refusal(keyway, credential):
    neighbour = Credential(keyway, credential.key, credential.pin, "bob")
    neighbour.they_write(b"bob's")
    unknown = {1: b"from a later standard", 4: [True, -1]}
    with credential.their_blobs() as blobs:
        blobs.write_blob_array([*blobs.read_blob_array(), unknown])

    assert credential.write(b"alice's")
    assert not credential.write(os.urandom(4096))

    assert (credential.they_read(), neighbour.they_read(), neighbour.read()) == (b"alice's", b"bob's", b"bob's")
    assert unknown in blob_array(credential.key)


def test_other_entries_are_copied_byte_for_byte(credential):
    # Keys out of order with a long-form integer and length; text that is not UTF-8; no map at all.
    entries = bytes.fromhex("a3 031a00000005 0159000161 024162" + "a1 0462c328" + "f97e00")
    stored = b"\x83" + entries + hashlib.sha256(b"\x83" + entries).digest()[:CHECKSUM]
    with credential.their_blobs() as blobs:
        signed = b"\xff" * 32 + b"\x0c\x00" + bytes(4) + hashlib.sha256(stored).digest()
        token = credential.pin and blobs.pin_uv
        proof = {"pin_uv_param": token.protocol.authenticate(token.token, signed)} if token else {}
        version = token.protocol.VERSION if token else None
        blobs.ctap.large_blobs(0, set=stored, length=len(stored), pin_uv_protocol=version, **proof)

    assert credential.write(b"alice's")

    with credential.key.fido2() as device:
        assert Ctap2(device).large_blobs(0, get=FRAGMENT)[1].startswith(b"\x84" + entries)
    assert credential.read() == b"alice's"


def test_a_disturbed_reading_erases_nothing(keyway, served_key):
    alice, bob = Credential(keyway, served_key, None), Credential(keyway, served_key, None, "bob")
    bob.they_write(b"bob's")
    garbled = [b"\0" + cbor2.dumps({1: b"\xff" * 40})]

    def garble_once(request, ask_key):
        return (request.reply(garbled.pop()) if garbled else ask_key()).reports()

    with FaultyKey(served_key, at(0x0C, garble_once)) as key:
        options = request_options(alice.id, largeBlob={"write": b64url(b"alice's")})
        result = KeywayClient(keyway, key).get(options)

    assert (result["clientExtensionResults"]["largeBlob"], bob.they_read()) == ({"written": False}, b"bob's")


@pytest.mark.parametrize("size", [None, 4096, 7609])
def test_keys_of_other_message_sizes(keyway, size):
    credential = Credential(keyway, new_key(keyway, pin=PIN, maxMsgSize=size), PIN)
    blob = os.urandom(3900)

    assert credential.write(blob)

    assert credential.they_read() == credential.read() == blob


def test_deleting_a_credential_removes_its_blob_alone(keyway):
    key = new_key(keyway, pin=PIN)
    alice, bob = Credential(keyway, key, PIN), Credential(keyway, key, PIN, "bob")
    alice.they_write(b"alice's")
    bob.they_write(b"bob's")

    alice.ours("credentials", "delete", "--yes", "--", alice.id).ok()

    assert (alice.they_read(), bob.they_read()) == (None, b"bob's")


def test_every_finger_that_a_write_takes_is_asked_for(keyway):
    key = new_key(keyway, "fingerprint", pin=PIN)
    credential, runs = Credential(keyway, key, PIN), []
    options = request_options(credential.id, largeBlob={"write": b64url(b"hello")})

    spent = cost(key, lambda: runs.append(credential.ours("assert", "--json", input=options).ok()))

    assert credential.they_read() == b"hello"
    assert events(runs[0]).count("fingerprint") == spent["fingers"] == 1
