"""`credentials`, `fingerprints` and `config`. What each did is read back by python-fido2."""

import pytest
from fido2.ctap2 import Ctap2, FPBioEnrollment

from support import b64url
from support.clients import PIN, Fido2Client, KeywayClient, cost, creation_options, events, new_key, request_options
from support.ctap import make
from support.managers import PERMISSION, info, manager, stored_credentials, try_pin
from support.servers import RP_ID

# Keys from before CTAP 2.1 was final have other command bytes, and later ones may lack those.
COMMAND_SETS = {
    "final": {"options": {"credentialMgmtPreview": None, "userVerificationMgmtPreview": None}},
    "preview": {
        "versions": ["FIDO_2_0", "FIDO_2_1_PRE"],
        "options": {"credMgmt": None, "bioEnroll": None, "pinUvAuthToken": None},
        "pinUvAuthProtocols": [1],
    },
}


def store(key, user):
    return Fido2Client(key, PIN).create(creation_options(user, "required", "required"))["id"]


def fingers(key):
    with manager(key, FPBioEnrollment, PERMISSION.BIO_ENROLL) as reader:
        return {id.hex(): name for id, name in reader.enumerate_enrollments().items()}


@pytest.fixture
def key(keyway, request):
    return new_key(keyway, pin=PIN, **COMMAND_SETS[getattr(request, "param", "final")])


@pytest.fixture
def run(keyway, key):
    return KeywayClient(keyway, key, PIN)


class TestCredentials:
    def test_rename_keeps_what_is_not_named(self, key, run):
        alice, bob = store(key, "alice"), store(key, "bob")

        run("credentials", "rename", "--", alice[:8], "zoë@example.com").ok()
        run("credentials", "rename", "--display-name", "é" * 40, "--", bob).ok()

        assert stored_credentials(key) == {
            alice: (RP_ID, {"id": b"alice", "name": "zoë@example.com", "displayName": "Alice"}),
            bob: (RP_ID, {"id": b"bob", "name": "bob", "displayName": "é" * 32}),
        }

    @pytest.mark.parametrize("answer, status", [("y", 0), ("n", 6), ("", 6)])
    def test_delete_names_the_account_and_asks(self, keyway, key, answer, status):
        id = store(key, "alice")
        terminal = KeywayClient(keyway, key).on_terminal("credentials", "delete", "--", id).send_secret(PIN)

        result = terminal.expect(f"alice at {RP_ID}").expect("[y/N]").send(answer + "\n").wait()

        assert result.returncode == status, result
        assert terminal.screen.count("PIN") == 1
        assert (id in stored_credentials(key)) == (status != 0)

    def test_mistakes_delete_nothing(self, key, run):
        id = store(key, "alice")

        run("credentials", "delete", "--", id).fails(2, "alice", RP_ID, "--yes")
        run("credentials", "delete", "--yes", "--", id[:3]).fails(4, "credentials list")
        run("credentials", "delete", "--yes", "--", id, env={"KEYWAY_PIN": None}).fails(5, "--pin-file")
        run("credentials", "delete", "--yes", "--", id, env={"KEYWAY_PIN": "not-the-pin"}).fails(5, "7 tries")

        assert id in stored_credentials(key)

    def test_names_cannot_drive_the_terminal(self, key, run):
        store(key, "a\x1b]0;title\x07\nb")

        listing = run("credentials", "list").ok().stdout

        assert listing.removesuffix("\n").isprintable()

    def test_credentials_of_every_algorithm_are_listed(self, keyway):
        key, algorithms = new_key(keyway), [-7, -8, -35, -36, -257]
        with key.fido2() as device:
            for algorithm in algorithms:
                make(Ctap2(device), str(algorithm).encode(), algorithm, options={"rk": True})
        run = KeywayClient(keyway, key, PIN)
        run("pin", "set", env={"KEYWAY_NEW_PIN": PIN}).ok()

        assert {entry["algorithm"] for entry in run("credentials", "list", "--json").json()} == set(algorithms)


