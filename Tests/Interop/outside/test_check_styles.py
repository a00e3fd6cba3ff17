"""`keyway check` on small servers around py_webauthn, in styles that the planted-fault server does not have."""

import json
import os
from collections import Counter

import pytest
import webauthn
from webauthn.helpers import base64url_to_bytes
from webauthn.helpers.structs import AttestationConveyancePreference, PublicKeyCredentialDescriptor

from keyway_webauthn import KeywayError, check
from support.reports import by_name, having

pytestmark = pytest.mark.usefixtures("make_key")


class Shop:
    """A right server, which is its own driver. Its sign-in names the account, and has an allow list."""

    rp_id, origins, attestation = "example.com", ["https://login.example.com"], "none"

    def __init__(self):
        self.handles, self.credentials, self.pending = {}, {}, {}

    def begin_registration(self, visitor, account):
        options = webauthn.generate_registration_options(
            rp_id=self.rp_id,
            rp_name="Shop",
            user_name=account,
            user_id=self.handles.setdefault(account, os.urandom(16)),
            attestation=AttestationConveyancePreference(self.attestation),
        )
        return self.issue(visitor, "registration", options, account)

    def begin_sign_in(self, visitor, account):
        allowed = [PublicKeyCredentialDescriptor(identifier) for identifier in self.owned(account)]
        options = webauthn.generate_authentication_options(rp_id=self.rp_id, allow_credentials=allowed)
        return allowed and self.issue(visitor, "sign-in", options, account)

    def finish_registration(self, visitor, _, response):
        try:
            account, expected = self.spend(visitor, "registration", response)
            verified = webauthn.verify_registration_response(credential=response, **expected)
            assert verified.credential_id not in self.credentials and self.admits(account, verified)
        except Exception:
            return False
        self.credentials[verified.credential_id] = (account, verified.credential_public_key)
        return True

    def finish_sign_in(self, visitor, _, response):
        try:
            account, expected = self.spend(visitor, "sign-in", response)
            owner, key = self.credentials[base64url_to_bytes(response["rawId"])]
            webauthn.verify_authentication_response(
                credential=response, credential_public_key=key, credential_current_sign_count=0, **expected
            )
        except Exception:
            return None
        return owner == account and account

    def owned(self, account):
        return [identifier for identifier, (owner, _) in self.credentials.items() if owner == account]

    def admits(self, account, verified):
        return True

    def slot(self, visitor, ceremony):
        return visitor["session"], ceremony

    def issue(self, visitor, ceremony, options, account):
        visitor.setdefault("session", os.urandom(16).hex())
        self.pending[self.slot(visitor, ceremony)] = (account, options.challenge)
        return webauthn.options_to_json(options)

    def spend(self, visitor, ceremony, response):
        account, challenge = self.pending.pop(self.slot(visitor, ceremony))
        origins = self.expected_origins(client_data(response)["origin"])
        return account, {"expected_challenge": challenge, "expected_rp_id": self.rp_id, "expected_origin": origins}

    def expected_origins(self, sent):
        return self.origins


class OneCredential(Shop):
    def admits(self, account, verified):
        return not self.owned(account)


class SignUpOnce(Shop):
    def begin_registration(self, visitor, account):
        return account not in self.handles and super().begin_registration(visitor, account)


class Capitals(Shop):
    def finish_sign_in(self, *arguments):
        return (super().finish_sign_in(*arguments) or "").upper()


def client_data(response):
    return json.loads(base64url_to_bytes(response["response"]["clientDataJSON"]))


def run(server, *cases, **options):
    return by_name(check(server, origin=server.origins, cases=cases or None, **options).cases)


@pytest.mark.parametrize("style", [Shop, OneCredential, SignUpOnce, Capitals])
def test_a_right_server_has_no_failure(style):
    entries = run(style())
    assert having(entries, "fail") == {}
    assert len(having(entries, "pass")) > 70


@pytest.mark.parametrize("has_certificate", [True, False])
def test_the_baseline_finds_the_attestation_that_the_server_insists_on(has_certificate):
    class Attested(Shop):
        attestation = "direct"

        def admits(self, account, verified):
            return verified.fmt == "packed" and (b"x5c" in verified.attestation_object) == has_certificate

    assert len(having(run(Attested(), "baseline"), "pass")) == 2


def test_a_prefix_is_caught_on_an_origin_with_a_port():
    class Prefix(Shop):
        rp_id, origins = "localhost", ["http://localhost:8000"]

        def expected_origins(self, sent):
            return sent if sent.startswith(self.origins[0]) else self.origins

    assert len(having(run(Prefix(), "origin-lookalike"), "fail")) == 2


def test_a_declared_origin_is_not_sent_as_a_wrong_one():
    server = Shop()
    server.origins = [*Shop.origins, "https://example.com"]
    assert len(having(run(server, "origin-subdomain", expect={"origin-subdomain": "refuse"}), "pass")) == 2


def test_one_slot_for_both_ceremonies_is_caught_with_one_credential():
    class OneSlot(OneCredential):
        def slot(self, visitor, ceremony):
            return visitor["session"]

    entries = run(OneSlot(), "challenge-other-ceremony")
    assert [entry["verdict"] for entry in entries.values()] == ["skip", "fail"]


def test_a_made_up_challenge_is_caught_where_the_session_names_the_account():
    class Trusting(Shop):
        def spend(self, visitor, ceremony, response):
            account, expected = super().spend(visitor, ceremony, response)
            self.pending[self.slot(visitor, ceremony)] = (account, None)
            expected["expected_challenge"] = expected["expected_challenge"] or base64url_to_bytes(
                client_data(response)["challenge"]
            )
            return account, expected

    assert len(having(run(Trusting(), "challenge-unissued"), "fail")) == 2


def test_a_right_response_comes_after_ten_refusals_at_most():
    outcomes = []

    class Watched(Shop):
        def finish_registration(self, *arguments):
            outcomes.append(super().finish_registration(*arguments))
            return outcomes[-1]

        def begin_sign_in(self, visitor, account):
            options = webauthn.generate_authentication_options(rp_id=self.rp_id)
            return account and self.issue(visitor, "sign-in", options, account)

        def finish_sign_in(self, *arguments):
            outcomes.append(super().finish_sign_in(*arguments))
            return outcomes[-1]

    run(Watched(), "type-unknown", "challenge-empty", "origin-lookalike", "origin-foreign", "refused-not-stored")
    refusals = "".join(" " if outcome else "x" for outcome in outcomes).split()
    assert 8 < max(map(len, refusals)) <= 10


def test_a_lock_out_proves_nothing():
    refusals = Counter()

    class Locking(Shop):
        def finish_sign_in(self, visitor, account, response):
            name = refusals[account] < 3 and super().finish_sign_in(visitor, account, response)
            refusals[account] += not name
            return name

    with pytest.raises(KeywayError, match="proves nothing"):
        run(Locking(), "signature-wrong", "signature-empty", "signature-stale")


def test_a_driver_that_gives_a_document_for_the_name_is_told_so():
    class Document(Shop):
        def finish_sign_in(self, *arguments):
            return json.dumps({"user": super().finish_sign_in(*arguments)})

    with pytest.raises(KeywayError, match=r"names an account failed \(the driver gave .*user.* as the account's name"):
        run(Document())
