"""An interrupt says when the server may already have acted."""

import signal

from standins.pingam import nodes
from standins.web import faults
from support.journeys import ping_fixture  # noqa: F401


def test_after_a_request_that_may_change_something(ping):
    ping.am.inject(faults.hang, "POST .*/authenticate")
    run = ping.keyway.start(*ping.command([nodes.AsUser("alice")]))
    ping.am.wait_until(lambda: ping.am.seen("POST .*/authenticate"))

    run.stop(signal.SIGINT).fails(130, "interrupted", "hint: the server may have acted")
