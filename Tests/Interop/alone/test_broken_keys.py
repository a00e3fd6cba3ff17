"""Keys that go silent, babble or are busy: a clear error by the deadline, and no failure where a browser has none."""

import itertools
import random
import time
from contextlib import ExitStack

import cbor2
import pytest

from support import b64url
from support.clients import PIN, Fido2Client, KeywayClient, creation_options, foreign_ids, new_key, request_options
from support.faulty_key import (
    CANCEL,
    ERROR,
    GET_ASSERTION,
    GET_INFO,
    INIT,
    KEEP_ALIVE,
    MAKE_CREDENTIAL,
    FaultyKey,
    Message,
    at,
    honest,
)
from support.servers import PyWebAuthn, register, sign_in

PROCESSING, PRESENCE_NEEDED = b"\1", b"\2"
CHANNEL_BUSY, INVALID_CHANNEL = b"\x06", b"\x0b"
ANOTHER_CHANNEL = b"\x12\x34\x56\x78"


def slowly(reports):
    for report in reports:
        time.sleep(0.02)
        yield report


def silent(request, ask_key):
    return []


def truncated(request, ask_key):
    return ask_key().reports()[:-1]


def half_a_report(request, ask_key):
    return [ask_key().reports()[0][:30]]


def out_of_order(request, ask_key):
    first, second, *rest = ask_key().reports()
    return [first, *rest, second]


def keeping_alive(status):
    return lambda request, ask_key: slowly(itertools.cycle(request.reply(status, KEEP_ALIVE).reports()))


def noise(request, ask_key):
    source = random.Random(1)
    return slowly(source.randbytes(64 * 20) for _ in itertools.count())


def on_another_channel(request, ask_key):
    reply = ask_key()
    return Message(ANOTHER_CHANNEL, reply.command, reply.payload).reports()


def replying(payload, command=None):
    return lambda request, ask_key: request.reply(payload, command).reports()


def hanging_up(request, ask_key):
    raise ConnectionError


def first_times(count, answer):
    calls = itertools.count()
    return lambda request, ask_key: (answer if next(calls) < count else honest)(request, ask_key)


def editing(change):
    def answer(request, ask_key):
        reply = ask_key()
        if reply.payload[0] == 0:
            reply.payload = b"\0" + cbor2.dumps(change(cbor2.loads(reply.payload[1:])))
        return reply.reports()

    return answer


# The behaviour, the exit status, and what the error says.
STALLS = {
    "silent from the start": (at(INIT, silent), 1, "does not answer"),
    "silent at getInfo": (at(GET_INFO, silent), 1, "does not answer"),
    "silent at the request": (at(MAKE_CREDENTIAL, silent), 6, "in time"),
    "noise from the start": (at(INIT, noise), 1, "does not answer"),
    "noise at the request": (at(MAKE_CREDENTIAL, noise), 6, "in time"),
    "another nonce": (at(INIT, replying(bytes(17))), 1, "does not answer"),
    "truncated getInfo": (at(GET_INFO, truncated), 1, "cut its reply short"),
    "truncated credential": (at(MAKE_CREDENTIAL, truncated), 1, "cut its reply short"),
    "half a report": (at(MAKE_CREDENTIAL, half_a_report), 6, "in time"),
    "working for ever": (at(MAKE_CREDENTIAL, keeping_alive(PROCESSING)), 6, "did not answer in time"),
    "blinking for ever": (at(MAKE_CREDENTIAL, keeping_alive(PRESENCE_NEEDED)), 6, "not touched in time"),
    "answering another program": (at(MAKE_CREDENTIAL, on_another_channel), 6, "in time"),
    "busy from the start": (at(INIT, replying(CHANNEL_BUSY, ERROR)), 3, "in use by another program"),
    "busy at the request": (at(MAKE_CREDENTIAL, replying(CHANNEL_BUSY, ERROR)), 3, "in use by another program"),
}

NONSENSE = {
    "out of order": (at(MAKE_CREDENTIAL, out_of_order), 1, "out of order"),
    "no status": (at(MAKE_CREDENTIAL, replying(b"")), 1, "malformed"),
    "bare success": (at(MAKE_CREDENTIAL, replying(b"\0")), 1, "malformed"),
    "deep nesting": (at(GET_INFO, replying(b"\0" + b"\x81" * 7000)), 1, "malformed"),
    "huge count": (at(GET_INFO, replying(b"\0\xbb" + b"\xff" * 8)), 1, "malformed"),
    "vendor error": (at(MAKE_CREDENTIAL, replying(b"\xf3")), 1, "0xf3"),
    "error of zero": (at(MAKE_CREDENTIAL, replying(b"\0", ERROR)), 1, "wrong kind"),
    "wrong kind": (at(GET_INFO, replying(bytes(17), INIT)), 1, "wrong kind"),
    "no channel, ever": (at(GET_INFO, replying(INVALID_CHANNEL, ERROR)), 1, "0x0b"),
    "hanging up": (at(MAKE_CREDENTIAL, hanging_up), 3, "removed"),
}


