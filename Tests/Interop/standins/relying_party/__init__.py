"""A WebAuthn relying party, written from the specification alone, with a switch for each mistake in `FAULTS`.

    party = RelyingParty(Settings(user_verification="required", fault="origin-prefix"))
    keyway_webauthn.check(Driver(party), origin=party.settings.origin)        # in this process

    with Site(party) as site:                                                 # or over HTTP, through curl
        keyway("check", "--origin", party.settings.origin, "--", *site.driver)

Its origin is only a name: nothing is sent there. Numbers in comments are the steps of WebAuthn Level 3, 7.1 and 7.2.
"""

from .drivers import Driver, Site
from .faults import FAULTS
from .party import RelyingParty
from .settings import Settings

__all__ = ["FAULTS", "Driver", "RelyingParty", "Settings", "Site"]
