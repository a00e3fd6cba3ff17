"""Ctrl-C just before the reply to a registration or a binding loses nothing that the reply holds."""

import os
import signal
import time

from standins.pingam import nodes
from support.bindings import APPLICATION, binding, signing
from support.journeys import ping_fixture, use_key  # noqa: F401
from support.rebinding import listed


def interrupted_before_the_reply(ping, journey, *arguments):
    def interrupt(server, request):
        response = server.answer(request)
        os.kill(process.pid, signal.SIGINT)
        time.sleep(0.3)
        return response

    ping.am.inject(interrupt, "POST .*/authenticate", skip=1)
    process = ping.keyway.start(*ping.command(journey), *arguments)
    return process.wait()


def test_the_recovery_codes_are_shown(ping):
    use_key(ping.keyway)
    journey = [nodes.AsUser("alice"), nodes.WebAuthnRegistration(), nodes.RecoveryCodeDisplay()]
    result = interrupted_before_the_reply(ping, journey)
    assert result.returncode == 130
    assert all(code in result.stderr for code in ping.alice.webauthn_devices[0].recovery_codes)


def test_the_binding_is_noted_and_the_session_is_printed(ping):
    assert ping.user_of(interrupted_before_the_reply(ping, binding(), *APPLICATION)) == "alice"
    assert [key["confirmed"] for key in listed(ping)] == [True]
    ping.login(signing()).ok()
