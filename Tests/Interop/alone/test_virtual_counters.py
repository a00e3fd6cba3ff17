"""Signature counters when a site has many accounts, and the format of the file that keeps them."""

import contextlib
import json
import shutil
import signal
import sqlite3

import pytest
from fido2.ctap2 import Ctap2

from support import PROJECT
from support.ctap import CLIENT_DATA_HASH, get, make
from support.servers import RP_ID

ACCOUNTS = 20


@pytest.fixture
def key(keyway):
    key = keyway.serve()
    with key.fido2() as device:
        for number in range(ACCOUNTS):
            make(Ctap2(device), user=bytes([number]), options={"rk": True})
    return key


def read_counters(ctap, count=ACCOUNTS):
    """The counters of the first `count` accounts."""
    replies = [ctap.get_assertion(RP_ID, CLIENT_DATA_HASH)] + [ctap.get_next_assertion() for _ in range(count - 1)]
    return [reply.auth_data.counter for reply in replies]


def test_a_counter_moves_by_one_for_each_signature(key):
    with key.fido2() as device:
        ctap = Ctap2(device)

        assert read_counters(ctap) == [2] * ACCOUNTS
        assert read_counters(ctap, 1) == [3]
        assert read_counters(ctap) == [4] + [3] * (ACCOUNTS - 1)


@pytest.mark.parametrize("count", [2, 17, 18])
def test_no_counter_repeats_after_a_kill_between_two_accounts(keyway, key, count):
    with contextlib.suppress(ConnectionError), key.fido2() as device:
        before = read_counters(Ctap2(device), count)
        key.process.stop(signal.SIGKILL)

    with keyway.serve(key.file).fido2() as device:
        after = read_counters(Ctap2(device))

    assert (before, after[:count]) == ([2] * count, [3] * count)


def test_no_counter_repeats_when_two_processes_take_turns(keyway, key):
    with key.fido2() as one, keyway.serve(key.file).fido2() as other:
        clients = [Ctap2(one), Ctap2(other)]
        pairs = [[ctap.get_assertion(RP_ID, CLIENT_DATA_HASH) for ctap in clients]]
        pairs += [[ctap.get_next_assertion() for ctap in clients] for _ in range(ACCOUNTS - 1)]

    assert [[reply.auth_data.counter for reply in pair] for pair in pairs] == [[2, 3]] * ACCOUNTS


def test_an_old_file_whose_profile_names_a_later_extension_gets_its_tables(keyway):
    file = shutil.copy(PROJECT / "Tests/Fixtures/0.1.0/virtual.db", keyway.folder / "old.db")
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        profile = json.loads(database.execute("SELECT profile FROM identity").fetchone()[0])
        profile["extensions"].append("thirdPartyPayment")
        database.execute("UPDATE identity SET profile = ?", [json.dumps(profile).encode()])

    with keyway.serve(file).fido2() as device:
        ctap, asking = Ctap2(device), {"thirdPartyPayment": True}

        assert get(ctap, make(ctap, extensions=asking), extensions=asking).auth_data.extensions == asking
