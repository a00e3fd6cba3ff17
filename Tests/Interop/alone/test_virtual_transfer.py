"""Listing, exporting and importing a virtual key's credentials never costs the user anything."""

import contextlib
import json
import os
import resource
import signal
import sqlite3

import pytest
from fido2.ctap1 import Ctap1
from fido2.ctap2 import ClientPin, Ctap2

from support import b64url, wait_until
from support.credentials import id_of, prf, serving, webdriver_credential, without_extras
from support.ctap import CLIENT_DATA_HASH, ask, get, make, status_of
from support.servers import RP_ID

FORMATS = ["webdriver", "devtools", "playwright"]


def export(keyway, file, form):
    return keyway("virtual", "export", file, *(["--format", form] if form != "webdriver" else [])).json()


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("discoverable", [True, False])
def test_importing_an_export_loses_nothing(keyway, form, discoverable):
    file = keyway.create_key()
    with serving(keyway, file) as ctap:
        extensions = {"hmac-secret": True, "credProtect": 2, "credBlob": b"blob"}
        made = make(ctap, options={"rk": discoverable}, extensions=extensions)
        saved = export(keyway, file, form)
        secret, count = prf(ctap, id_of(made)), get(ctap, made).auth_data.counter
        assert secret
        before = keyway("virtual", "export", file).json()

        keyway("virtual", "import", file, input=saved).ok()

        assert prf(ctap, id_of(made)) == secret
        signed = get(ctap, made, extensions={"credBlob": True}).auth_data
        assert signed.extensions == {"credBlob": b"blob"} and signed.counter > count
        # credProtect level 2 hides it from a request with no allow list.
        assert status_of(ctap.get_assertion, RP_ID, CLIENT_DATA_HASH) == "NO_CREDENTIALS"
    assert keyway("virtual", "export", file).json() == [{**before[0], "signCount": signed.counter}]


def test_large_blob_and_backup_flags_outlast_a_form_that_lacks_them(keyway):
    file = keyway.create_key()
    credential = webdriver_credential(largeBlob=b64url(b"blob"), backupEligibility=True, backupState=True)
    keyway("virtual", "import", file, input=credential).ok()

    keyway("virtual", "import", file, input=export(keyway, file, "playwright")).ok()

    assert without_extras(export(keyway, file, "webdriver")) == [credential]


def test_another_private_key_under_the_same_id_inherits_nothing(keyway):
    file = keyway.create_key()
    with serving(keyway, file) as ctap:
        made = make(ctap, extensions={"hmac-secret": True})
        assert prf(ctap, id_of(made))
        credential_id = b64url(made.auth_data.credential_data.credential_id)

        keyway(
            "virtual", "import", file, "--replace", input=webdriver_credential(credentialId=credential_id, signCount=0)
        ).ok()

        assert export(keyway, file, "webdriver")[0]["signCount"] == 0
        assert prf(ctap, id_of(made)) is None


@pytest.mark.parametrize("form", FORMATS)
def test_credential_without_a_counter_never_starts_one(keyway, form):
    file = keyway.create_key()
    keyway("virtual", "import", file, input=webdriver_credential(signCount=-1)).ok()

    keyway("virtual", "import", file, input=export(keyway, file, form)).ok()

    with serving(keyway, file) as ctap:
        assert ctap.get_assertion(RP_ID, CLIENT_DATA_HASH).auth_data.counter == 0
    assert export(keyway, file, "devtools")[0]["signCount"] == -1


@pytest.mark.parametrize("command", ["export", "list", "import"])
@pytest.mark.parametrize(
    "script", ["PRAGMA user_version = 0", "PRAGMA journal_mode = WAL", "CREATE TABLE notes (text)"]
)
def test_another_programs_database_is_left_alone(keyway, command, script):
    file = keyway.folder / "other.db"
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript(script)
    before = file.read_bytes(), file.stat().st_mode

    keyway("virtual", command, file, input=webdriver_credential()).fails(2, "other.db", "not a Keyway virtual key")

    assert (file.read_bytes(), file.stat().st_mode) == before


@pytest.mark.parametrize(
    "command", [["import", "new.db", "-"], ["run", "--file", "new.db", "--import", "-", "true"]], ids=["import", "run"]
)
@pytest.mark.parametrize("is_there", [False, True], ids=["missing", "empty"])
def test_failed_import_leaves_no_key(keyway, command, is_there):
    file = keyway.folder / "new.db"
    if is_there:
        file.touch()
    too_big = webdriver_credential(largeBlob=b64url(os.urandom(5000)))

    for document, code in (("{", 2), (webdriver_credential(privateKey="AAAA"), 2), (too_big, 3)):
        keyway("virtual", *command, input=document).fails(code)

        assert [path.read_bytes() for path in keyway.folder.glob("new.db*")] == [b""] * is_there


