"""After an interrupt, a reply that cannot be had twice is awaited, or the error says that the server may have acted."""

import json
import signal
import time

from standins.okta import ENROLL
from standins.pingam import nodes
from standins.signin import TOKEN
from standins.web import faults
from support.journeys import ping_fixture, use_key  # noqa: F401

pytest_plugins = ["support.okta", "support.signin"]


class InterruptBeforeReply:
    """A fault: the request takes effect, `process` gets Ctrl-C, and the reply follows."""

    def __call__(self, server, request):
        response = server.answer(request)
        self.process.signal(signal.SIGINT)
        time.sleep(0.5)
        return response


def test_after_a_request_that_may_change_something(ping):
    ping.am.inject(faults.hang, "POST .*/authenticate")
    run = ping.keyway.start(*ping.command([nodes.AsUser("alice")]))
    ping.am.wait_until(lambda: ping.am.seen("POST .*/authenticate"))

    run.stop(signal.SIGINT).fails(130, "interrupted", "hint: the server may have acted")


def test_an_enrollment_is_kept(okta, org):
    org.inject(fault := InterruptBeforeReply(), ENROLL)
    fault.process = okta.start("enroll", *okta.naming_the_org, "--platform", "ios", token_of=okta.ada)
    fault.process.wait().ok()

    okta("approve", org.challenge(okta.ada.enrollment).id).ok()


def test_the_tokens_of_a_sign_in_are_kept(okta_site):
    okta_site.server.inject(fault := InterruptBeforeReply(), TOKEN)
    fault.process = okta_site.keyway.start(*okta_site.command, *okta_site.app, "--output", okta_site.file)
    fault.process.wait().ok()

    okta_site.check_tokens(okta_site.saved())


def test_recovery_codes_are_shown(ping):
    use_key(ping.keyway)
    ping.am.inject(fault := InterruptBeforeReply(), "POST .*/authenticate", skip=1)
    journey = [nodes.AsUser("alice"), nodes.WebAuthnRegistration(), nodes.RecoveryCodeDisplay("Codes")]
    fault.process = ping.keyway.start(*ping.command(journey), "--json")
    result = fault.process.wait()

    shown = [json.loads(line).get("codes") for line in result.stderr.splitlines()]
    assert result.returncode == 130 and ping.alice.webauthn_devices[0].recovery_codes in shown
