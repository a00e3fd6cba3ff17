"""A desk against a host that breaks the rules, and a host against what is not a desk."""

import contextlib
import os
import random
import re
import socket
import stat
from pathlib import Path

import pytest

from support import wait_until
from support.clients import Fido2Client, creation_options, is_blinking, new_key, request_options
from support.ctap import ask
from support.remote import Desk, Host, frame
from support.servers import ORIGIN


@pytest.fixture
def key(keyway):
    return new_key(keyway)


@pytest.fixture
def desk(keyway, key):
    return Desk(keyway, key)


def test_the_socket_is_the_owners_alone_and_goes_with_the_server(desk):
    assert stat.S_IMODE(desk.socket.stat().st_mode) == 0o600

    desk.process.stop().ok()

    assert not desk.socket.exists()


@pytest.mark.parametrize("arguments", [[], ["--rp", "*.example.com"], ["--rp", "https://example.com"]])
def test_the_rp_ids_must_be_named_exactly(keyway, arguments):
    keyway("serve", "--socket", "socket", *arguments).fails(2, "rp")


@pytest.mark.parametrize(
    ("ceremony", "options", "members", "code"),
    [
        ("assert", request_options(), {"origin": "https://example.org"}, "originRefused"),
        ("assert", request_options(), {"origin": "http://example.com"}, "originRefused"),
        ("assert", request_options() | {"rpId": None}, {"origin": "https://a.example.com"}, "originRefused"),
        ("assert", request_options("AQ", appid="https://example.org/app"), {}, "originRefused"),
        ("register", creation_options(appidExclude="https://notexample.com/app"), {}, "originRefused"),
        ("assert", request_options(), {"version": 2}, "remoteMismatch"),
        ("reset", {}, {}, "invalidInput"),
        ("register", request_options(), {}, "invalidInput"),
    ],
)
def test_what_is_not_served_reaches_no_key(desk, key, ceremony, options, members, code):
    (reply,) = Host(desk).ask(ceremony, options, **members).messages()

    assert reply["error"] == code
    assert set(reply) == {"error", "status", "exception"}
    assert ask(key, "log") == []


def test_an_appid_of_a_sibling_host_does_not_fit(keyway, key):
    desk = Desk(keyway, key, rp="a.example.com")
    options = request_options("AQ", appid="https://b.example.com/app") | {"rpId": "a.example.com"}

    (reply,) = Host(desk).ask("assert", options, origin="https://a.example.com").messages()

    assert reply["error"] == "originRefused"


@pytest.mark.parametrize("site", ["google.com", "accounts.google.com"])
def test_googles_legacy_appid_fits_its_sites(keyway, key, site):
    options = creation_options(appidExclude="https://www.gstatic.com/securitykey/origins.json")
    options["rp"]["id"] = site

    *_, reply = (
        Host(Desk(keyway, key, rp=site)).ask("register", options, origin="https://accounts.google.com").messages()
    )

    assert reply["result"]["clientExtensionResults"] == {"appidExclude": True}


def test_an_oversize_message_is_refused_from_its_length(desk):
    host = Host(desk)
    host.sendall((3 << 20).to_bytes(4))

    assert [reply["error"] for reply in host.messages()] == ["limitExceeded"]


def test_without_a_touch_a_held_and_a_foreign_credential_look_the_same(keyway, desk, key):
    made = keyway("register", "--origin", ORIGIN, input=creation_options()).json()
    key.control("presence", "deny")

    held, foreign = (Host(desk).ask("assert", request_options(id)).messages() for id in (made["id"], "AAAA"))

    assert held == foreign
    assert held[-1]["error"] == "declined"


def test_the_events_do_not_show_which_of_several_keys_holds_a_credential(keyway, key):
    keys = [key, new_key(keyway)]
    made = Fido2Client(key).create(creation_options())
    desk = Desk(keyway, *keys)
    for each in keys:
        each.control("presence", "deny")

    held, foreign = (Host(desk).ask("assert", request_options(id)).messages() for id in (made["id"], "AAAA"))

    assert held == foreign
    assert [message.get("event") for message in held] == ["touch", None]


def test_the_touch_event_does_not_wait_for_what_the_key_says(desk, key):
    key.control("fault", "delay", "30")

    with Host(desk).ask("assert", request_options("AAAA")) as host:
        assert host.receive() == {"event": "touch"}
        assert not is_blinking(key) and ask(key, "status")["touches"] == 0


def test_requests_run_one_at_a_time_and_a_stalled_one_ends_at_its_timeout(desk, key):
    key.control("presence", "wait")
    silent = [Host(desk) for _ in range(40)]
    stalled = Host(desk).ask("register", creation_options("first"), timeout=3000, waitsForKey=True)
    wait_until(lambda: is_blinking(key), "the key to blink")
    waiting = Host(desk).ask("register", creation_options("second"))

    assert stalled.messages()[-1]["error"] == "timedOut"
    key.control("touch")

    assert "result" in waiting.messages()[-1]
    assert re.findall("asks|failed|answered", desk.process.stderr) == ["asks", "failed", "asks", "answered"]
    for host in silent:
        host.close()


def test_a_thousand_bad_connections_leave_memory_and_descriptors_level(keyway, desk):
    request = frame({"version": 1, "ceremony": "assert", "origin": ORIGIN, "timeout": 9, "options": request_options()})
    chance = random.Random(1)

    def abuse(count):
        for _ in range(count):
            garbled = bytes(byte if chance.random() > 0.02 else chance.randrange(256) for byte in request)
            with socket.socket(socket.AF_UNIX) as host, contextlib.suppress(ConnectionError):
                host.connect(str(desk.socket))
                host.recv(1)
                host.sendall(chance.choice([b"", request[: chance.randrange(len(request))], garbled, request]))
        keyway("register", "--origin", ORIGIN, input=creation_options()).ok()

    def descriptors():
        return len(os.listdir(f"/proc/{desk.process.pid}/fd"))

    def kilobytes():
        return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{desk.process.pid}/status").read_text())[1])

    abuse(300)
    before = descriptors(), kilobytes()
    abuse(1000)

    wait_until(lambda: descriptors() <= before[0], "the descriptors to be closed")
    assert kilobytes() - before[1] < 2048


@pytest.mark.parametrize(
    ("greeting", "words"),
    [(frame({"keyway": "remote", "version": 2}), "version"), (b"SSH-2.0-OpenSSH\r\n", "not"), (frame([]), "not")],
)
def test_what_is_not_a_desk_is_named(keyway, greeting, words):
    path = keyway.folder / "other"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        run = keyway.start("assert", "--rp", "example.com", "--device", f"remote:{path}")
        with server.accept()[0] as connection:
            connection.sendall(greeting)

            run.wait().fails(1, words, str(path))
