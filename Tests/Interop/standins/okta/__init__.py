"""A strict stand-in for an Okta org with a custom push authenticator, on loopback under TLS.

    from standins.okta import ANSWER, BAD_CHALLENGES, PULL, OktaOrg, errors
    from standins.web import faults

    with OktaOrg() as org:
        ada = org.add_user("ada@acme.example")
        run("keyway", "okta", "enroll", "--org", org.url, "--client-id", org.client_id, "--ca-file", org.ca_file,
            "--platform", "ios", env={"KEYWAY_OKTA_TOKEN": org.access_token(ada)})

        challenge = org.challenge(ada.enrollment, user_verification="REQUIRED", binding_message="Pay 12 EUR")
        run("keyway", "okta", "approve", challenge.id, "--ca-file", org.ca_file)

        assert (challenge.answer.consent, challenge.answer.amr) == ("APPROVED_USER_VERIFICATION", ["pin"])
        assert org.complaints == []

Signing in, with no token given. The user is `org.sign_in.user`, or else the first; see `SignIn` for the switches.
    device grant    succeeds at once, after any errors in `org.sign_in.device_errors`, such as "slow_down"
    code and PKCE   pass `org.sign_in.redirect_uri`, then play the browser: `org.sign_in.browse(printed_url)`

What the org holds and saw:
    org.enrollments, org.devices    in order of arrival; `ada.enrollment` is her latest. See `records.py`
    challenge.answer, .attempts     the accepted Answer or None; every request that tried to answer
    challenge.payload               what a push notification would carry
    org.tokens                      every access token issued, by its text
    org.requests, org.complaints    see `standins.web`; `org.seen(ENROLL)` picks out one endpoint's requests

Faults:
    org.bad_challenge(enrollment, kind)    for kind in BAD_CHALLENGES; its `app` is text that must never be shown
    org.rotate_signing_key()               later challenges carry a new `kid`
    ada.status, device.status, enrollment.status = "SUSPENDED" or "DELETED"    gives the matching error from then on
    org.tokens.clear()                     revokes every token
    org.inject(errors.api("E0000180"), PULL)    any of `errors.API`; also `oauth`, `rate_limited`, `stale_sign_in`...
    org.inject(faults.drop_after_effect, ANSWER)    also `drop`, `empty(503)`, `edited(...)`; see `standins.web`

Requests are also validated against Okta's schema if KEYWAY_TEST_DATA has it; `org.schema.present` says so.
"""

from . import errors
from .challenges import BAD_CHALLENGES
from .org import ANSWER, DELETE, DISCOVERY, ENROLL, KEYS, ORGANIZATION, PULL, TOKEN, UPDATE, OktaOrg
from .records import MAINTENANCE_MANAGE, MAINTENANCE_READ, MANAGE

__all__ = [
    "ANSWER",
    "BAD_CHALLENGES",
    "DELETE",
    "DISCOVERY",
    "ENROLL",
    "KEYS",
    "MAINTENANCE_MANAGE",
    "MAINTENANCE_READ",
    "MANAGE",
    "ORGANIZATION",
    "PULL",
    "TOKEN",
    "UPDATE",
    "OktaOrg",
    "errors",
]
