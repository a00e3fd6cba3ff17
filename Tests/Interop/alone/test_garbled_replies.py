"""Each reply of each kind of command, damaged in turn. Keyway may fail or get by, but may not crash or hang.

An honest exchange is recorded once and then played back, so that no damage can spend the key's PIN tries.
"""

import json
import os
import random

import cbor2
import pytest

from support import b64url
from support.clients import PIN, Fido2Client, KeywayClient, creation_options, foreign_ids, new_key, request_options
from support.faulty_key import CBOR, ERROR, INIT, FaultyKey

RUNS_PER_REPLY = int(os.environ.get("KEYWAY_GARBLE_RUNS", 4))
ODD_VALUES = [
    *(0, 1, -1, 255, 65536, 2**31, 2**63 - 1, 2**64 - 1, -(2**63), 1.5, None, True, False),
    *(b"", b"\0", bytes(31), bytes(3000), "", "\x1b[2J\0", "é" * 1000, [], [[]], [0] * 500, {}, {1: {}}),
]


def damage_bytes(data, source):
    cut = source.randrange(len(data) + 1)
    return source.choice(
        [
            data[:cut],
            data[:cut] + source.randbytes(1) + data[cut + 1 :],
            data[:cut] + source.randbytes(source.randrange(1, 100)),
            data + data,
        ]
    )


def damage_value(value, source):
    """Changes, or removes, one part somewhere in a decoded reply."""
    if isinstance(value, bytes) and source.random() < 0.7:
        return damage_bytes(value, source)
    if not isinstance(value, dict | list) or not value or source.random() < 0.1:
        return source.choice(ODD_VALUES)
    place = source.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if source.random() < 0.2:
        del value[place]
    else:
        value[place] = damage_value(value[place], source)
    return value


def damage(reply, source):
    if reply.command == CBOR and len(reply.payload) > 1 and source.random() < 0.7:
        return b"\0" + cbor2.dumps(damage_value(cbor2.loads(reply.payload[1:]), source))
    return source.choice([damage_bytes(reply.payload, source), source.randbytes(1)])[:7609]


class Playback:
    """Answers the nth request after INIT with the nth payload."""

    def __init__(self, payloads):
        self.payloads = iter(payloads)

    def __call__(self, request, ask_key):
        if request.command == INIT:
            return ask_key().reports()
        payload = next(self.payloads, None)
        return (request.reply(b"\x7f", ERROR) if payload is None else request.reply(payload)).reports()


def registration(id):
    extensions = {"prf": {}, "credProps": True, "credBlob": "AQ", "largeBlob": {"support": "preferred"}}
    options = creation_options("carol", "preferred", "preferred", foreign_ids(2), **extensions)
    return ["register"], {**options, "attestation": "direct"}


def listed_assertion(id, secrets=("--secrets", "-")):
    extensions = {"prf": {"eval": {"first": "AQ"}}, "largeBlob": {"read": True}, "getCredBlob": True}
    return ["assert", *secrets], request_options(*foreign_ids(1), id, **extensions)


COMMANDS = {
    "register": ("standard", registration),
    "assert": ("standard", listed_assertion),
    "accounts": ("standard", lambda id: (["assert", "--account", "bob"], request_options(verification="required"))),
    "write-blob": ("standard", lambda id: (["assert"], request_options(id, largeBlob={"write": "AQ"}))),
    "credentials": ("standard", lambda id: (["credentials", "list"], None)),
    "enrol": ("standard", lambda id: (["fingerprints", "add"], None)),
    "fingerprints": ("fingerprint", lambda id: (["fingerprints", "list"], None)),
    "u2f-register": ("u2f", registration),
    "u2f-assert": ("u2f", lambda id: listed_assertion(id, secrets=())),
}


def prepared_key(keyway, profile):
    """A key that has something to say to every command, and the id of one of its credentials."""
    if profile == "u2f":
        key = new_key(keyway, profile)
        return key, Fido2Client(key).create(creation_options())["id"]
    key = new_key(keyway, profile, PIN)
    client = Fido2Client(key, PIN)
    for user in ("alice", "bob"):
        id = client.create(creation_options(user, "required", "required", prf={}, largeBlob={"support": "required"}))[
            "id"
        ]
    client.get(request_options(id, largeBlob={"write": b64url(b"hello")}))
    return key, id


@pytest.mark.parametrize("name", COMMANDS)
def test_damaged_reply(keyway, name):
    profile, describe = COMMANDS[name]
    served, id = prepared_key(keyway, profile)
    arguments, options = describe(id)
    recorded = []

    def recording(request, ask_key):
        reply = ask_key()
        if request.command != INIT:
            recorded.append(reply)
        return reply.reports()

    with FaultyKey(served, recording) as key:

        def run():
            return KeywayClient(keyway, key, PIN)(*arguments, "--json", input=options)

        run().ok()
        payloads = [reply.payload for reply in recorded]
        key.answer = Playback(payloads)
        run().ok()

        statuses = set()
        for index, reply in enumerate(recorded):
            for seed in range(RUNS_PER_REPLY):
                damaged = damage(reply, random.Random(f"{name} {index} {seed}"))
                key.answer = Playback([*payloads[:index], damaged, *payloads[index + 1 :]])
                result = run()
                statuses.add(result.returncode)
                assert is_orderly(result), f"reply {index} was {damaged.hex()}\n{result}"

    assert statuses - {0}, "no damage was noticed, so none can have arrived"


def is_orderly(result):
    """A JSON result, or else one error and no output."""
    if not 0 <= result.returncode <= 7:
        return False
    errors = [line for line in map(json.loads, result.stderr.split("\n")[:-1]) if line["event"] == "error"]
    if result.returncode == 0:
        return not errors and json.loads(result.stdout) is not None
    return len(errors) == 1 and result.stdout == ""
