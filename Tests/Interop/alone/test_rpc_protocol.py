"""`keyway rpc` as a JSON-RPC 2.0 server, and how it ends."""

import json
import resource
import signal
from pathlib import Path

import pytest

from support import PATIENCE, wait_until
from support.servers import ORIGIN, PyWebAuthn


def request(method="cancel", params=None, **members):
    return {"jsonrpc": "2.0", "method": method, "params": params or {"id": "none"}, **members}


def waiting_call(key):
    key.control("presence", "wait")
    call = key.send("create", PyWebAuthn().creation_options())
    wait_until(lambda: key.control("status")["waitingForTouch"], "the key to ask for a touch")
    return call


def test_a_bad_line_gets_json_rpcs_own_error_and_ends_nothing(rpc):
    for line, code, call in [
        (b"{\n", -32700, None),
        (b'"\xff"\n', -32700, None),
        (b"[" * 100_000 + b"\n", -32700, None),
        (b"1\n", -32600, None),
        (b"[]\n", -32600, None),
        ([1] * 10_001, -32600, None),
        ({"id": 1, "method": "cancel"}, -32600, 1),
        ({"jsonrpc": "2.0", "method": 1, "params": "bar"}, -32600, None),
        (request(id=[1]), -32600, None),
        (request("key.old", id="a"), -32601, "a"),
        (request(params=[1], id=2), -32602, 2),
        (request("key.new", {"pn": "1234"}, id=3), -32602, 3),
        (request("key.new", {"pin": 1234}, id=4), -32602, 4),
        (request("key.new", {"file": "-"}, id=5), -32602, 5),
        (request("key.new", {"file": "a\0b"}, id=5), -32602, 5),
        (request("key.close", {"key": None}, id=6), -32602, 6),
    ]:
        rpc.write(line)
        reply = rpc.receive()
        assert (reply["jsonrpc"], reply["id"], reply["error"]["code"]) == ("2.0", call, code), line
        assert "1234" not in json.dumps(reply)
    rpc.write(b"\r\n\xef\xbb\xbf" + json.dumps(request(id=2**70)).encode() + b" \r\n")
    assert rpc.receive() == {"jsonrpc": "2.0", "id": 2**70, "result": None}


def test_a_line_past_the_limit_is_refused_at_once_and_not_kept(rpc):
    rpc.write(json.dumps(request(id=1)).encode().ljust(4 << 20) + b"\n")
    assert rpc.result(1) is None
    rpc.write(b"x" * ((4 << 20) + 1))
    assert "4 MiB" in rpc.receive()["error"]["message"]
    rpc.write(b"\n")
    rpc.write(request(id=2))
    assert rpc.receive()["id"] == 2


def test_notifications_and_stray_answers_get_no_reply(rpc):
    key = rpc.key()
    rpc.write(request("key.control", {"key": key.handle, "words": ["presence", "deny"]}))
    rpc.write(request("nothing"))
    rpc.write([request(), request()])
    rpc.write({"jsonrpc": "2.0", "id": "k99", "result": "1234"})
    rpc.send("key.control", key=key.handle, words=["status"])
    assert rpc.receive()["result"]["presence"] == "deny"


def test_a_batch_has_one_reply(rpc):
    create = {"key": rpc.key().handle, "origin": ORIGIN, "options": PyWebAuthn().creation_options()}
    rpc.write([request("create", create, id="a"), request(), 7, request("nothing", id="b")])
    outcomes = {reply["id"]: reply.get("error", {}).get("code") for reply in rpc.receive()}
    assert outcomes == {"a": None, None: -32600, "b": -32601}


def test_the_id_of_a_running_call_is_refused(rpc):
    key = rpc.key()
    call = waiting_call(key)
    rpc.write(request(id=call))
    rpc.error(call, -32600, "still running")
    key.control("touch")
    assert rpc.result(call)["type"] == "public-key"


