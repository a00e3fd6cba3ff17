"""prf results and large blobs go only where --secrets sends them. python-fido2 gives the expected values."""

import json
import stat

import pytest

from support import b64url
from support.clients import PIN, Fido2Client, KeywayClient, cost, creation_options, new_key, request_options

BLOB = b64url(b"the user's own data")
PRF = {"eval": {"first": b64url(b"one"), "second": b64url(b"two")}}


class Setup:
    def __init__(self, keyway):
        self.key = new_key(keyway, pin=PIN)
        self.ours, theirs = KeywayClient(keyway, self.key, PIN), Fido2Client(self.key, PIN)
        self.id = theirs.create(creation_options(resident="required", prf={}, largeBlob={"support": "required"}))["id"]
        theirs.get(request_options(self.id, verification="required", largeBlob={"write": BLOB}))
        self.options = request_options(self.id, verification="required", prf=PRF, largeBlob={"read": True})
        self.secrets = theirs.get(self.options)["clientExtensionResults"]
        self.texts = [*self.secrets["prf"]["results"].values(), BLOB]
        self.file = keyway.folder / "secrets.json"

    def sign(self, *arguments):
        return self.ours("assert", *arguments, input=self.options)

    def shows_a_secret(self, result):
        return any(text in result.stdout + result.stderr for text in self.texts)


@pytest.fixture
def given(keyway):
    return Setup(keyway)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_by_default_nothing_is_evaluated_or_read(given):
    given.options["userVerification"] = "discouraged"
    results = []

    spent = cost(given.key, lambda: results.append(given.sign("--verbose").ok()))

    assert not given.shows_a_secret(results[0])
    assert "--secrets" in results[0].stderr
    assert spent["pinChecks"] == 0


def test_a_file_gets_them_and_the_output_does_not(given):
    for _ in range(2):
        result = given.sign("--secrets", given.file, "--verbose").ok()

        assert not given.shows_a_secret(result)
        assert json.loads(given.file.read_text()) == given.secrets
        assert mode(given.file) == 0o600
        given.file.chmod(0o644)


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_a_dash_keeps_them_in_the_output_and_decode_hides_them(keyway, given, name):
    assertion = given.sign("--secrets", name).json()

    assert assertion["clientExtensionResults"] == given.secrets
    for flags in ([], ["--json"]):
        assert not given.shows_a_secret(keyway("decode", *flags, input=assertion).ok())
        writing = request_options(given.id, largeBlob={"write": BLOB})
        assert not given.shows_a_secret(keyway("decode", *flags, input=writing).ok())


def test_a_place_that_cannot_take_them_is_refused_before_the_touch(keyway, given):
    given.file.write_text('{"prf": "my notes"}')

    def attempts():
        given.sign("--secrets", given.file).fails(2, "would be lost")
        given.sign("--secrets", keyway.folder / "missing/secrets.json").fails(2, "no such file")
        given.sign("--secrets", keyway.folder).fails(2, "directory")

    assert cost(given.key, attempts)["touches"] == 0
    assert given.file.read_text() == '{"prf": "my notes"}'


def test_results_at_registration_follow_the_same_rule(keyway):
    key = new_key(keyway, "ctap2.2", pin=PIN)
    ours, file = KeywayClient(keyway, key, PIN), keyway.folder / "secrets.json"
    options = creation_options(verification="required", prf=PRF)

    assert ours("register", input=options).json()["clientExtensionResults"] == {"prf": {"enabled": True}}
    made = ours("register", "--secrets", file, input=options).json()

    assert made["clientExtensionResults"] == {"prf": {"enabled": True}}
    expected = Fido2Client(key, PIN).get(request_options(made["id"], verification="required", prf=PRF))
    assert json.loads(file.read_text()) == expected["clientExtensionResults"]


@pytest.mark.parametrize("key", [{"base": "u2f"}, {}, {"base": "ctap2.0", "pin": PIN, "extensions": []}])
def test_a_key_that_gives_no_secret_is_exit_3(keyway, key):
    ours, file = KeywayClient(keyway, new_key(keyway, **key), key.get("pin")), keyway.folder / "secrets.json"
    options = request_options(ours.create(creation_options())["id"], prf=PRF)

    for place in ("-", file):
        ours("assert", "--secrets", place, input=options).fails(3, "no prf secret")
    assert not file.exists()
    ours("assert", input=options).ok()


@pytest.mark.parametrize("id, canonical", [("10", "1w"), (11, "1w"), ("bob", "boY"), ("AR==", "AQ")])
def test_a_user_id_that_would_lose_bits_is_refused(keyway, id, canonical):
    ours, options = KeywayClient(keyway, new_key(keyway)), creation_options(resident="required")

    options["user"]["id"] = id
    ours("register", input=options).fails(2, "user.id", f'"{canonical}"')
    options["user"]["id"] = canonical
    ours("register", input=options).ok()


@pytest.mark.parametrize(
    "extensions, member",
    [
        ({"prf": {"eval": {"first": "vault1"}}}, "first"),
        ({"prf": {"eval": {"first": "AA", "second": "vault1"}}}, "second"),
        ({"prf": {"evalByCredential": {"AQ": {"first": "vault1"}}}}, "first"),
        ({"largeBlob": {"write": "vault1"}}, "write"),
    ],
)
def test_an_input_that_would_lose_bits_is_refused(keyway, extensions, member):
    ours = KeywayClient(keyway, new_key(keyway))

    ours("assert", input=request_options("AQ", **extensions)).fails(2, member, '"vaultw"')
