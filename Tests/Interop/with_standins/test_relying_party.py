"""The stand-in relying party on its own, without `keyway check`, whose judge it is."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from standins.relying_party import FAULTS, RelyingParty, Settings, Site, keys
from support import b64url, public_data


@pytest.mark.parametrize("algorithm", [-7, -8, -257])
def test_a_key_registers_and_signs_in_through_the_shell_driver(keyway, algorithm):
    settings = Settings(algorithms=(algorithm,), attestation="direct", user_verification="required")
    key = keyway.create_key(pin="1234")
    keyway.env.update(KEYWAY_DEVICE=f"virtual:{key}", KEYWAY_PIN="1234", KEYWAY_ORIGIN=settings.origin)
    with Site(RelyingParty(settings)) as site:

        def drive(verb, account, input=None):
            env = {"KEYWAY_VISITOR": keyway.folder, "KEYWAY_ACCOUNT": account}
            return keyway.start_program(*site.driver, verb, env=env, input=input).wait()

        credential = keyway("register", input=drive("begin-registration", "alice").ok().stdout).json()
        drive("finish-registration", "alice", credential).ok()
        for account in ("alice", ""):
            assertion = keyway("assert", input=drive("begin-sign-in", account).ok().stdout).json()
            assert drive("finish-sign-in", account, assertion).ok().stdout == "alice\n"
            again = drive("finish-sign-in", account, assertion)
            assert (again.returncode, again.stdout) == (1, "\n")


def test_it_takes_the_specifications_vectors_and_refuses_them_altered():
    file = json.loads(public_data("w3c-vectors/vectors.json").read_text())
    vectors = [{**file, **vector} for vector in file["vectors"] if vector["fmt"] in ("none", "packed", "fido-u2f")]
    assert len(vectors) > 10
    for vector in vectors:
        settings = Settings((vector["origin"],), vector["rpId"], (file["topOrigin"],), keys.ALGORITHMS)
        party, visitor = RelyingParty(settings), {}
        identifier = b64url(bytes.fromhex(vector["registration"]["credentialId"]))

        def answer(kind, values, *members, party=party, visitor=visitor, identifier=identifier):
            visitor["cookie"] = party.call(f"begin-{kind}", visitor.get("cookie"), "alice").cookie
            pending = party._sessions[visitor["cookie"]].pending
            pending[kind] = replace(pending[kind], challenge=bytes.fromhex(values["challenge"]))
            response = {name: b64url(bytes.fromhex(values[name])) for name in ("clientDataJSON", *members)}
            sent = {"id": identifier, "rawId": identifier, "type": "public-key", "response": response}
            return party.call(f"finish-{kind}", visitor["cookie"], sent)

        assert answer("registration", vector["registration"], "attestationObject").body == {}, vector["name"]
        good, members = vector["authentication"], ("authenticatorData", "signature")
        altered = {**good, "authenticatorData": good["authenticatorData"][:-2] + "ff"}
        assert answer("sign-in", altered, *members).body == {"error": "wrong signature"}, vector["name"]
        assert answer("sign-in", good, *members).signed_in == "alice", vector["name"]


def test_each_fault_is_planted_somewhere():
    files = [file for file in Path(keys.__file__).parent.glob("*.py") if file.name != "faults.py"]
    source = "".join(file.read_text() for file in files)
    assert [name for name in FAULTS if f'"{name}"' not in source] == ["rp-id-of-other-site"]  # It is a setting.
