"""Whatever goes wrong between Keyway and the server ends the command with its own message."""

import json
import socket
from contextlib import suppress

import pytest

from standins.pingam import PingAM, nodes
from standins.web import Response, faults
from standins.web.certificates import Authority
from standins.web.proxy import Proxy
from support import PATIENCE
from support.journeys import PASSWORD, Client, credentials, ping_fixture, use_key  # noqa: F401

FAULTS = {
    "error page": (faults.html_page(502), 1, ["HTML page", "502"]),
    "captive portal": (faults.html_page(200), 1, ["HTML page", "context path"]),
    "empty": (faults.empty(200), 1, ["nothing in place of"]),
    "other JSON": (faults.reply(Response.of({"status": "ok"})), 1, ["not a step"]),
    "broken step": (faults.reply(Response.of({"authId": "a", "callbacks": 1})), 1, ["well-formed"]),
    "dropped": (faults.drop_after_effect, 1, ["connection", "lost"]),
    "cut short": (faults.truncated, 1, ["connection", "lost"]),
    "oversized": (faults.oversized(), 1, ["4 MiB"]),
    "endless": (faults.endless, 1, ["4 MiB"]),
    "quoting": (faults.reply(Response.of({"code": 400, "message": f"bad: {PASSWORD}"}, 400)), 8, ["bad: <secret>"]),
}


def login(ping, *arguments, **options):
    return ping.login([nodes.Login()], *arguments, answers=credentials(), **options)


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_answer_to_the_password(ping, name):
    fault, status, words = FAULTS[name]
    ping.am.inject(fault, skip=1)
    login(ping).fails(status, *words)
    assert len(ping.am.requests) == 2


def test_a_silent_server(ping):
    ping.am.inject(faults.hang, "POST .*")
    ping.signed_in("session", "--timeout", "2").fails(1, "in time")


@pytest.mark.parametrize("status", [302, 307])
def test_no_credential_follows_a_redirect(ping, status):
    ping.am.inject(faults.redirect(ping.am.elsewhere.url, status), "POST .*", skip=1, times=None)
    assert "authIndex" not in login(ping).fails(1, "redirected", ping.am.elsewhere.url).stderr
    ping.signed_in("session").fails(1, "redirected")
    assert ping.am.elsewhere.requests == []


def test_refusals(ping):
    ping.login([nodes.Login()], answers=credentials("mallory")).fails(8, "Login failure")
    ping.login([nodes.Username(), nodes.Expire()], answers=credentials()).fails(8, "expired", "start it again")
    ping.keyway("journey", "login", *ping.server, "--journey", "Nope").fails(8, "journey's name")
    ping.server[3] = "bravo"
    login(ping).fails(8, 'no realm "bravo"', "--realm")
    ping.server[1] = ping.am.url
    login(ping).fails(1, "context path")


@pytest.mark.parametrize("certificate", ["valid", "expired", "wrong-host"])
def test_an_untrusted_certificate(keyway, certificate):
    with PingAM(certificate=certificate) as am:
        ping = Client(keyway, am)
        if certificate == "valid":
            del ping.server[-2:]
        login(ping).fails(1, "certificate", "not trusted")
        assert am.requests == []


def test_a_closed_port(ping):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        ping.server[1] = f"https://127.0.0.1:{held.getsockname()[1]}/am"
        login(ping).fails(1, "cannot connect", "refused")


@pytest.mark.parametrize(
    "node, status, most",
    [
        (nodes.Password(), 1, 2),
        (nodes.TextOutput("again"), 1, 4),
        (nodes.WebAuthnRegistration(), 1, 4),
        (nodes.PollingWait(milliseconds=0), 6, 601),
    ],
)
def test_a_step_that_repeats_for_ever(ping, node, status, most):
    use_key(ping.keyway)
    ping.login([nodes.AsUser("alice"), nodes.Forever(node)], answers=credentials()).fails(status, "keeps repeating")
    assert len(ping.am.requests) == most


def test_a_journey_that_loops_gets_a_stored_password_twice_at_most(ping):
    ping.login([nodes.Username(), nodes.Password()] * 9, answers=credentials()).fails(1, "keeps repeating")
    assert sum(PASSWORD.encode() in request.body for request in ping.am.requests) == 2


def test_a_broken_policy_is_named(ping):
    assert "MIN_LENGTH" in ping.login([nodes.ValidatedPassword()], answers={"Password": "x"}).fails(1).stderr


def test_a_proxy_from_the_environment_is_used_except_for_loopback(ping):
    with Proxy(ping.am.port) as proxy:
        login(ping, env={"https_proxy": proxy.url}).ok()
        assert proxy.asked == []
        ping.server[1] = "https://id.example.invalid/am"
        # The handshake gets through the tunnel, to a certificate for another name.
        result = login(ping, env={"https_proxy": proxy.url}).fails(1, "certificate")
        assert proxy.asked == ["CONNECT id.example.invalid:443"] and "proxy-secret" not in result.stderr


def test_the_server_may_say_goodbye_while_the_user_types(keyway):
    authority = Authority(keyway.folder)
    name = {"type": "NameCallback", "output": [], "input": [{"name": "IDToken1", "value": ""}]}

    def answer_and_close(document):
        with authority.server_context().wrap_socket(listener.accept()[0], server_side=True) as peer:
            request = b""
            while not request.endswith(b"}" if "tokenId" in document else b"\r\n\r\n"):
                request += peer.recv(65536)
            body = json.dumps(document).encode()
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
            if "authId" in document:
                user.expect("NameCallback")
            peer.setblocking(False)
            with suppress(OSError):
                peer.unwrap()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        server = f"https://localhost:{listener.getsockname()[1]}"
        user = keyway.on_terminal("journey", "login", "--server", server, "--ca-file", authority.file)
        answer_and_close({"authId": "a", "callbacks": [name]})
        user.send("alice\n")
        answer_and_close({"tokenId": "t"})
    assert user.wait().json() == {"tokenId": "t"}
