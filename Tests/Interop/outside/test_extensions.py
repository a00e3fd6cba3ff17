"""prf and the small extensions, against python-fido2 on the same key."""

import cbor2
import pytest
from fido2.webauthn import AuthenticatorData

from support import b64url, unb64url
from support.clients import (
    PIN,
    Fido2Client,
    KeywayClient,
    cost,
    creation_options,
    events,
    foreign_ids,
    new_key,
    request_options,
)
from support.servers import RP_ID

ONE, TWO, THREE = (b64url(value) for value in (b"one", b"", b"three" * 100))
KEYS = {
    "protocol-2": {"pinUvAuthProtocols": [2]},
    "protocol-1": {"pinUvAuthProtocols": [1]},
    "ctap2.0": {"base": "ctap2.0"},
    "always-uv": {"base": "always-uv"},
    "fingerprint": {"base": "fingerprint"},
}


def results(response):
    return response["clientExtensionResults"]


def signed_outputs(registration):
    data = cbor2.loads(unb64url(registration["response"]["attestationObject"]))["authData"]
    return AuthenticatorData(data).extensions


class TestPRF:
    @pytest.fixture
    def clients(self, keyway, request):
        key = new_key(keyway, pin=PIN, **KEYS[getattr(request, "param", "protocol-2")])
        return KeywayClient(keyway, key, PIN), Fido2Client(key, PIN)

    @pytest.mark.parametrize("clients", KEYS, indirect=True)
    def test_results_equal_python_fido2s(self, clients):
        ours, theirs = clients
        for maker in clients:
            made = maker.create(creation_options(prf={}))
            assert results(made) == {"prf": {"enabled": True}}
            for inputs in ({"first": ONE}, {"first": ONE, "second": TWO}, {"first": THREE, "second": ONE}):
                options = request_options(made["id"], verification="required", prf={"eval": inputs})
                expected = results(theirs.get(options))

                assert expected["prf"]["results"].keys() == inputs.keys()
                assert results(ours.get(options)) == expected

    @pytest.mark.parametrize("clients", KEYS, indirect=True)
    def test_eval_by_credential(self, clients):
        ours, theirs = clients
        named, other = (theirs.create(creation_options(user, prf={}))["id"] for user in ("alice", "bob"))
        foreign = foreign_ids(10)
        for id, listed in ((named, [named]), (other, [])):
            table = {foreign[0]: {"first": THREE}} | {id: {"first": TWO, "second": THREE} for id in listed}
            inputs = {"eval": {"first": ONE}, "evalByCredential": table}
            options = request_options(*foreign, id, verification="required", prf=inputs)
            expected = results(theirs.get(options))

            assert ("second" in expected["prf"]["results"]) == (id == named)
            assert results(ours.get(options)) == expected

    def test_the_verified_secret_is_used_even_when_verification_is_discouraged(self, clients):
        ours, theirs = clients
        id = ours.create(creation_options(prf={}))["id"]
        inputs = {"eval": {"first": ONE}}

        expected = results(theirs.get(request_options(id, verification="required", prf=inputs)))

        assert results(ours.get(request_options(id, verification="discouraged", prf=inputs))) == expected

    def test_the_chosen_account_gets_its_own_secret(self, clients):
        ours, theirs = clients
        ids = {user: ours.create(creation_options(user, "required", prf={}))["id"] for user in ("alice", "bob")}
        inputs = {"eval": {"first": ONE}}
        for user, id in ids.items():
            expected = results(theirs.get(request_options(id, verification="required", prf=inputs)))

            chosen = ours("assert", "--secrets", "-", "--account", user, input=request_options(prf=inputs))
            assert results(chosen.json()) == expected

    def test_key_without_a_pin_gives_no_secret_and_says_why(self, keyway):
        ours = KeywayClient(keyway, new_key(keyway))
        id = ours.create(creation_options(prf={}))["id"]

        result = ours("assert", "--secrets", "-", input=request_options(id, prf={"eval": {"first": ONE}}))

        result.fails(3, "keyway pin set")

    def test_a_long_list_costs_one_finger(self, keyway):
        key = new_key(keyway, "fingerprint", pin=PIN)
        ours = KeywayClient(keyway, key)
        id = ours.create(creation_options(prf={}, credentialProtectionPolicy="userVerificationRequired"))["id"]
        options = request_options(*foreign_ids(20), id, prf={"eval": {"first": ONE}})

        assert cost(key, lambda: ours.get(options)) == {"touches": 0, "fingers": 1, "pinChecks": 0}


