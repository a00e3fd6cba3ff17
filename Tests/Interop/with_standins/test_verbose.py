"""Every kind of command runs under `--verbose`, which shows what happened and never a secret.

The logins and the token commands always run under it: see support/signin.py.
"""

import json
import re

import pytest

from standins.pingam import nodes
from support import b64url, unb64url
from support.bindings import APP_PIN, APPLICATION, binding, signing
from support.clients import PIN, KeywayClient, creation_options, new_key, request_options
from support.desk import desk_with_phone
from support.journeys import PASSWORD, credentials, ping_fixture  # noqa: F401
from support.metadata import MetadataService, blob, entry
from support.okta import okta, org  # noqa: F401
from support.remote import Desk, Host
from support.servers import ORIGIN

NEW_PIN = "another-pin"


@pytest.fixture
def trace(keyway):
    """Adds --verbose to every command that the test starts, and gives all that they wrote to standard error."""
    start, runs = keyway.start, []

    def verbosely(*arguments, **options):
        runs.append(start("--verbose", *arguments, **options))
        return runs[-1]

    keyway.start = verbosely
    return lambda: "".join(run.stderr for run in runs)


def check_absent(text, *secrets):
    assert secrets
    for secret in secrets:
        raw = secret if isinstance(secret, bytes) else secret.encode()
        for spelling in (raw.decode(errors="replace"), raw.hex(), b64url(raw)):
            assert spelling not in text


def sent_to(server):
    """The cookies, authorization headers and queries that a stand-in received."""
    for request in server.requests:
        yield from (value for value in request.cookies.values() if len(value) > 8)
        yield from request.headers.get("authorization", "").split()[1:]
        yield from (f"?{query}" for query in request.target.split("?")[1:])


def test_commands_that_use_a_key(keyway, trace):
    key = new_key(keyway, pin=PIN)
    client = KeywayClient(keyway, key, PIN)
    options = creation_options(resident="required", prf={})
    made = client.create(options)
    signed = client.get(request_options(made["id"], prf={"eval": {"first": "AQ"}}))
    client("decode", input=signed).ok()
    client("verify", "--rp", "example.com", "--challenge", options["challenge"], input=made).ok()
    for command in ("demo", "list", "info", "doctor --self-test", "credentials list", "credentials delete alice --yes"):
        client(*command.split()).ok()
    client("credentials", "list", env={"KEYWAY_PIN": NEW_PIN}).fails(5)
    client("pin", "change", env={"KEYWAY_NEW_PIN": NEW_PIN}).ok()
    (keyway.folder / "pin").write_text(NEW_PIN)
    keyway("virtual", "run", "--pin-file", "pin", "--", "keyway", "-v", "credentials", "list").ok()

    check_absent(trace(), PIN, NEW_PIN, unb64url(signed["clientExtensionResults"]["prf"]["results"]["first"]))
    for words in (f"origin: {ORIGIN}", "rp id example.com", "extensions prf", "found ", "getAssertion: OK"):
        assert words in trace()


def test_journeys_and_binding(keyway, ping, trace):
    keyway.env.update(KEYWAY_DEVICE=new_key(keyway, pin=PIN).device, KEYWAY_PIN=PIN, KEYWAY_APP_PIN=APP_PIN)
    ping.login([nodes.Login(), nodes.WebAuthnRegistration()], answers=credentials()).ok()
    ping.login(binding("APPLICATION_PIN"), *APPLICATION).ok()
    ping.login(signing()).ok()
    tokens = list(ping.am.sessions)
    keyway("binding", "list").ok()
    ping.signed_in("logout", token=tokens[0]).ok()

    check_absent(trace(), PIN, APP_PIN, PASSWORD, *tokens, *sent_to(ping.am))
    assert re.search(r"POST https://localhost:\d+/\S+/authenticate: 200 in \d+ ms", trace())


def test_okta(okta, org, trace):  # noqa: F811
    pin = {"KEYWAY_APP_PIN": APP_PIN}
    challenge = org.challenge(okta.enroll("--user-verification", "pin", env=pin))
    okta("pending").ok()
    okta("approve", challenge.id, env=pin).ok()

    check_absent(trace(), APP_PIN, challenge.jwt, *sent_to(org))
    assert trace().count("trace: http: ") == len(org.requests)


def test_serving_a_key_to_another_host(keyway, trace):
    key = new_key(keyway, pin=PIN)
    made = KeywayClient(keyway, key, PIN).create(creation_options(prf={}))
    desk = Desk(keyway, key, arguments=["--allow-secrets"], env={"KEYWAY_PIN": PIN})

    with Host(desk) as host:
        host.ask("assert", request_options(made["id"], prf={"eval": {"first": "AQ"}}))
        [secret] = re.findall(r'"first": "([^"]+)"', json.dumps(list(host.messages())))

    check_absent(trace(), PIN, unb64url(secret))
    assert "getAssertion: OK" in desk.process.stderr


def test_a_phones_qr_code_stays_on_the_terminal(keyway):
    with desk_with_phone(keyway) as desk:
        stderr = desk.run("register", creation_options(), "--verbose").ok().stderr

    assert "trace" in stderr and "FIDO:/" not in stderr and "/cable/" not in stderr


def test_metadata(keyway, trace):
    with MetadataService() as service:
        service.update(keyway, blob(entry(aaguid="00000000-0000-0000-0000-000000000001"))).ok()

    assert trace().count("trace: http: GET ") == len(service.requests) == 1


def test_with_json_each_line_is_a_trace_event(keyway, served_key):
    result = keyway("register", "-v", "--json", "--origin", ORIGIN, input=creation_options()).ok()

    assert {json.loads(line)["event"] for line in result.stderr.splitlines()} == {"trace", "touch", "done"}
