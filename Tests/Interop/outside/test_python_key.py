"""The Python package's `Key`, judged by py_webauthn and python-fido2."""

import asyncio
import json
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from fido2.server import Fido2Server, reject_cross_origin
from webauthn.helpers.exceptions import InvalidAuthenticationResponse

from keyway_webauthn import KeywayError
from support import PATIENCE, b64url, unb64url, wait_until
from support.package import signed_in
from support.servers import ORIGIN, RP_ID, PyWebAuthn


def failure(action, *arguments, **params):
    with pytest.raises(KeywayError) as caught:
        action(*arguments, **params)
    return caught.value


def until_waiting(key, is_waiting=True):
    wait_until(lambda: key.control("status")["waitingForTouch"] == is_waiting, "the key")


@pytest.mark.parametrize("encoding", [None, "text", "utf-8", "utf-8-sig", "utf-16"])
def test_options_are_a_dict_text_or_bytes(make_key, encoding):
    def encoded(options):
        text = json.dumps(options, ensure_ascii=False)
        return options if not encoding else text if encoding == "text" else text.encode(encoding)

    key, server = make_key(pin="1234"), PyWebAuthn(verification="required", discoverable=True)
    server.register(key.create(encoded(server.creation_options("Zoë 🔑")), origin=ORIGIN))
    assert server.authenticate(
        key.get(encoded(server.request_options()), origin=ORIGIN, account="Zoë 🔑")
    ).user_verified


def test_options_may_be_any_mapping_and_hold_bytes(make_key):
    key, server = make_key(), Fido2Server({"id": RP_ID, "name": "Example"}, verify_top_origin=reject_cross_origin)
    options, state = server.register_begin({"id": b"\xfb\xff", "name": "alice"})
    credential = server.register_complete(state, key.create(options, origin=ORIGIN)).credential_data
    state = server.authenticate_begin([credential], challenge=b"\xfb\xff" * 8)[1]
    options = {
        "challenge": b"\xfb\xff" * 8,
        "allowCredentials": [{"type": "public-key", "id": credential.credential_id}],
    }
    assert server.authenticate_complete(state, [credential], key.get(options, origin=ORIGIN)) == credential


def test_each_parameter_reaches_keyway(make_key):
    key, server = make_key(pin="1234"), PyWebAuthn(verification="required", discoverable=True)
    options = server.creation_options() | {"extensions": {"prf": {}}}
    key.create(options, origin=ORIGIN)
    assert failure(key.create, options, origin=ORIGIN).name == "InvalidStateError"
    server.register(key.create(options, origin=ORIGIN, replace=True))

    options = server.request_options() | {"extensions": {"prf": {"eval": {"first": "AQ"}}}}
    assertion = key.get(options, origin=ORIGIN, top_origin="https://top.test", secrets=True)
    assert json.loads(unb64url(assertion["response"]["clientDataJSON"]))["topOrigin"] == "https://top.test"
    assert len(unb64url(assertion["clientExtensionResults"]["prf"]["results"]["first"])) == 32
    assert failure(key.get, options, origin=ORIGIN, pin="0000").code == "wrongPIN"

    key.control("fault", "no-verification")
    with pytest.raises(InvalidAuthenticationResponse, match="not verified"):
        signed_in(key, server, unchecked=True)
    key.control("presence", "wait")
    assert failure(signed_in, key, server, timeout=0.1).code == "timedOut"


def test_a_notice_is_printed_unless_the_caller_takes_events(make_key, capsys):
    events, options = [], PyWebAuthn().creation_options() | {"extensions": {"prf": {"eval": {"first": "AQ"}}}}
    make_key(on_event=events.append).create(options, origin=ORIGIN)
    assert "notice" in [event["event"] for event in events] and capsys.readouterr().err == ""
    make_key().create(options, origin=ORIGIN)
    assert "keyway: warning: The options ask for a prf secret" in capsys.readouterr().err


def test_paths_are_relative_to_the_current_folder(make_key, tmp_path, monkeypatch):
    make_key()  # Keyway starts in another folder.
    monkeypatch.chdir(tmp_path)
    (tmp_path / "long.json").write_text('{"credentialIdLength": 100}')
    server = PyWebAuthn()
    with make_key(file="key.db", profile="long.json") as key:
        assert len(signed_in(key, server).credential_id) == 100
    signed_in(make_key(file=tmp_path / "key.db"), server)
    signed_in(make_key("virtual:key.db"), server)


def test_a_seed_repeats(make_key):
    options = PyWebAuthn().creation_options()
    ids = [make_key(seed=seed).create(options, origin=ORIGIN)["id"] for seed in "aab"]
    assert ids[0] == ids[1] != ids[2]


def test_a_child_process_finds_the_key_through_env(keyway, make_key):
    key, server = make_key(pin="1234"), PyWebAuthn(verification="required")
    signed_in(key, server)
    server.authenticate(keyway("assert", "--origin", ORIGIN, input=server.request_options(), env=key.env).json())
    socket = key.env["KEYWAY_CONTROL"]
    key.close()
    assert not os.path.exists(socket)


def test_an_attached_key_asks_for_its_pin_and_the_account(keyway, make_key):
    answers, requests = iter(["0000", "1234", "1234", "1234"]), []
    key = make_key(
        keyway.serve(pin="1234").device,
        ask_pin=lambda request: requests.append(request) or next(answers),
        choose_account=lambda request: max(account["name"] for account in request["accounts"]),
    )
    alice, bob = (PyWebAuthn(verification="required", discoverable=True) for _ in range(2))
    alice.register(key.create(alice.creation_options("alice"), origin=ORIGIN))
    bob.register(key.create(bob.creation_options("bob"), origin=ORIGIN))
    signed_in(key, bob)
    assert [request["wrong"] for request in requests] == [False, True, False, False]


