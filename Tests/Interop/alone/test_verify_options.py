"""`keyway verify --options`, and what a refusal shows."""

import json

import pytest

from support import b64url
from support.attestations import CHALLENGE, EXPECTED, RP_ID, Registration, client_data, sha256

MADE = Registration("packed")
REQUEST = {"challenge": b64url(CHALLENGE), "rpId": RP_ID}
CREATION = {
    "challenge": b64url(CHALLENGE),
    "rp": {"id": RP_ID, "name": "Example"},
    "user": {"id": "AQ", "name": "alice"},
    "pubKeyCredParams": [{"type": "public-key", "alg": -7}],
}


@pytest.fixture
def verify(keyway):
    (keyway.folder / "stored.json").write_text(json.dumps(MADE.json()))

    def verify(options, response, *arguments, **settings):
        (keyway.folder / "options.json").write_text(json.dumps(options))
        stored = ["--registration", keyway.folder / "stored.json"] if "signature" in response["response"] else []
        return keyway(
            "verify", "--options", keyway.folder / "options.json", *stored, *arguments, input=response, **settings
        )

    return verify


def test_options_stand_in_for_the_flags(verify):
    verify({"publicKey": CREATION}, MADE.json()).ok()
    verify({"publicKey": REQUEST}, MADE.assertion()).ok()
    verify(REQUEST, MADE.assertion(), *EXPECTED).ok()


def test_options_are_found_inside_a_servers_reply(verify):
    verify({"data": {"creation_options": {"publicKey": CREATION}}}, MADE.json()).ok()
    verify({"response": {"credential_options": json.dumps(REQUEST)}}, MADE.assertion()).ok()


def test_the_response_must_be_of_their_kind(verify):
    verify(REQUEST, MADE.json()).fails(8, "is a registration", "ask for an assertion")
    verify(CREATION, MADE.assertion()).fails(8, "is an assertion", "ask for a registration")


def test_their_verification_level_counts(verify):
    verify({**CREATION, "authenticatorSelection": {"userVerification": "required"}}, MADE.json()).fails(
        8, "verification"
    )
    verify({**REQUEST, "userVerification": "required"}, MADE.assertion()).fails(8, "verification")
    verify({**REQUEST, "userVerification": "required"}, MADE.assertion(flags=0x05)).ok()
    verify({**REQUEST, "userVerification": "discouraged"}, MADE.assertion(), "--require-verification").fails(
        8, "verification"
    )


def test_their_algorithms_count(verify):
    verify({**CREATION, "pubKeyCredParams": [{"type": "public-key", "alg": -8}]}, MADE.json()).fails(
        8, "ES256", "EdDSA"
    )
    verify({**CREATION, "pubKeyCredParams": []}, MADE.json()).ok()


def test_their_allow_list_counts(verify):
    other, own = ({"type": "public-key", "id": b64url(id)} for id in (b"another", MADE.id))
    verify({**REQUEST, "allowCredentials": [other]}, MADE.assertion()).fails(8, "allow list", other["id"], own["id"])
    verify({**REQUEST, "allowCredentials": [other, own]}, MADE.assertion()).ok()


def test_the_origin_comes_from_the_environment_only_with_options(keyway, verify):
    env = {"KEYWAY_ORIGIN": "https://login.example.com"}
    verify(REQUEST, MADE.assertion(), env=env).fails(8, '"https://example.com"', "https://login.example.com")
    verify(REQUEST, MADE.assertion(), "--origin", "https://example.com", env=env).ok()
    keyway("verify", *EXPECTED, input=MADE.json(), env=env).ok()


def test_options_without_an_rp_id_are_for_the_origin(verify):
    options = {"challenge": b64url(CHALLENGE)}
    verify(options, MADE.assertion(), "--origin", "https://example.com").ok()
    verify(options, MADE.assertion(), "--rp", RP_ID).ok()
    verify(options, MADE.assertion()).fails(2, "no rp id")


def test_flags_may_not_contradict_the_options(verify):
    verify(REQUEST, MADE.assertion(), "--challenge", "AAAA").fails(2, "--challenge")
    verify(REQUEST, MADE.assertion(), "--rp", "other.example").fails(2, RP_ID, "other.example")
    verify({**CREATION, "user": {"name": "alice"}}, MADE.json()).fails(2, "user.id")


def test_a_refusal_shows_both_values(keyway, verify):
    verify({**REQUEST, "challenge": "AAAA"}, MADE.assertion()).fails(8, "AAAA", b64url(CHALLENGE))
    wrong_site = ["verify", "--rp", "other.example", "--challenge", b64url(CHALLENGE), "--origin"]
    keyway(*wrong_site, "https://example.com", input=MADE.json()).fails(8, "other.example", '"example.com"')
    elsewhere = Registration("none", client_data=client_data("webauthn.create", origin="https://other.example"))
    keyway(*wrong_site, "https://other.example", input=elsewhere.json()).fails(8, sha256(RP_ID.encode()).hex())

    error = json.loads(verify({**REQUEST, "challenge": "AAAA"}, MADE.assertion(), "--json").stderr)
    assert (error["expected"], error["actual"]) == ("AAAA", b64url(CHALLENGE))


def test_a_challenge_encoded_twice_is_recognised(verify):
    twice = Registration(
        "none", client_data=client_data("webauthn.create", challenge=b64url(b64url(CHALLENGE).encode()))
    )
    verify(CREATION, twice.json()).fails(8, "base64 text")


@pytest.mark.parametrize(
    "origin",
    [
        "chrome-extension://abcdefghijklmnop",
        "moz-extension://1f2e-AB",
        "android:apk-key-hash:Ab/c+",
        "app:name",
        "file://",
    ],
)
def test_an_origin_that_is_not_a_web_origin_is_compared_as_text(keyway, origin):
    response = Registration("none", client_data=client_data("webauthn.create", origin=origin)).json()
    keyway("verify", *EXPECTED, "--origin", origin, input=response).ok()
    keyway("verify", *EXPECTED, "--origin", origin + "/", input=response).fails(8, "origin")
    keyway("verify", *EXPECTED, "--origin", origin.upper(), input=response).fails(8, "origin")


@pytest.mark.parametrize("origin", ["example.com", "localhost:8000", "localhost:8000/login"])
def test_an_origin_without_its_scheme_is_a_mistake(keyway, origin):
    keyway("verify", *EXPECTED, "--origin", origin, input=MADE.json()).fails(2, "https://")
