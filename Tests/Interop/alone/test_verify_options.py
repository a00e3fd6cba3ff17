"""`keyway verify --options`, and what a refusal shows."""

import json

import pytest

from support import b64url
from support.attestations import CHALLENGE, CREATION, EXPECTED, RP_ID, Registration, client_data, sha256

MADE = Registration("packed")
REQUEST = {"challenge": b64url(CHALLENGE), "rpId": RP_ID}


@pytest.fixture
def verify(keyway):
    (keyway.folder / "stored.json").write_text(json.dumps(MADE.json()))

    def verify(options, response, *arguments, **settings):
        (keyway.folder / "options.json").write_text(json.dumps(options))
        stored = ["--registration", keyway.folder / "stored.json"] if "signature" in response["response"] else []
        stored = [] if "--registration" in arguments else stored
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


@pytest.mark.parametrize(
    "slip",
    [
        {"userVerification": "Required"},
        {"userVerification": " REQUIRED "},
        {"userVerification": True},
        {"user_verification": "required"},
        {"userVerfication": "required"},
        {"requireUserVerification": True},
        {"userVerification": "preferred", "UserVerification": "required"},
        {"AuthenticatorSelection": {"UserVerification": "Required"}},
    ],
    ids=json.dumps,
)
def test_verification_counts_however_it_is_spelt(verify, slip):
    verify({**REQUEST, **slip}, MADE.assertion()).fails(8, "verification is required")
    verify({**REQUEST, **slip}, MADE.assertion(flags=0x05)).ok()
    verify({**CREATION, **slip}, MADE.json()).fails(8, "verification is required")


def test_verification_counts_wherever_it_is_put(verify):
    selection = {"authenticatorSelection": {"userVerification": "Required"}}
    verify({**CREATION, **selection}, MADE.json()).fails(8, "verification is required")
    beside = {"publicKey": REQUEST, "userVerification": "required"}
    for reply in (beside, {"data": [beside]}):
        verify(reply, MADE.assertion()).fails(8, "is required")
    verify({**REQUEST, "userVerification": "Discouraged"}, MADE.assertion()).ok()


OTHER, OWN = ([{"type": "public-key", "id": b64url(id)}] for id in (b"another", MADE.id))


@pytest.mark.parametrize("name", ["allow_credentials", "AllowCredentials", "allowedCredentials", "allowList"])
def test_a_misspelt_allow_list_counts(verify, name):
    verify({**REQUEST, name: OTHER}, MADE.assertion()).fails(8, "allow list")
    verify({**REQUEST, name: OTHER, "allowCredentials": []}, MADE.assertion()).fails(8, "allow list")
    verify({**REQUEST, name: OWN}, MADE.assertion()).ok()


def test_a_misspelt_rp_id_or_algorithm_list_counts(verify):
    for slip in ({"rpID": "other.example"}, {"rp_id": "other.example"}, {"rp": {"id": "other.example"}}):
        options = {"challenge": b64url(CHALLENGE), **slip}
        verify(options, MADE.assertion(), "--origin", "https://example.com").fails(8, "other.example")
    verify({**CREATION, "rp": {"ID": "other.example"}}, MADE.json(), "--rp", RP_ID).fails(2, "other.example")
    eddsa = [{"type": "public-key", "alg": -8}]
    verify({**CREATION, "pubKeyCredParams": [], "pub_key_cred_params": eddsa}, MADE.json()).fails(8, "EdDSA")


@pytest.mark.parametrize(
    "slip",
    [
        {"userVerification": "requierd"},
        {"userVerification": 0},
        {"userVerification": ["required"]},
        {"rpID": "other.example"},
        {"allowCredentials": OWN, "allow_credentials": OTHER},
        {"allowedCredentials": "YW5vdGhlcg"},
    ],
    ids=json.dumps,
)
def test_options_whose_meaning_is_unclear_are_refused(verify, slip):
    verify({**REQUEST, **slip}, MADE.assertion()).fails(2, "do not say clearly", [*slip][-1])


def naming(handle):
    assertion = MADE.assertion()
    assertion["response"]["userHandle"] = handle
    return assertion


class TestAccount:
    def record(self, keyway, result):
        (file := keyway.folder / "record.json").write_text(result.ok().stdout)
        return ["--registration", file]

    def test_the_record_knows_it(self, keyway, verify):
        record = self.record(keyway, verify(CREATION, MADE.json(), "--json"))

        assert verify(REQUEST, naming("AQ"), *record, "--json").json()["userId"] == "AQ"
        verify(REQUEST, naming("Ag"), *record).fails(8, "user handle", "AQ", "Ag")
        keyway("verify", *EXPECTED, *record, input=naming("Ag")).fails(8, "user handle")
        verify(REQUEST, naming("Ag"), *record, "--user-id", "Ag").fails(2, "--user-id")

    def test_a_flag_names_it(self, keyway, verify):
        verify(REQUEST, naming("AQ"), "--user-id", "AQ").ok()
        verify(REQUEST, naming("Ag"), "--user-id", "AQ").fails(8, "user handle")
        verify(CREATION, MADE.json(), "--user-id", "Ag").fails(2, "--user-id")
        verify(REQUEST, naming("AQ"), "--user-id", "AR").fails(2, "--user-id", "canonical")

        record = self.record(keyway, keyway("verify", *EXPECTED, "--user-id", "AQ", "--json", input=MADE.json()))
        verify(REQUEST, naming("Ag"), *record).fails(8, "user handle")

    @pytest.mark.parametrize("absent", [None, ""])
    def test_only_an_allow_list_lets_the_handle_be_left_out(self, verify, absent):
        verify(REQUEST, naming(absent), "--user-id", "AQ").fails(8, "no user handle")
        verify(REQUEST, naming(absent)).fails(8, "no user handle", "allowCredentials")
        verify({**REQUEST, "allowCredentials": OWN}, naming(absent), "--user-id", "AQ").ok()

    def test_a_sign_in_gives_the_next_record(self, keyway, verify):
        record = self.record(keyway, verify(REQUEST, naming("AQ"), "--user-id", "AQ", "--json"))

        verify(REQUEST, naming("AQ"), *record).fails(8, "counter")
        verify(REQUEST, naming("Ag"), *record, "--counter", "0").fails(8, "user handle")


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
