"""The mistakes that can be planted, one at a time, each with the cases of `keyway check` that are meant to catch it."""

from typing import NamedTuple


class Fault(NamedTuple):
    """A case is written NAME, for each ceremony that it has, or NAME/CEREMONY. In `related`, `*` is any text."""

    verdict: str
    meant: list[str]  # Each must get `verdict`.
    related: list[str]  # The same mistake is behind these, so they may object too. No other case may.
    settings: dict  # The policy under which the mistake shows.
    expect: dict  # The policy that the developer declares.


def _fault(verdict):
    def make(meant, related="", expect=None, **settings):
        return Fault(verdict, meant.split(), related.split(), settings, expect or {})

    return make


fails, warns = _fault("fail"), _fault("warn")

FAULTS = {
    # The options.
    "challenge-short": warns("options-challenge-length"),
    "challenge-constant": fails("options-challenge-fresh", "challenge-other-visitor challenge-reused replay"),
    "handle-is-email": fails("options-user-id"),
    "handle-too-long": fails("options-user-id"),
    "rp-id-of-other-site": fails("options-rp-id", rp_id="example.org"),
    # The envelope: closed enumerations, and members taken for granted.
    "ids-uncompared": warns("id-mismatch"),
    "attachment-closed": warns("attachment-unknown"),
    "transports-closed": warns("transports-unknown"),
    "members-assumed": fails("other-ceremony"),
    # The client data.
    "bom-refused": warns("client-data-bom"),
    "json-error-uncaught": fails("client-data-not-json"),
    "client-data-closed": fails("client-data-extra-member"),
    "client-data-rewritten": fails("client-data-respelled/sign-in", "client-data-bom/sign-in"),
    "type-unchecked": fails("type-swapped type-unknown"),
    "type-either": fails("type-swapped"),
    "type-if-present": fails("type-unknown"),
    # Comparing the challenge.
    "challenge-unchecked": fails(
        "challenge-wrong challenge-empty challenge-prefix",
        "challenge-padded challenge-unissued challenge-reused challenge-other-visitor challenge-other-ceremony",
    ),
    "challenge-if-present": fails("challenge-empty"),
    "challenge-zipped": fails("challenge-prefix"),
    "challenge-decoded": warns("challenge-padded"),
    # Keeping the challenge.
    "challenge-if-pending": fails(
        "challenge-unissued", "challenge-reused replay challenge-other-visitor challenge-other-ceremony"
    ),
    "challenge-kept": fails("challenge-reused replay"),
    "challenge-in-cookie": fails("replay", "challenge-reused"),
    "challenge-global": fails("challenge-other-visitor"),
    "challenge-one-slot": fails("challenge-other-ceremony"),
    # The origin, and frames.
    "origin-unchecked": fails("origin-foreign origin-lookalike origin-missing origin-http origin-unknown-app"),
    "origin-if-present": fails("origin-missing"),
    "origin-prefix": fails("origin-lookalike"),
    "origin-suffix": fails("origin-lookalike"),
    "origin-host-only": fails("origin-http"),
    "origin-any-app": fails("origin-unknown-app"),
    "origin-first-only": fails("origin-second", origins=("https://login.example.com", "https://eu.login.example.com")),
    "cross-origin-required": fails("cross-origin-absent"),
    "frames-unchecked": fails("cross-origin", expect={"cross-origin": "refuse"}),
    "top-origin-unchecked": fails(
        "top-origin-foreign", expect={"top-origin-foreign": "refuse"}, top_origins=("https://shop.example.net",)
    ),
    # The attestation object and the authenticator data.
    "cbor-error-uncaught": fails("cbor-truncated", "cbor-duplicate-key"),
    "cbor-last-key-wins": warns("cbor-duplicate-key"),
    "credential-data-assumed": fails("credential-data-missing"),
    "length-unchecked": fails("auth-data-short/sign-in", checks_counter=False),
    "trailing-ignored": warns("auth-data-trailing"),
    "extensions-unparsed": fails("extension-unasked", expect={"extension-unasked": "accept"}),
    "rp-id-unchecked": fails("rp-id-foreign rp-id-neighbour appid-unrequested"),
    "rp-id-parent": fails("rp-id-neighbour"),
    "appid-trusted": fails("appid-unrequested"),
    # The flags.
    "presence-unchecked": fails("presence-missing"),
    "presence-from-verification": fails("presence-missing"),
    "verification-unchecked": fails("verification-missing", user_verification="required"),
    "verification-always": warns("verification-optional"),
    "backup-flags-unchecked": fails("backed-up-not-eligible"),
    "backup-flag-not-stored": fails("synced-passkey-signs-in", same_backup_eligibility=True),
    # The key.
    "algorithm-unchecked": fails("algorithm-not-offered"),
    "rsa-unverifiable": fails("algorithm-each/sign-in", "algorithm-each"),
    "curve-unchecked": warns("key-wrong-curve"),
    "key-stored-unread": warns("key-off-curve"),
    # Attestation.
    "format-falls-through": fails("format-unknown"),
    "format-any-case": fails("format-unknown"),
    "none-statement-ignored": warns("none-with-statement"),
    "attestation-unverified": fails("attestation-bad-signature", attestation="direct"),
    "attestation-unverified-unasked": warns("attestation-bad-signature"),
    "attestation-algorithm-ignored": fails("attestation-wrong-algorithm", attestation="direct"),
    "aaguid-unchecked": fails("attestation-wrong-aaguid", attestation="direct"),
    # Storing the credential.
    "id-cut-to-column": fails("id-longest/sign-in", "id-longest"),
    "id-unbounded": warns("id-too-long"),
    "id-overwritten": fails("id-taken owner-survives"),
    "id-unique-in-account": fails("id-taken"),
    "id-shared-with-same-key": fails("id-taken"),
    "second-replaces-first": fails("second-credential/sign-in", "second-credential"),
    "stored-before-verified": fails(
        "format-unknown",
        "refused-not-stored none-with-statement attestation-bad-signature attestation-wrong-algorithm"
        " attestation-wrong-aaguid id-too-long id-mismatch/registration",
    ),
    "stored-before-client-data": fails(
        "refused-not-stored",
        "type-*/registration challenge-*/registration origin-*/registration client-data-not-json/registration"
        " id-mismatch/registration",
    ),
    # Whose credential it is.
    "allow-list-unchecked": warns("credential-not-listed"),
    "lookup-uncaught": fails("credential-unknown", "refused-not-stored id-mismatch/sign-in"),
    "owner-unchecked": fails("credential-of-other-account", "credential-not-listed"),
    "signs-in-owner": warns("credential-of-other-account", "credential-not-listed"),
    "handle-trusted": fails("user-handle-of-other-account"),
    "handle-ignored": warns("user-handle-of-other-account"),
    "handle-optional": warns("user-handle-missing"),
    "handle-required": fails("user-handle-optional"),
    # The signature.
    "signature-unchecked": fails(
        "signature-wrong signature-empty signature-stale", "signature-raw counter-after-refusal"
    ),
    "session-set-first": fails("signature-wrong", "signature-empty signature-stale signature-raw"),
    "signature-if-present": fails("signature-empty"),
    "signature-zero": fails("signature-empty"),
    "signature-any-form": warns("signature-raw"),
    "signature-low-s-only": fails("signature-odd-form"),
    "signature-unpadded": fails("signature-odd-form"),
    # The counter.
    "counter-zero-refused": fails("counter-always-zero"),
    "counter-signed": fails("counter-large"),
    "counter-stored-first": fails("counter-after-refusal"),
    "counter-may-repeat": fails("counter-not-raised", expect={"counter-not-raised": "refuse"}),
    "counter-not-stored": fails("counter-not-raised", expect={"counter-not-raised": "refuse"}),
}
