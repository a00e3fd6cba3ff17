"""A virtual key's file: shared, killed, damaged, seeded, imported and exported."""

import contextlib
import os
import random
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fido2.cose import CoseKey
from fido2.ctap1 import Ctap1
from fido2.ctap2 import ClientPin, Ctap2, LargeBlobs

from support import b64url, unb64url
from support.credentials import KEYS, serving, webdriver_credential, without_extras
from support.ctap import CLIENT_DATA_HASH, descriptors, get, make, status_of
from support.servers import RP_ID


def test_sixteen_processes_never_repeat_a_counter(keyway):
    file = keyway.create_key()
    with serving(keyway, file) as ctap:
        made = make(ctap)
    start = threading.Barrier(16)

    def hundred_assertions(key):
        with key.fido2() as device:
            ctap = Ctap2(device)
            start.wait()
            return [get(ctap, made).auth_data.counter for _ in range(100)]

    with ThreadPoolExecutor(16) as pool:
        counters = sum(pool.map(hundred_assertions, [keyway.serve(file) for _ in range(16)]), [])

    assert sorted(counters) == list(range(2, 1602))


def test_right_pin_from_many_processes_never_blocks_the_key(keyway):
    file = keyway.folder / "key.db"
    keyway("virtual", "create", file, "--pin-file", "-", input="4711").ok()

    def tries_left(key):
        with key.fido2() as device:
            pin = ClientPin(Ctap2(device))
            for _ in range(5):
                pin.get_pin_token("4711")
            return pin.get_pin_retries()[0]

    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(tries_left, [keyway.serve(file) for _ in range(12)])) == {8}


def test_two_hundred_kills_lose_no_reported_credential(keyway):
    """Each server registers without pause until it is killed, while others are using the same file."""
    file = keyway.create_key()
    reported = []

    def register_until_killed(_):
        key = keyway.serve(file)
        with key.fido2() as device, pytest.raises(ConnectionError):
            ctap = Ctap2(device)
            threading.Timer(random.uniform(0, 0.04), key.process.signal, [signal.SIGKILL]).start()
            while True:
                reported.append(make(ctap, user=os.urandom(8), options={"rk": True}))
        assert key.process.wait().returncode == -signal.SIGKILL

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(register_until_killed, range(200)))

    held = {unb64url(entry["credentialId"]) for entry in keyway("virtual", "export", file).json()}
    assert reported and held >= {made.auth_data.credential_data.credential_id for made in reported}
    with serving(keyway, file) as ctap:
        assert ctap.info.remaining_disc_creds == 100_000 - len(held)
        get(ctap, reported[-1])
    with contextlib.closing(sqlite3.connect(file)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_create_makes_a_private_file_and_never_replaces_a_key(keyway):
    keyway("virtual", "create", "key.db", preexec_fn=lambda: os.umask(0)).ok()
    file = keyway.folder / "key.db"
    before = file.read_bytes()

    keyway("virtual", "create", "key.db", "--profile", "u2f").fails(2, "key.db", "already")

    assert file.stat().st_mode & 0o777 == 0o600
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("PRAGMA user_version = 99", "newer"),
        ("PRAGMA application_id = 1", "not a Keyway virtual key"),
        ("DROP TABLE identity", "damaged"),
        ("UPDATE identity SET profile = x'7b'", "damaged"),
    ],
)
def test_damaged_or_newer_file_is_left_untouched(keyway, damage, words):
    file = keyway.create_key()
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute(damage)
    before = file.read_bytes()

    keyway("virtual", "serve", file, "--socket", "key").fails(2, str(file), words)
    keyway("virtual", "import", file, input=webdriver_credential()).fails(2, words)

    assert file.read_bytes() == before


def test_read_only_folder_is_named(keyway):
    file = keyway.create_key()
    file.parent.chmod(0o500)
    # Root may write anywhere until it gives that right up.
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    result = keyway("virtual", "import", file, input=webdriver_credential(), prefix=prefix)

    file.parent.chmod(0o700)
    result.fails(1, str(file), "read-only")


def test_seed_fixes_ids_and_keys(keyway):
    def series(name, seed):
        keyway("virtual", "create", name, "--seed", seed).ok()
        with serving(keyway, name) as ctap:
            return [bytes(make(ctap, algorithm=algorithm).auth_data) for algorithm in (-7, -7, -8, -35, -36)]

    first = series("first.db", "one")

    assert series("second.db", "one") == first
    assert len({*first, *series("third.db", "two")}) == 10


