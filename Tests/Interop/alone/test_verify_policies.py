"""What `keyway verify` leaves to the site: frames, and a change of backup eligibility."""

import json

import cbor2
import pytest

from support import b64url
from support.attestations import EXPECTED, Registration, client_data

SHOP, BLOG = "https://shop.example.net", "https://blog.example.net:8443"
FRAMES = ["--allow-top-origin", "https://SHOP.example.net:443/", "--allow-top-origin", BLOG]
SAME = "--same-backup-eligibility"
PRESENT, ELIGIBLE, ATTESTED = 0x01, 0x08, 0x40


def stored(keyway, document):
    (file := keyway.folder / "record.json").write_text(json.dumps(document))
    return ["--registration", file]


@pytest.mark.parametrize(
    ("members", "refusal"),
    [
        ({}, None),
        ({"crossOrigin": False}, None),
        ({"crossOrigin": True, "topOrigin": SHOP}, None),
        ({"crossOrigin": True, "topOrigin": BLOG}, None),
        ({"crossOrigin": True, "topOrigin": SHOP + ".other.test"}, "other.test"),
        ({"crossOrigin": True, "topOrigin": "https://blog.example.net"}, BLOG),
        ({"crossOrigin": False, "topOrigin": "https://other.test"}, "other.test"),
        ({"crossOrigin": True}, "did not name"),
        ({"crossOrigin": True, "topOrigin": [SHOP]}, "did not name"),
        ({"origin": SHOP}, "the response's origin"),
    ],
)
def test_a_frame_must_be_inside_a_named_site(keyway, members, refusal):
    made = Registration("none", client_data=client_data("webauthn.create", **members))
    for response, arguments in [(made.json(), []), (made.assertion(**members), stored(keyway, made.json()))]:
        result = keyway("verify", *EXPECTED, *FRAMES, *arguments, input=response)
        result.fails(8, refusal) if refusal else result.ok()


def test_top_origins_are_checked_before_use(keyway):
    response = Registration("none").json()
    keyway("verify", *EXPECTED, *FRAMES, "--allow-cross-origin", input=response).fails(2, "accepts any site")
    assert keyway("verify", *EXPECTED, "--allow-top-origin", "https://", input=response).returncode == 2


@pytest.mark.parametrize("as_record", [False, True])
@pytest.mark.parametrize(("first", "later"), [(0, ELIGIBLE), (ELIGIBLE, 0)])
def test_a_change_of_backup_eligibility_is_shown_or_refused(keyway, first, later, as_record):
    made = Registration("none", flags=PRESENT | ATTESTED | first)
    record = keyway("verify", *EXPECTED, SAME, "--json", input=made.json()).json() if as_record else made.json()

    def sign_in(flag, counter, *arguments):
        assertion = made.assertion(PRESENT | flag, counter)
        return keyway("verify", *EXPECTED, *stored(keyway, record), *arguments, input=assertion)

    # Each record leads to the next, and the flag is still compared with the registration's.
    for counter in (1, 2):
        assert sign_in(first, counter, SAME, "--json").json()["backupEligibilityChanged"] is False
        assert "changed" not in sign_in(first, counter).ok().stdout
        assert "changed since registration" in sign_in(later, counter).ok().stdout
        sign_in(later, counter, SAME).fails(8, "backup eligibility", "at registration")
        record = sign_in(later, counter, "--json").json()
        assert (record["backupEligible"], record["backupEligibilityChanged"]) == (bool(later), True)


def test_an_unknown_backup_eligibility_is_not_guessed(keyway):
    made = Registration("none")
    key = b64url(cbor2.dumps(made.cose))
    bare = stored(keyway, {"credentialId": b64url(made.id), "publicKey": key, "signCount": 0})
    for arguments in (["--public-key", key], bare):
        command = ["verify", *EXPECTED, *arguments]
        keyway(*command, SAME, input=made.assertion()).fails(2, SAME, "backupEligible")
        assert "backupEligibilityChanged" not in keyway(*command, "--json", input=made.assertion(0x09)).json()