def test_calls_take_turns_on_one_key_only(rpc):
    busy, free = rpc.key(), rpc.key()
    first = waiting_call(busy)
    second, third = (busy.send("create", PyWebAuthn().creation_options()) for _ in range(2))
    assert free.create(PyWebAuthn().creation_options())["id"]
    assert rpc("cancel", id=second) is None
    assert rpc.error(second, 130)["exception"] == "AbortError"
    busy.control("presence", "approve")
    assert [rpc.receive()["id"], rpc.receive()["id"]] == [first, third]


def test_closing_a_key_ends_its_calls(rpc):
    key = rpc.key()
    calls = [waiting_call(key), key.send("get", {"challenge": "AAEC"})]
    folder = Path(rpc("key.serve", key=key.handle)["env"]["KEYWAY_CONTROL"]).parent
    assert rpc("key.close", key=key.handle) is None
    assert [rpc.error(call, 130)["code"] for call in calls] == ["cancelled"] * 2
    assert not folder.exists()
    assert rpc.key().handle != key.handle
    assert rpc.error(key.send("get", {"challenge": "AAEC"}), 2, "closed")["code"] == "closedKey"


def test_calls_that_are_piped_in_are_answered_in_order(keyway):
    server = PyWebAuthn(discoverable=True)
    calls = [("key.new", {}), ("create", {"options": server.creation_options()})]
    calls += [("get", {"options": server.request_options()})] * 20
    lines = [
        {"jsonrpc": "2.0", "id": call, "method": method, "params": params and {"key": 1, "origin": ORIGIN, **params}}
        for call, (method, params) in enumerate(calls)
    ]
    output = keyway("rpc", input="\n".join(map(json.dumps, lines))).ok().stdout
    replies = [message for message in map(json.loads, output.splitlines()) if "result" in message]
    assert [reply["id"] for reply in replies] == list(range(len(calls)))


@pytest.mark.parametrize("number", [0, signal.SIGTERM, signal.SIGINT])
def test_it_ends_with_its_calls_and_its_sockets(rpc, number):
    key = rpc.key()
    folder = Path(rpc("key.serve", key=key.handle)["env"]["KEYWAY_CONTROL"]).parent
    call = waiting_call(key)
    rpc.process.send_signal(number) if number else rpc.process.stdin.close()
    rpc.error(call, 130)
    assert rpc.process.wait(PATIENCE) == (128 + number if number else 0)
    assert not folder.exists() and rpc.process.stderr.read() == b""


def test_a_client_may_write_everything_before_it_reads(start_rpc):
    rpc = start_rpc(reads=False)
    calls = [rpc.send("cancel", id="none") for _ in range(5000)]
    rpc.start_reading()
    assert [rpc.receive()["id"] for _ in calls] == calls


def test_it_ends_when_its_output_is_closed(start_rpc):
    rpc = start_rpc(reads=False)
    rpc.process.stdout.close()
    rpc.send("key.new")
    assert rpc.process.wait(PATIENCE) == 1
    assert b"does not read" in rpc.process.stderr.read()


@pytest.mark.slow
def test_it_ends_when_its_output_is_never_read(start_rpc):
    rpc = start_rpc(reads=False)
    with pytest.raises(BrokenPipeError):
        for _ in range(100_000):
            rpc.send("page.script")
    assert rpc.process.wait(PATIENCE) == 1


def test_a_thousand_keys_are_open_at_once_within_few_descriptors(start_rpc):
    rpc = start_rpc(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    keys = [rpc.key() for _ in range(1000)]
    for key in (keys[0], keys[-1]):
        server = PyWebAuthn()
        server.register(key.create(server.creation_options()))


def test_each_unanswered_prompt_ends_at_its_own_timeout(rpc):
    options = PyWebAuthn(verification="required").creation_options()
    calls = [rpc.key(pin="1234").send("create", options, prompts=True, timeout=limit) for limit in (600, 1, 0.3)]
    assert [rpc.error(call, 6)["code"] for call in calls[1:]] == ["timedOut"] * 2
    prompt = rpc.receive(lambda message: message.get("method") == "pin" and message["params"]["call"] == calls[0])
    rpc.write({"jsonrpc": "2.0", "id": prompt["id"], "result": "1234"})
    assert rpc.result(calls[0])["type"] == "public-key"