def test_key_that_stalls_is_given_up_on(keyway, served_key):
    """All at once, since each has to be waited for."""
    with ExitStack() as stack:
        keys = {name: stack.enter_context(FaultyKey(served_key, answer)) for name, (answer, *_) in STALLS.items()}
        runs = {}
        for name, key in keys.items():
            # Those that Keyway gives up on by itself must do so long before the default of five minutes.
            limit = ["--timeout", 8] if STALLS[name][1] == 6 else []
            runs[name] = KeywayClient(keyway, key).start("register", *limit, input=creation_options())

        for name, (_, status, words) in STALLS.items():
            result = runs[name].wait()
            print(name)
            result.fails(status, words, keys[name].device, "keyway: hint:")
        assert keys["silent at the request"].requests[-1].command == CANCEL
        assert "Touch" in runs["silent at the request"].stderr, "not every key sends keep-alives while it blinks"


def test_flood_does_not_hold_off_the_deadline(keyway, served_key):
    def flood(request, ask_key):
        return itertools.repeat(request.reply(PROCESSING, KEEP_ALIVE).reports()[0] * 1000)

    with FaultyKey(served_key, at(MAKE_CREDENTIAL, flood)) as key:
        KeywayClient(keyway, key)("register", "--timeout", 1, input=creation_options()).fails(6)


def test_short_timeout_still_names_the_key(keyway, served_key):
    with FaultyKey(served_key, at(INIT, silent)) as key:
        KeywayClient(keyway, key)("register", "--timeout", 2, input=creation_options()).fails(6, key.device)


@pytest.mark.parametrize("name", NONSENSE)
def test_nonsense_is_named(keyway, served_key, name):
    answer, status, words = NONSENSE[name]
    with FaultyKey(served_key, answer) as key:
        KeywayClient(keyway, key)("register", input=creation_options()).fails(status, words, key.device)


def among_other_programs(request, ask_key):
    """Every report of the reply comes after those of a browser's exchanges, its INIT among them."""
    others = Message(ANOTHER_CHANNEL, request.command, bytes(100)).reports()
    for index, report in enumerate(ask_key().reports()):
        yield from Message(b"\xff" * 4, INIT, bytes(17)).reports() if index == 0 else others
        yield report


def byte_by_byte(request, ask_key):
    return [bytes([byte]) for byte in b"".join(ask_key().reports())]


def reversed_maps(value):
    if isinstance(value, dict):
        return {name: reversed_maps(member) for name, member in reversed(value.items())}
    return [reversed_maps(element) for element in value] if isinstance(value, list) else value


HABITS = {
    "shared with a browser": lambda: among_other_programs,
    "reports in pieces": lambda: byte_by_byte,
    "busy at first": lambda: first_times(3, replying(CHANNEL_BUSY, ERROR)),
    "busy before signing": lambda: at(GET_ASSERTION, first_times(3, replying(CHANNEL_BUSY, ERROR))),
    "channel given away": lambda: at(GET_ASSERTION, first_times(1, replying(INVALID_CHANNEL, ERROR))),
    "unsorted getInfo": lambda: at(GET_INFO, editing(reversed_maps)),
    "unsorted credential": lambda: at(MAKE_CREDENTIAL, editing(reversed_maps)),
    "unknown members": lambda: at(GET_INFO, editing(lambda info: {**info, 0x63: [1.5, None], "x": {}})),
    "id left out": lambda: at(GET_ASSERTION, editing(lambda reply: {2: reply[2], 3: reply[3]})),
}


@pytest.mark.parametrize("name", HABITS)
def test_odd_habit_is_survived(keyway, served_key, name):
    with FaultyKey(served_key, HABITS[name]()) as key:
        run, server = KeywayClient(keyway, key), PyWebAuthn()
        register(run, server)
        sign_in(run, server)


def test_empty_user_id_is_no_user_handle(keyway, served_key):
    id = Fido2Client(served_key).create(creation_options())["id"]

    with FaultyKey(served_key, at(GET_ASSERTION, editing(lambda reply: {**reply, 4: {"id": b""}}))) as key:
        assert KeywayClient(keyway, key).get(request_options(id))["response"].get("userHandle") is None


@pytest.mark.parametrize("status", [0x02, 0x03, 0x11, 0x22, 0x7F], ids=hex)
@pytest.mark.parametrize("policy", ["userVerificationOptional", "userVerificationRequired"])
def test_key_that_chokes_on_another_keys_id_still_finds_its_own(keyway, status, policy):
    """Chromium goes on to the next ids after any error of a silent request."""
    served, indigestible = new_key(keyway, pin=PIN), b"\xa3" * 40
    made = Fido2Client(served, PIN).create(creation_options(verification="required", credentialProtectionPolicy=policy))

    def choking(request, ask_key):
        return (replying(bytes([status])) if indigestible in request.payload else honest)(request, ask_key)

    with FaultyKey(served, choking) as key:
        options = request_options(b64url(indigestible), *foreign_ids(10), made["id"], verification="required")
        assert KeywayClient(keyway, key, PIN).get(options)["id"] == made["id"]
