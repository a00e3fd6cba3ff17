"""`keyway check` finds no fault in a server that leaves every check of a response to `keyway verify`."""

import json

import pytest

from standins.relying_party import RelyingParty, Settings, Site
from standins.relying_party.settings import REGISTRATION, SIGN_IN, require
from support import unb64url
from support.reports import check, having

SETTINGS = Settings(
    origins=("https://login.example.com", "https://example.com"),
    rp_id="example.com",
    algorithms=(-7, -8, -35, -36, -37, -47, -53, -257),
    user_verification="required",
    attestation="direct",
)
POLICIES = ["--allow-top-origin", "https://shop.example.net", "--same-backup-eligibility"]
REFUSED = ["cross-origin", "top-origin-foreign", "backup-eligibility-changed", "counter-not-raised"]


class Verifying(RelyingParty):
    """Keeps the stand-in's accounts, sessions and options."""

    def __init__(self, keyway):
        super().__init__(SETTINGS)
        self.keyway = keyway

    def _begin(self, kind, session, options, **state):
        options = super()._begin(kind, session, options, **state)
        session.pending[kind] = (options, state["account"])
        return options

    def _finish_registration(self, session, sent):
        require(REGISTRATION in session.pending, "no ceremony")
        options, account = session.pending.pop(REGISTRATION)
        record = self._verify(sent, options=options)
        identifier = unb64url(record["credentialId"])
        require(identifier not in self.database.credentials, "the id is taken")
        account.credentials[identifier] = self.database.credentials[identifier] = record
        return {}

    def _finish_sign_in(self, session, sent):
        require(SIGN_IN in session.pending, "no ceremony")
        options, _ = session.pending.pop(SIGN_IN)
        record = self.database.credentials.get(unb64url(sent["id"]))
        require(record, "unknown credential")
        record.update(self._verify(sent, options=options, registration=record))
        session.signed_in = self.database.handles[unb64url(record["userId"])]
        return {}

    def _verify(self, sent, **files):
        arguments = [word for origin in SETTINGS.origins for word in ("--origin", origin)]
        for option, document in files.items():
            (self.keyway.folder / option).write_text(json.dumps(document))
            arguments += [f"--{option}", self.keyway.folder / option]
        result = self.keyway("verify", "--json", *POLICIES, *arguments, input=sent)
        require(result.returncode not in (2, 8), result.stderr)
        return result.json()


@pytest.mark.slow
def test_check_finds_no_fault_in_it(keyway):
    with Site(Verifying(keyway)) as site:
        entries = check(keyway, SETTINGS.origins, site.driver, expect=dict.fromkeys(REFUSED, "refuse"))
    assert having(entries, "fail", "warn") == {}
    assert len(having(entries, "pass")) > 90
