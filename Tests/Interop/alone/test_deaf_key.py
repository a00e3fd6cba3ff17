"""A key that drops every other program's reports while it waits for one program's touch, as OpenSK does."""

import itertools
import time

import pytest

from support.clients import KeywayClient, creation_options
from support.faulty_key import INIT, KEEP_ALIVE, MAKE_CREDENTIAL, FaultyKey, Message, at
from support.servers import PyWebAuthn, register

OTHERS_KEEP_ALIVE = Message(b"\x12\x34\x56\x78", KEEP_ALIVE, b"\2").reports()[0]


def deaf(seconds, is_due=lambda request: True):
    """From the first request that `is_due`, it only keeps the other program's channel alive."""
    end = None

    def answer(request, ask_key):
        nonlocal end
        if end is None and is_due(request):
            end = time.monotonic() + seconds
        if end is None or time.monotonic() > end:
            yield from ask_key().reports()
            return
        for _ in range(10):
            if time.monotonic() < end:
                yield OTHERS_KEEP_ALIVE
                time.sleep(0.1)

    return answer


def test_init_is_sent_again(keyway, served_key):
    calls = itertools.count()

    with FaultyKey(served_key, at(INIT, lambda _, ask_key: ask_key().reports() if next(calls) > 1 else [])) as key:
        register(KeywayClient(keyway, key), PyWebAuthn())


@pytest.mark.parametrize("step", ["INIT", "makeCredential"])
def test_key_is_used_once_the_other_program_is_done(keyway, served_key, step):
    with FaultyKey(served_key, deaf(3, lambda request: step == "INIT" or request.is_ctap(MAKE_CREDENTIAL))) as key:
        result = KeywayClient(keyway, key)("register", "--timeout", 20, input=creation_options()).ok()

    assert "in use by another program" in result.stderr
    assert sum(request.is_ctap(MAKE_CREDENTIAL) for request in key.requests) == (1 if step == "INIT" else 2)


def test_person_is_kept_waiting_for_longer_than_a_script(keyway, served_key):
    with FaultyKey(served_key, deaf(60)) as scripts, FaultyKey(served_key, deaf(9)) as persons:
        terminal = KeywayClient(keyway, persons).on_terminal("register", input=creation_options())

        KeywayClient(keyway, scripts)("register", input=creation_options()).fails(3, "in use by another program")
        terminal.wait().ok()


def test_old_keep_alives_do_not_make_a_slow_request_go_twice(keyway, served_key):
    def answer(request, ask_key):
        yield OTHERS_KEEP_ALIVE * 30
        time.sleep(1.5)
        yield from ask_key().reports()

    with FaultyKey(served_key, at(MAKE_CREDENTIAL, answer)) as key:
        register(KeywayClient(keyway, key), PyWebAuthn())

    assert sum(request.is_ctap(MAKE_CREDENTIAL) for request in key.requests) == 1