def test_seeded_key_keeps_what_it_imported_from_the_same_seed(keyway):
    for name in ("first.db", "second.db"):
        keyway("virtual", "create", name, "--seed", "one").ok()
    with serving(keyway, "first.db") as ctap:
        for _ in range(4):
            make(ctap)
    # Each import uses up a draw too, so these two are the next that the second key would make.
    imported = keyway("virtual", "export", "first.db").json()[2:]
    keyway("virtual", "import", "second.db", input=imported).ok()

    with serving(keyway, "second.db") as ctap:
        make(ctap)

    assert keyway("virtual", "export", "second.db").json()[:-1] == imported


@pytest.mark.parametrize("algorithm", KEYS)
def test_imported_credential_signs(keyway, algorithm):
    private_key, file = KEYS[algorithm](), keyway.create_key()
    credential = webdriver_credential(
        private_key, largeBlob=b64url(b"blob"), backupEligibility=True, backupState=False, userName="alice"
    )

    keyway("virtual", "import", file, input=credential).ok()

    assert without_extras(keyway("virtual", "export", file).json()) == [credential]
    with serving(keyway, file) as ctap:
        assertion = ctap.get_assertion(RP_ID, CLIENT_DATA_HASH, extensions={"largeBlobKey": True})
        assertion.verify(CLIENT_DATA_HASH, CoseKey.for_alg(algorithm).from_cryptography_key(private_key.public_key()))
        assert LargeBlobs(ctap).get_blob(assertion.large_blob_key) == b"blob"
    assert b64url(assertion.credential["id"]) == credential["credentialId"]
    assert b64url(assertion.user["id"]) == credential["userHandle"]
    assert assertion.auth_data.counter == 42 and assertion.auth_data.is_backup_eligible()


def test_export_moves_every_kind_of_credential(keyway):
    source, target = keyway.create_key(), keyway.folder / "new.db"
    with serving(keyway, source) as ctap:
        made = [make(ctap), make(ctap, algorithm=-8, options={"rk": True})]
        old = Ctap1(ctap.device).register(CLIENT_DATA_HASH, bytes(32))
    exported = keyway("virtual", "export", source).json()

    keyway("virtual", "import", target, input={"value": exported}).ok()

    assert [entry["isResidentCredential"] for entry in exported] == [False, True, False]
    with serving(keyway, target) as ctap:
        assert [get(ctap, credential).auth_data.counter for credential in made] == [2, 2]
        signed = Ctap1(ctap.device).authenticate(CLIENT_DATA_HASH, bytes(32), old.key_handle)
        signed.verify(bytes(32), CLIENT_DATA_HASH, old.public_key)


def test_exhausted_counter_never_wraps(keyway):
    file, credential = keyway.create_key(), webdriver_credential(signCount=2**32 - 2)
    keyway("virtual", "import", file, input=credential).ok()
    request = {1: RP_ID, 2: CLIENT_DATA_HASH, 3: descriptors(unb64url(credential["credentialId"]))}

    with serving(keyway, file) as ctap:
        assert ctap.send_cbor(2, request)[2][33:] == b"\xff" * 4
        assert status_of(ctap.send_cbor, 2, request) == "OTHER"


def test_one_bad_credential_imports_none(keyway):
    file = keyway.create_key("small")
    cases = [
        ({"privateKey": "AAAA"}, 2, "[1].privateKey"),
        ({"userHandle": None}, 2, "[1].userHandle"),
        ({"rpId": None}, 2, "[1].rpId"),
        ({"signCount": 2**32}, 2, "[1].signCount"),
        ({"credentialId": b64url(bytes(65))}, 2, "[1].credentialId"),
        ({"key": KEYS[-36]()}, 3, "ES512"),
        ({"largeBlob": b64url(os.urandom(1100))}, 3, "no room"),
    ]
    for changes, code, words in cases:
        credentials = [webdriver_credential(), webdriver_credential(**changes)]
        result = keyway("virtual", "import", file, input=credentials).fails(code, words)
        assert credentials[0]["privateKey"] not in result.stderr
    keyway("virtual", "import", file, input=[webdriver_credential() for _ in range(26)]).fails(3, "no room")

    assert keyway("virtual", "export", file).json() == []


def test_export_does_not_make_a_key(keyway):
    keyway("virtual", "export", "typo.db").fails(2, "typo.db")
    assert not (keyway.folder / "typo.db").exists()


def test_export_leaves_an_empty_file_untouched(keyway):
    file = keyway.folder / "key.db"
    file.touch()
    file.chmod(0o644)

    keyway("virtual", "export", file).fails(2, "key.db", "empty")

    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"", 0o644)