@pytest.mark.parametrize("key", COMMAND_SETS, indirect=True)
def test_credentials_are_listed_and_deleted(key, run):
    assert run("credentials", "list", "--json").json() == []
    alice, bob = store(key, "alice"), store(key, "bob")
    Fido2Client(key, PIN).create(creation_options("not discoverable", verification="required"))
    elsewhere = run("register", "--rp", "example.org", "--user", "carol", "--discoverable", env={"KEYWAY_ORIGIN": None})

    listed = run("credentials", "list", "--json").json()

    assert {entry["id"]: (entry["rpId"], entry["userId"], entry["name"]) for entry in listed} == {
        id: (site, b64url(user["id"]), user["name"]) for id, (site, user) in stored_credentials(key).items()
    }
    assert [line.split()[2] for line in run("credentials", "list", "--rp", "example.org").stdout.splitlines()] == [
        "carol"
    ]
    run("credentials", "delete", "--yes", "--", alice).ok()
    assert stored_credentials(key).keys() == {bob, elsewhere.json()["id"]}


@pytest.mark.parametrize("key", COMMAND_SETS, indirect=True)
def test_fingerprints_are_added_named_and_deleted(key, run):
    assert run("fingerprints", "list", "--json").json() == []

    added = run("fingerprints", "add", "right thumb", "--json")
    thumb, index = added.json()["id"], run("fingerprints", "add", "--json").json()["id"]
    run("fingerprints", "rename", index, "índice").ok()

    assert events(added) == ["enrollment"] * 3
    assert fingers(key) == {thumb: "right thumb", index: "índice"}
    assert {finger["id"]: finger["name"] for finger in run("fingerprints", "list", "--json").json()} == fingers(key)
    verified = creation_options(verification="required")
    assert cost(key, lambda: run.create(verified)) == {"touches": 0, "fingers": 1, "pinChecks": 0}

    run("fingerprints", "delete", thumb).fails(2, "right thumb", "--yes")
    run("fingerprints", "delete", "ffff", "--yes").fails(4)
    run("fingerprints", "delete", thumb, "--yes").ok()
    assert fingers(key) == {index: "índice"}
    assert "last" in run("fingerprints", "delete", index, "--yes").ok().stderr
    assert info(key).options["uv"] is False


def test_full_fingerprint_reader(keyway):
    run = KeywayClient(keyway, new_key(keyway, "fingerprint", PIN, fingerprintSlots=1), PIN)

    run("fingerprints", "add").fails(3, "no room", "fingerprints delete")


def test_always_uv(key, run):
    id = store(key, "alice")
    for state in ("on", "on", "off", "off"):
        run("config", "always-uv", state).ok()

        assert info(key).options["alwaysUv"] == (state == "on")
        assert cost(key, lambda: run.get(request_options(id)))["pinChecks"] == (state == "on")


def test_minimum_pin_length_only_rises(key, run):
    run("config", "min-pin-length", 8).fails(2, "only a reset", "--yes")
    assert info(key).min_pin_length == 4

    run("config", "min-pin-length", 8, "--yes").ok()

    assert (info(key).min_pin_length, try_pin(key, PIN)) == (8, "SUCCESS")
    run("config", "min-pin-length", 6, "--yes").fails(2, "from 8 to 63")
    run("pin", "change", env={"KEYWAY_NEW_PIN": "1234567"}).fails(2, "at least 8")


@pytest.mark.parametrize(
    "change", [["force-pin-change"], ["min-pin-length", len(PIN) + 1, "--yes"]], ids=lambda c: c[0]
)
def test_forced_pin_change(key, run, change):
    run("config", *change).ok()

    assert info(key).force_pin_change
    run("register", input=creation_options(verification="required")).fails(5, "PIN change", "keyway pin change")
    run("pin", "change", env={"KEYWAY_NEW_PIN": PIN + "-longer"}).ok()
    assert try_pin(key, PIN + "-longer") == "SUCCESS"


@pytest.mark.parametrize(
    "profile, command, status, words",
    [
        ("standard", "credentials list", 5, "keyway pin set"),
        ("standard", "fingerprints add", 5, "keyway pin set"),
        ("standard", "config force-pin-change", 5, "keyway pin set"),
        ("small", "fingerprints list", 3, "fingerprint reader"),
        ("ctap2.0", "credentials list", 3, "credential management"),
        ("ctap2.0", "config always-uv on", 3, "always-UV"),
        ("ctap2.0", "config min-pin-length 8 --yes", 3, "minimum PIN length"),
        ("u2f", "pin set", 3, "PIN"),
        ("u2f", "reset --yes", 3, "U2F"),
    ],
)
def test_key_that_cannot_says_what_it_lacks(keyway, profile, command, status, words):
    keyway(*command.split(), "--device", f"virtual:{keyway.create_key(profile)}").fails(status, words)