@pytest.mark.parametrize("limit", [1000, 70_000])
def test_import_that_fills_the_disk_leaves_no_key(keyway, limit):
    (keyway.folder / "many.json").write_text(json.dumps([webdriver_credential() for _ in range(400)]))

    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    keyway("virtual", "import", "new.db", "many.json", preexec_fn=small_disk).fails(1, "new.db")

    assert not list(keyway.folder.glob("new.db*"))


def test_import_takes_64_mib(keyway):
    one = webdriver_credential()
    many = [{**one, "credentialId": b64url(os.urandom(200)), "userHandle": b64url(b"%d" % n)} for n in range(2600)]
    file = keyway.folder / "many.json"
    file.write_text(json.dumps(many))
    assert file.stat().st_size > 1 << 20

    assert keyway("virtual", "import", "key.db", file, "--json").json() == {"imported": 2600}
    assert len(keyway("virtual", "run", "--import", file, "keyway", "virtual", "export").json()) == 2600

    os.truncate(file, (64 << 20) + 1)
    keyway("virtual", "import", "key.db", file).fails(2, "64 MiB")


def test_list_and_export_reach_a_served_key_with_no_pin_and_no_trace(keyway):
    key = keyway.serve()
    with key.fido2() as device:
        ctap = Ctap2(device)
        ids = [make(ctap, options={"rk": rk}).auth_data.credential_data.credential_id for rk in (True, False)]
        ids.append(Ctap1(device).register(CLIENT_DATA_HASH, bytes(32)).key_handle)
        ClientPin(ctap).set_pin("4711")
    for action in (["log", "clear"], ["unplug"]):
        key.control(*action)
    served = {"env": {"KEYWAY_CONTROL": key.control_socket}}

    lines = [line.split() for line in keyway("virtual", "list", **served).ok().stdout.splitlines()]

    assert lines == [[b64url(ids[0]), RP_ID, "alice"], [b64url(ids[1]), RP_ID], [b64url(ids[2]), "-"]]
    listed = keyway("virtual", "list", key.file, "--json").json()
    assert [entry["discoverable"] for entry in listed] == [True, False, False] and "privateKey" not in listed[0]
    for form in FORMATS:
        assert keyway("virtual", "export", "--format", form, **served).json() == export(keyway, key.file, form)
    assert "left out 1" in keyway("virtual", "export", "--format", "playwright", **served).stderr
    assert ask(key, "log") == []


@pytest.mark.parametrize("command", ["list", "export"])
def test_no_key_is_named(keyway, command):
    keyway("virtual", command).fails(2, "FILE", "KEYWAY_CONTROL")
    keyway("virtual", command, "--control", "absent").fails(3, "absent")
    keyway("virtual", command, "typo.db").fails(2, "typo.db")
    assert not (keyway.folder / "typo.db").exists()


@pytest.mark.parametrize(
    "command",
    [
        ["virtual", "list", "key.db"],
        ["virtual", "export", "key.db"],
        ["virtual", "import", "key.db", "one.json"],
        ["virtual", "serve", "key.db", "--socket", "key"],
        ["virtual", "run", "--file", "key.db", "true"],
        ["register", "--rp", RP_ID, "--user", "alice", "--device", "virtual:key.db"],
    ],
    ids=lambda command: command[1 if command[0] == "virtual" else 0],
)
def test_interrupt_ends_the_wait_for_a_locked_key(keyway, command):
    keyway("virtual", "create", "key.db").ok()
    (keyway.folder / "one.json").write_text(json.dumps(webdriver_credential()))
    with contextlib.closing(sqlite3.connect(keyway.folder / "key.db", isolation_level=None)) as database:
        database.execute("BEGIN EXCLUSIVE")
        waiting = keyway.start(*command, timeout=30)
        wait_until(lambda: has_open(waiting.pid, "key.db"), "keyway to open the file")

        waiting.signal(signal.SIGINT)

        waiting.wait().fails(130, "interrupted")


def has_open(pid, name):
    folder = f"/proc/{pid}/fd"
    return any(os.path.realpath(f"{folder}/{entry}").endswith(name) for entry in os.listdir(folder))
