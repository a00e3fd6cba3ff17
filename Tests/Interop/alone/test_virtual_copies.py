"""A credential that is exported and imported behaves as it did, and takes no other's place unasked."""

import resource

import pytest
from fido2.ctap2 import ClientPin, LargeBlobs

from support import b64url
from support.clients import request_options
from support.credentials import id_of, prf, serving, webdriver_credential
from support.ctap import CLIENT_DATA_HASH, get, make, status_of
from support.servers import RP_ID

FORMATS = ["webdriver", "devtools", "playwright"]
PIN = "4711"


def export(keyway, file, form="webdriver"):
    return keyway("virtual", "export", file, "--format", form).json()


@pytest.mark.parametrize("form", FORMATS)
def test_copy_behaves_as_the_original(keyway, form):
    original, copy = keyway.create_key("ctap2.2"), keyway.create_key("ctap2.2", PIN)
    extensions = {"credProtect": 2, "credBlob": b"small", "largeBlobKey": True, "thirdPartyPayment": True}
    with serving(keyway, original) as ctap:
        made = make(ctap, options={"rk": True}, extensions=extensions)
        LargeBlobs(ctap).put_blob(made.large_blob_key, b"large")
        ClientPin(ctap).set_pin(PIN)

    keyway("virtual", "import", copy, input=export(keyway, original, form)).ok()

    def behaviour(file):
        with serving(keyway, file) as ctap:
            signed = get(ctap, made, extensions={"credBlob": True, "largeBlobKey": True, "thirdPartyPayment": True})
            secrets = [prf(ctap, id_of(made), verification, PIN) for verification in ("discouraged", "required")]
            assert all(secrets) and secrets[0] != secrets[1]
            assert LargeBlobs(ctap).get_blob(signed.large_blob_key) == b"large"
            assert status_of(ctap.get_assertion, RP_ID, CLIENT_DATA_HASH) == "NO_CREDENTIALS"
        return bytes(signed.auth_data), signed.large_blob_key, secrets, keyway("virtual", "list", file).ok().stdout

    assert behaviour(copy) == behaviour(original)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("counting", "count"), [({"countsSignatures": False, "backupEligible": True, "backedUp": True}, 0), ({}, 2)]
)
def test_counter_and_backup_flags_are_the_credentials_own(keyway, form, counting, count):
    opposite = {} if counting else {"countsSignatures": False, "backupEligible": True}
    for name, profile in (("original", counting), ("copy", opposite)):
        keyway("virtual", "create", f"{name}.db", "--profile", "-", input=profile).ok()
    with serving(keyway, "original.db") as ctap:
        made = make(ctap)

    keyway("virtual", "import", "copy.db", input=export(keyway, "original.db", form)).ok()

    with serving(keyway, "copy.db") as ctap:
        signed = get(ctap, made).auth_data
    assert (signed.counter, signed.flags & 0x18) == (count, made.auth_data.flags & 0x18)


@pytest.mark.parametrize(
    ("extensions", "options", "words"),
    [
        ({}, ["--profile", "u2f"], "hmac-secret"),
        ({"credProtect": 3}, ["--profile", "ctap2.0"], "credProtect"),
        ({"credBlob": b"small"}, ["--profile", "ctap2.1-pre"], "credBlob"),
    ],
)
def test_key_that_would_behave_otherwise_is_refused(keyway, extensions, options, words):
    original = keyway.create_key()
    with serving(keyway, original) as ctap:
        make(ctap, extensions=extensions)
    saved = export(keyway, original)

    keyway("virtual", "run", *options, "--import", "-", "true", input=saved).fails(3, words)
    keyway("virtual", "import", "copy.db", *options, input=saved).fails(3, words)

    assert not (keyway.folder / "copy.db").exists()


def test_copy_of_a_key_with_a_pin_gives_its_secret_once_it_has_a_pin_and_none_before(keyway):
    original = keyway.create_key()
    with serving(keyway, original) as ctap:
        made = make(ctap)
        ClientPin(ctap).set_pin(PIN)
        secret = prf(ctap, id_of(made), "preferred", PIN)
    saved = export(keyway, original)

    keyway("virtual", "import", "copy.db", input=saved).ok()

    options = request_options(id_of(made), prf={"eval": {"first": "AQ"}})
    device = ["--device", "virtual:copy.db"]
    keyway("assert", "--origin", f"https://{RP_ID}", "--secrets", "-", *device, input=options).fails(3, "no prf secret")
    keyway("pin", "set", *device, env={"KEYWAY_NEW_PIN": PIN}).ok()
    del saved[0]["keyway"]["hmacSecret"]
    keyway("virtual", "import", "plain.db", input=saved).ok()
    with serving(keyway, "copy.db") as copy, serving(keyway, "plain.db") as plain:
        assert secret and prf(copy, id_of(made), "preferred", PIN) == secret
        assert prf(plain, id_of(made)) is None


HELD = webdriver_credential(userName="alice", largeBlob=b64url(b"blob"))
RIVALS = {
    "account": webdriver_credential(userHandle=HELD["userHandle"]),
    "id": webdriver_credential(credentialId=HELD["credentialId"]),
    "site": {**HELD, "rpId": "example.org"},
    "blob": {**HELD, "largeBlob": b64url(b"older")},
    "not discoverable": {**HELD, "isResidentCredential": False},
}


@pytest.mark.parametrize("rival", RIVALS)
@pytest.mark.parametrize(
    "command", [["import", "key.db"], ["run", "--file", "key.db", "--import", "-", "true"]], ids=["import", "run"]
)
def test_replacing_takes_the_option(keyway, command, rival):
    for _ in range(2):
        keyway("virtual", *command, input=HELD).ok()
    before = export(keyway, "key.db")

    keyway("virtual", *command, input=[webdriver_credential(), RIVALS[rival]]).fails(7, "alice", RP_ID, "--replace")
    assert export(keyway, "key.db") == before

    keyway("virtual", command[0], "--replace", *command[1:], input=RIVALS[rival]).ok()
    [after] = export(keyway, "key.db")
    assert all(after[name] == RIVALS[rival][name] for name in ("credentialId", "privateKey", "rpId"))
    assert [after] != before


def test_one_of_a_list_does_not_replace_another_unasked(keyway):
    keyway("virtual", "import", "key.db", input=[HELD, RIVALS["account"]]).fails(7, "alice")

    assert not (keyway.folder / "key.db").exists()


@pytest.mark.parametrize(("answer", "status", "kept"), [("y", 0, RIVALS["account"]), ("", 6, HELD)], ids=["yes", "no"])
def test_replacing_is_asked_on_the_terminal(keyway, answer, status, kept):
    keyway("virtual", "import", "key.db", input=HELD).ok()

    asking = keyway.on_terminal("virtual", "import", "key.db", input=RIVALS["account"])

    assert asking.expect("alice").expect("[y/N]").send(answer + "\n").wait().returncode == status
    assert [entry["credentialId"] for entry in export(keyway, "key.db")] == [kept["credentialId"]]


@pytest.mark.parametrize(
    ("piece", "last"), [("0,", "0"), ('{"":[0]},', "0"), ("\n", "x")], ids=["numbers", "objects", "lines"]
)
def test_large_junk_is_refused_within_2_gib(keyway, piece, last):
    junk = f"[{piece * ((63 << 20) // len(piece))}{last}]"

    def capped():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    keyway("virtual", "import", "key.db", input=junk, preexec_fn=capped, timeout=300).fails(2, "list of credentials")
