"""Options are found wherever a server puts them, and the user learns what was ignored or what came instead."""

import json

import pytest

from support import PROJECT, unb64url
from support.clients import PIN, KeywayClient, creation_options, new_key
from support.servers import PyWebAuthn

REQUEST = {"challenge": "AAAA", "rpId": "example.com"}
USER_VERIFIED = 0x04


@pytest.fixture
def client(keyway, served_key):
    return KeywayClient(keyway, served_key)


@pytest.mark.parametrize(
    ("wrap", "path"),
    [
        (lambda options: {"data": {"creation_options": {"publicKey": options}}}, "data.creation_options.publicKey"),
        (lambda options: {"response": {"credential_options": options}}, "response.credential_options"),
        (lambda options: {"steps": [{"id": 1}, {"webauthn": json.dumps(options)}]}, "steps[1].webauthn"),
        (lambda options: {"options": json.dumps({"publicKey": options})}, "options.publicKey"),
        (lambda options: {"challenge": {"publicKey": options}}, "challenge.publicKey"),
        (lambda options: {"captcha": {"challenge": "AAAA"}, "key": options}, "key"),
        (lambda options: {"publicKey": REQUEST, "new": options}, "new"),
    ],
)
def test_nested_options_are_found_and_their_path_is_told(client, wrap, path):
    server = PyWebAuthn()

    result = client("register", input=wrap(server.creation_options()))

    server.register(result.json())
    assert f"options at {path}." in result.stderr


def test_a_document_that_was_encoded_twice(client):
    client("register", input=json.dumps(json.dumps(creation_options()))).ok()


def test_nothing_is_said_of_a_well_known_wrapper(client):
    assert client("register", input={"publicKey": creation_options()}).ok().stderr == ""


def test_several_sets_are_named_and_none_is_used(client):
    client("assert", input={"first": REQUEST, "more": [REQUEST | {"challenge": "BBBB"}]}).fails(2, "first, more[0]")


def test_options_are_not_searched_for_others(client):
    outer = {**REQUEST, "extensions": {"x": creation_options()}}

    client("register", input={"data": outer}).fails(2, "request options (at data)", "keyway assert")


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ('{"error":"not logged in"}', '{"error":"not logged in"}'),
        ('{"meta":{"code":401},"response":{"errors":["Sign in first"]}}', "Sign in first"),
        ("null", "null"),
        ('{"errors":{"username":["Bitte anmelden"]}}', "Bitte anmelden"),
        ('{"success":false,"code":"NO_SESSION"}', "NO_SESSION"),
        ("CSRF token mismatch", "CSRF token mismatch"),
        ('<html><title data-rh="true">Log in</title>', 'HTML titled "Log in"'),
        ('{"id":"AA","response":{"clientDataJSON":"e30"}}', "is a credential"),
        ("<!DOCTYPE html><html><title>\n Log in\n</title>", 'HTML titled "Log in"'),
        ("404 page not found\n", '"404 page not found"'),
        ('{"data":{"pubKeyCredParams":[],"rp":{}}}', "creation options (at data)"),
    ],
)
def test_what_came_instead_is_shown(client, reply, shown):
    client("assert", input=reply).fails(2, shown)


@pytest.mark.parametrize(
    "reply",
    ['{"status":"ok","session":{"token":"s4711"}}', '{"error":{"token":"s4711"}}', '{"code":"s4711"}']
    + ["s4711\n", '"s4711"', "4711\n"],
)
def test_a_secret_that_came_instead_is_not_shown(client, reply):
    assert "4711" not in client("assert", input=reply).fails(2).stderr


@pytest.mark.parametrize(("present", "missing"), [("rp", "user"), ("user", "rp")])
def test_incomplete_creation_options_are_not_taken_for_request_options(client, present, missing):
    options = {"challenge": "AAAA", present: creation_options()[present]}

    client("register", input=options).fails(2, f"the member {missing} is missing")
    client("register", input={"data": options}).fails(2, f"the member data.{missing} is missing")


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"authenticatorSelection": {"residentKey": "Required"}}, ['residentKey is "Required"', 'write "required"']),
        ({"authenticatorSelection": {"residentKey": "required "}}, ['write "required"']),
        ({"authenticatorSelection": {"resident_key": "required"}}, ["write authenticatorSelection.residentKey"]),
        ({"residentKey": "required", "authenticatorSelection": {}}, ["write authenticatorSelection.residentKey"]),
        ({"authenticatorSelection": {"residentKey": True}}, ["is true", 'write "required"']),
        ({"authenticatorSelection": {"residentKey": "discouraged", "resident_key": "required"}}, ["and differs"]),
        ({"prf": {}}, ["write extensions.prf"]),
        ({"attestation": "DIRECT"}, ['write "direct"']),
        ({"excludedCredentials": []}, ["write excludeCredentials"]),
    ],
)
def test_what_was_surely_meant_gets_a_warning_and_a_browsers_result(client, members, words):
    options = {name: value for name, value in creation_options(credProps=True).items() if name != "excludeCredentials"}

    result = client("register", input=options | members)

    assert result.json()["clientExtensionResults"] == {"credProps": {"rk": False}}
    assert result.stderr.count("keyway: warning: ") == 1
    assert all(word in result.stderr for word in words), result
    assert client("register", "-q", input=options | members).ok().stderr == ""


@pytest.mark.parametrize(
    ("members", "meant"),
    [
        ({"authenticatorSelection": {"userVerification": "required"}}, "userVerification"),
        ({"rp": {"id": "example.com"}}, "rpId"),
        ({"extensions": {"prf": {"first": "AAAA"}}}, "extensions.prf.eval.first"),
        ({"rp": {"id": "example.com"}, "rpId": "example.com", "rp_id": "example.com"}, None),
    ],
)
def test_a_member_of_request_options_in_the_wrong_place(keyway, members, meant):
    warnings = keyway("decode", "--json", input={"challenge": "AAAA"} | members).json()["warnings"]

    assert [warning.split("write ")[-1] for warning in warnings] == ([meant] if meant else [])


def test_what_is_merely_unknown_shows_only_under_verbose(client):
    options = creation_options(uvm=True) | {"attestation": "future"}

    assert client("register", input=options).ok().stderr == ""
    trace = client("register", "-v", input=options).ok().stderr
    assert "ignored extensions.uvm" in trace and "ignored the value of attestation" in trace


def test_server_libraries_options_get_no_warning(keyway):
    folder = PROJECT / "Tests/Interop/server-options"
    for entry in json.loads((folder / "index.json").read_text()):
        command = "register" if entry["kind"] == "create" else "assert"
        result = keyway(command, folder / entry["file"], "--origin", "https://example.com")
        assert "warning" not in result.stderr, result


@pytest.mark.parametrize(
    ("asked", "flag", "is_verified"),
    [("discouraged", "required", True), ("discouraged", "preferred", True), ("required", "discouraged", True)]
    + [("discouraged", "discouraged", False)],
)
def test_verification_raises_the_servers_level_and_never_lowers_it(keyway, asked, flag, is_verified):
    client = KeywayClient(keyway, new_key(keyway, pin=PIN), PIN)
    made = client("register", "--verification", flag, input=creation_options(verification=asked)).json()
    request = {**REQUEST, "userVerification": asked, "allowCredentials": [{"type": "public-key", "id": made["id"]}]}

    signed = client("assert", "--verification", flag, input=request).json()

    for credential in (made, signed):
        assert bool(unb64url(credential["response"]["authenticatorData"])[32] & USER_VERIFIED) == is_verified
