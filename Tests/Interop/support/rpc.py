"""A client of `keyway rpc` that writes and reads the JSON-RPC lines itself."""

import contextlib
import itertools
import json
import queue
import subprocess
import threading

import pytest

from support import PATIENCE
from support.cli import BINARY
from support.servers import ORIGIN


class Client:
    """`client("key.new", pin="1234")` gives a call's result. Events and Keyway's requests are kept as they come."""

    def __init__(self, keyway, env=None, reads=True, **options):
        self.process = subprocess.Popen(
            [BINARY, "rpc"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**keyway.env, **(env or {})},
            cwd=keyway.folder,
            start_new_session=True,
            **options,
        )
        self.events = []
        self._ids = itertools.count(1)
        self._lines = queue.SimpleQueue()
        self._unclaimed = []
        if reads:
            self.start_reading()

    def start_reading(self):
        threading.Thread(target=lambda: [*map(self._lines.put, self.process.stdout)], daemon=True).start()

    def write(self, message):
        self.process.stdin.write(message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def send(self, method, **params):
        call = next(self._ids)
        self.write({"jsonrpc": "2.0", "id": call, "method": method, "params": params})
        return call

    def receive(self, matches=lambda message: True):
        """The first message that matches, events aside."""
        for index, message in enumerate(self._unclaimed):
            if matches(message):
                return self._unclaimed.pop(index)
        while True:
            message = json.loads(self._lines.get(timeout=PATIENCE))
            if isinstance(message, dict) and message.get("method") == "event":
                self.events.append(message["params"])
            elif matches(message):
                return message
            else:
                self._unclaimed.append(message)

    def reply(self, call):
        return self.receive(lambda message: "method" not in message and message["id"] == call)

    def result(self, call):
        reply = self.reply(call)
        assert "result" in reply, reply
        return reply["result"]

    def error(self, call, code, *words):
        """Asserts that the call fails with this code and these words, and that its hint names no flag."""
        reply = self.reply(call)
        assert reply.get("error", {}).get("code") == code, reply
        text = f"{reply['error']['message']} {reply['error']['data'].get('hint')}"
        assert all(word in text for word in words) and " --" not in text, text
        return reply["error"]["data"]

    def answer(self, method, result):
        """Answers Keyway's next request of this kind, and returns its parameters."""
        request = self.receive(lambda message: message.get("method") == method)
        self.write({"jsonrpc": "2.0", "id": request["id"], "result": result})
        return request["params"]

    def __call__(self, method, **params):
        return self.result(self.send(method, **params))

    def key(self, **params):
        return Key(self, self("key.new", **params)["key"])

    def attached(self, device, **params):
        return Key(self, self("key.attached", device=device, **params)["key"])

    def close(self):
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()


class Key:
    """Calls on one handle. Those that may wait return the call's id."""

    def __init__(self, client, handle):
        self.client = client
        self.handle = handle

    def send(self, method, options, **params):
        return self.client.send(method, **{"key": self.handle, "origin": ORIGIN, "options": options, **params})

    def send_page(self, request, **params):
        text = json.dumps({"origin": ORIGIN, **request})
        return self.client.send("page", key=self.handle, request=text, frames=[ORIGIN], **params)

    def create(self, options, **params):
        return self.client.result(self.send("create", options, **params))

    def get(self, options, **params):
        return self.client.result(self.send("get", options, **params))

    def page(self, request, **params):
        return self.client.result(self.send_page(request, **params))

    def control(self, *words):
        return self.client("key.control", key=self.handle, words=words)


@pytest.fixture
def start_rpc(keyway):
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(contextlib.closing(Client(keyway, **options)))


@pytest.fixture
def rpc(start_rpc):
    return start_rpc()