def test_a_missing_prompt_is_not_a_refusal(make_key):
    own, server = make_key(pin="1234"), PyWebAuthn(verification="required", discoverable=True)
    for name in ("alice", "bob"):
        own.create(server.creation_options(name) | {"user": {"id": b64url(name.encode()), "name": name}}, origin=ORIGIN)
    device, options = own.env["KEYWAY_DEVICE"], server.request_options()
    assert failure(make_key(device, choose_account=lambda _: "bob").get, options, origin=ORIGIN).code == "pinRequired"
    assert failure(make_key(device, ask_pin=lambda _: "1234").get, options, origin=ORIGIN).code == "accountChoiceNeeded"


def test_a_pin_in_bytes_is_refused_before_it_costs_a_try(make_key):
    own, options = make_key(pin="1234"), PyWebAuthn(verification="required").creation_options()
    attached = make_key(own.env["KEYWAY_DEVICE"], ask_pin=lambda _: b"1234")
    assert "must be a str" in str(failure(make_key, pin=b"1234"))
    assert "must be a str" in str(failure(own.create, options, origin=ORIGIN, pin=b"1234"))
    assert "must be a str" in str(failure(attached.create, options, origin=ORIGIN))
    assert own.control("status")["pinChecks"] == 0


def test_a_file_may_be_named_in_bytes(make_key, tmp_path):
    make_key(file=bytes(tmp_path / "key.db"))
    assert (tmp_path / "key.db").exists()


def test_a_set_of_options_is_picked_and_its_challenge_is_text(make_key):
    options = [PyWebAuthn().creation_options() | {"challenge": text} for text in ("AAEC", "not base64!")]
    response = make_key().create(options, origin=ORIGIN, pick=2, challenge_is_text=True)["response"]
    assert unb64url(json.loads(unb64url(response["clientDataJSON"]))["challenge"]) == b"not base64!"


def test_a_prompts_exception_reaches_the_caller_and_frees_the_key(keyway, make_key):
    key = make_key(keyway.serve(pin="1234").device, ask_pin=lambda _: 1 / 0)
    server = PyWebAuthn(verification="required")
    with pytest.raises(ZeroDivisionError):
        signed_in(key, server)
    signed_in(key, server, pin="1234")


def test_an_error_has_a_code_a_name_and_a_hint_and_crosses_processes(make_key):
    error = failure(make_key().get, {"challenge": "AAEC", "rpId": "other.test"}, origin=ORIGIN)
    copy = pickle.loads(pickle.dumps(error))
    assert (copy.code, copy.name, str(copy)) == ("originRefused", "SecurityError", str(error))
    assert "other.test" in str(error) and "--" not in str(error)


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("options", "params"),
    [
        ("{", {}),
        (b"\xff\xfe\xfd", {}),
        (None, {}),
        ({"challenge": float("nan")}, {}),
        ({"challenge": {1}}, {}),
        ({"challenge": nested(100)}, {}),
        ({"challenge": "A" * (2 << 20)}, {}),
        ({"challenge": "A" * (5 << 20)}, {}),
        ({"challenge": "AAEC"}, {"account": "\ud800"}),
        ({"challenge": "AAEC"}, {"timeout": "soon"}),
    ],
    ids=range(10),
)
def test_a_bad_argument_fails_its_own_call_alone(make_key, options, params):
    key, server = make_key(), PyWebAuthn()
    key.control("presence", "wait")
    with ThreadPoolExecutor() as pool:
        other = pool.submit(key.create, server.creation_options(), origin=ORIGIN)
        until_waiting(key)
        assert failure(make_key().get, options, origin=ORIGIN, **params).name in ("TypeError", "EncodingError")
        key.control("touch")
        server.register(other.result(PATIENCE))


def test_a_line_that_keyway_cannot_read_is_an_error(make_key):
    assert "64" in str(failure(make_key, profile={"base": nested(100)}))
    signed_in(make_key(), PyWebAuthn())


def test_closing_ends_a_waiting_call_and_refuses_later_ones(make_key):
    key = make_key()
    key.control("presence", "wait")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(signed_in, key, PyWebAuthn())
        until_waiting(key)
        key.close()
        assert waiting.exception(PATIENCE).code == "cancelled"
    key.close()
    for action in (lambda: signed_in(key, PyWebAuthn()), lambda: key.env, lambda: key.install(None)):
        assert "the key is closed" in str(failure(action))


def test_a_key_that_is_dropped_is_closed(make_key):
    make_key()
    key = type(make_key())()
    handle = key._handle
    del key
    make_key()
    assert "closed" in str(failure(handle.connection.call, "key.control", {"key": handle.name, "words": ["log"]}))


def test_threads_get_their_own_replies(make_key):
    shared = make_key()

    def work(number):
        key, server = shared if number % 2 else make_key(), PyWebAuthn()
        # Lines that are longer than a pipe takes at once.
        key.create(server.creation_options() | {"padding": b64url(os.urandom(100_000))}, origin=ORIGIN)
        return [signed_in(key, server).new_sign_count for _ in range(15)]

    with ThreadPoolExecutor(16) as pool:
        assert [len(set(counts)) for counts in pool.map(work, range(16), timeout=PATIENCE)] == [15] * 16


def test_a_task_waits_while_the_event_loop_touches(make_key):
    async def main(key, server):
        key.control("presence", "wait")
        waiting = asyncio.create_task(asyncio.to_thread(key.create, server.creation_options(), origin=ORIGIN))
        while not key.control("status")["waitingForTouch"]:
            await asyncio.sleep(0.01)
        key.control("touch")
        return server.register(await waiting)

    assert asyncio.run(main(make_key(), PyWebAuthn())).sign_count > 0
