"""A strict stand-in for PingAM: journeys, sessions and devices, on loopback under TLS.

    from standins.pingam import PingAM, nodes

    with PingAM("7.1", mode="script") as am:                     # any of VERSIONS (or "6.5.0", "7.2"...) and MODES
        alice = am.add_user("alice", "correct horse")
        am.journey("Register", nodes.Login(), nodes.WebAuthnRegistration(), nodes.RecoveryCodeDisplay())
        am.journey(
            "SignIn",
            nodes.Username(),
            nodes.WebAuthnAuthentication(recovery_button=True).on(recoveryCode=[nodes.RecoveryCodeCollector()]),
        )
        run("keyway", "journey", "login", "--server", am.base_url, "--realm", am.realm, "--ca-file", am.ca_file,
            "--journey", "Register", "--answers", file_holding({"User Name": "alice", "Password": "correct horse"}))

        assert am.last("WebAuthnRegistration").outcome == "success"
        assert alice.webauthn_devices[0].name == "New Security Key"
        assert am.complaints == []

A journey is its nodes in order. The outcomes "success", "true" and "outcome" go on to the next node, and any other
fails the journey, unless `.on(outcome=[nodes])` gives it a branch. After a branch the journey goes on.

What the server saw:
    am.outcomes, am.last(NAME)   an Outcome for each node that ended: `outcome` ("threw" if it threw) and `details`
    am.answers                   the last value that each plain callback got, by prompt
    am.users, am.sessions        users by name, with `webauthn_devices` and `bound_devices`; users by token
    am.emails                    the resume links that `nodes.Suspend` sent
    am.requests, am.complaints   see `standins.web`

Without HTTP, for `keyway journey answer`: `step = am.start("SignIn")`, then `am.submit(answered_step)`.
Without a journey: `am.open_session(alice)` returns a token.

Faults:
    HTTP faults                  `am.inject`: an HTML page, a drop, a redirect, a huge body; see `standins.web`
    an untrusted certificate     leave out `am.ca_file`; or `PingAM(certificate="expired")`, or "wrong-host"
    a wrong realm or journey     ask for any other
    an expired journey or link   `nodes.Expire()`, or `am.expire_journeys()`
    a step repeated for ever     `nodes.Forever(nodes.Username())`
    an unknown callback          `nodes.Unknown("ReCaptchaCallback")`

Where AM's behaviour is unconfirmed, this server takes the reading that is hardest on the client: it wants the
load-balancer cookie, `noSession` and `ForceAuth` on every request, and each step back unchanged but for its inputs.
"""

from . import nodes
from .server import MODES, VERSIONS, PingAM

__all__ = ["MODES", "VERSIONS", "PingAM", "nodes"]