@pytest.mark.parametrize(
    "profile, resident, expected",
    [
        ("standard", "required", True),
        ("standard", "preferred", True),
        ("standard", "discouraged", False),
        ("u2f", "preferred", False),
    ],
)
def test_cred_props_says_whether_the_key_finds_the_credential_by_itself(keyway, profile, resident, expected):
    key = new_key(keyway, profile)
    ours = KeywayClient(keyway, key)

    made = ours.create(creation_options(resident=resident, credProps=True))

    assert results(made) == {"credProps": {"rk": expected}}
    if expected:
        assert Fido2Client(key).get(request_options())["id"] == made["id"]
    else:
        ours("assert", input=request_options()).fails(3 if profile == "u2f" else 4)


@pytest.mark.parametrize(
    "level, policy",
    [
        (1, "userVerificationOptional"),
        (2, "userVerificationOptionalWithCredentialIDList"),
        (3, "userVerificationRequired"),
    ],
)
def test_cred_protect(keyway, level, policy):
    key = new_key(keyway, pin=PIN)
    ours = KeywayClient(keyway, key, PIN)

    made = ours.create(creation_options(resident="required", credentialProtectionPolicy=policy))

    assert signed_outputs(made) == {"credProtect": level}
    assert KeywayClient(keyway, key)("assert", input=request_options()).returncode == (0 if level == 1 else 4)
    assert ours.get(request_options())["id"] == made["id"]
    assert KeywayClient(keyway, key)("assert", input=request_options(made["id"])).returncode == (0 if level <= 2 else 4)
    assert ours.get(request_options(made["id"]))["id"] == made["id"]
    listed = request_options(*foreign_ids(20), made["id"], verification="required")
    assert ours.get(listed)["id"] == Fido2Client(key, PIN).get(listed)["id"] == made["id"]
    excluding = creation_options(verification="required", exclude=[*foreign_ids(20), made["id"]])
    ours("register", input=excluding).fails(7, "already registered")


def test_cred_protect_is_dropped_on_an_old_key_unless_it_is_enforced(keyway):
    ours = KeywayClient(keyway, new_key(keyway, "ctap2.0"))
    policy = {"credentialProtectionPolicy": "userVerificationOptionalWithCredentialIDList"}

    assert signed_outputs(ours.create(creation_options(**policy))) is None
    ours("register", input=creation_options(**policy, enforceCredentialProtectionPolicy=True)).fails(3, "credProtect")


def test_cred_blob(keyway):
    key = new_key(keyway)
    ours, blob = KeywayClient(keyway, key), bytes(range(32))

    made = ours.create(creation_options(credBlob=b64url(blob)))

    assert results(made) == {"credBlob": True}
    options = request_options(made["id"], getCredBlob=True)
    assert results(ours.get(options)) == {"getCredBlob": b64url(blob)}
    theirs = Fido2Client(key).get(options)["response"]["authenticatorData"]
    assert AuthenticatorData(unb64url(theirs)).extensions == {"credBlob": blob}
    assert results(ours.create(creation_options(credBlob=b64url(blob + b"!")))) == {"credBlob": False}


def test_min_pin_length_goes_only_to_the_sites_that_the_key_lists(keyway):
    key = new_key(keyway, pin=PIN)
    ours, options = KeywayClient(keyway, key, PIN), creation_options(minPinLength=True)
    assert signed_outputs(ours.create(options)) is None

    ours("config", "min-pin-length", 6, "--rp", "example.org", "--rp", RP_ID, "--yes").ok()

    for client in (ours, Fido2Client(key, PIN)):
        assert signed_outputs(client.create(options)) == {"minPinLength": 6}


def test_key_that_lacks_the_extensions_is_used_without_them(keyway):
    ours = KeywayClient(keyway, new_key(keyway, "u2f"))

    made = ours.create(creation_options(prf={}, largeBlob={"support": "preferred"}, credBlob=ONE, minPinLength=True))
    options = request_options(made["id"], largeBlob={"write": ONE}, getCredBlob=True)
    result = ours("assert", "--json", input=options)

    assert results(made) == {"prf": {"enabled": False}, "largeBlob": {"supported": False}, "credBlob": False}
    assert results(result.json()) == {"largeBlob": {"written": False}}
    assert "notice" not in events(result)
