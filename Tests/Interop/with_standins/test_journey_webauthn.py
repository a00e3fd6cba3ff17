"""WebAuthn in journeys. The stand-in verifies every response with py_webauthn."""

import json
import signal

import pytest

from standins.pingam import MODES, VERSIONS, PingAM, nodes
from support.journeys import PIN, Client, credentials, ping_fixture, use_key  # noqa: F401

SERVERS = [(version, mode) for version in VERSIONS for mode in MODES] + [("6.5.0", "script"), ("7.2", "script")]
AS_ALICE = nodes.AsUser("alice")


def register(ping, *arguments, user="alice", **settings):
    return ping.login([nodes.AsUser(user), nodes.WebAuthnRegistration(**settings)], *arguments)


def sign_in(**settings):
    return [AS_ALICE, nodes.WebAuthnAuthentication(**settings)]


def error_sent(ping, node="WebAuthnAuthentication"):
    outcome = ping.am.last(node)
    return outcome.details.get("error", outcome.outcome)


@pytest.mark.parametrize("version, mode", SERVERS)
def test_registers_and_signs_in(keyway, version, mode):
    with PingAM(version, mode) as am:
        ping = Client(keyway, am)
        # The first of two keys must not hide the second in the lists.
        for _ in range(2):
            use_key(keyway)
            ping.login(
                [nodes.Login(), nodes.WebAuthnRegistration()], "--device-name", "Desk", answers=credentials()
            ).ok()
        assert ping.user_of(ping.login(sign_in(recovery_button=True, button_preset=0))) == "alice"

        details = am.last("WebAuthnAuthentication").details
        assert details["device"] is ping.alice.webauthn_devices[1]
        assert details["device"].name == ("Desk" if am.version >= (7, 2) else "New Security Key")
        assert details["json"] == ((version, mode) in [("8.0", "metadata"), ("8.1", "metadata"), ("8.1", "script")])

        register(ping).fails(7)
        assert error_sent(ping, "WebAuthnRegistration") == "InvalidStateError"
        use_key(keyway)
        ping.login(sign_in()).fails(4)
        assert error_sent(ping) == "NotAllowedError"
        assert am.complaints == []


@pytest.mark.parametrize("version, mode", [server for server in SERVERS if server[0] >= "7"])
def test_signs_in_without_a_user_name(keyway, version, mode):
    with PingAM(version, mode) as am:
        ping = Client(keyway, am)
        am.add_user("bob", id="7725266c-bfbf-4dab-aac1-6676520b36fe", display_name='Bob "B", Jr.')
        use_key(keyway, pin=PIN)
        usernameless = [nodes.WebAuthnAuthentication(usernameless=True, user_verification="required")]
        register(ping, resident_key=True).ok()
        assert ping.user_of(ping.login(usernameless)) == "alice"

        register(ping, user="bob", resident_key=True).ok()
        ping.login(usernameless).fails(2, "alice", 'Bob "B", Jr.', "--account")
        assert "Bob" not in am.last("WebAuthnAuthentication").details["value"]
        assert ping.user_of(ping.login(usernameless, "--account", 'Bob "B", Jr.')) == "bob"
        assert am.complaints == []


@pytest.mark.parametrize(
    "profile, settings, statement",
    [(None, {"attestation": "direct"}, "packed"), ("u2f", {"attestation": "direct"}, "fido-u2f")]
    + [(None, {"algorithms": (algorithm,)}, "none") for algorithm in (-8, -257)],
)
def test_attestation_and_algorithms(ping, profile, settings, statement):
    use_key(ping.keyway, profile)
    register(ping, **settings).ok()
    assert ping.am.last("WebAuthnRegistration").details["verified"].fmt == statement
    ping.login(sign_in()).ok()


@pytest.mark.parametrize("presence, arguments", [("deny", []), ("wait", ["--timeout", "1"])])
def test_a_refusal_and_a_timeout_reach_the_server(ping, served_key, presence, arguments):
    register(ping).ok()
    served_key.control("presence", presence)
    ping.login(sign_in(), *arguments).fails(6)
    assert error_sent(ping) == "NotAllowedError"


def test_the_servers_own_timeout_applies(ping, served_key):
    served_key.control("presence", "wait")
    register(ping, timeout=1).fails(6)
    assert error_sent(ping, "WebAuthnRegistration") == "NotAllowedError"


@pytest.mark.parametrize("keys, status", [("\x04", 6), ("\x03", 130)])
def test_a_cancelled_prompt_reaches_the_server(ping, keys, status):
    use_key(ping.keyway, pin=PIN)
    register(ping).ok()
    user = ping.keyway.on_terminal(*ping.command(sign_in(user_verification="required")), env={"KEYWAY_PIN": None})
    user.expect("PIN").send(keys).wait().fails(status)
    assert error_sent(ping) == "NotAllowedError"


def test_an_interrupt_while_the_key_blinks_ends_the_journey(ping, served_key):
    register(ping).ok()
    served_key.control("presence", "wait")
    journey = [AS_ALICE, nodes.WebAuthnAuthentication().on(error=[nodes.Password()])]
    ping.keyway.start(*ping.command(journey, credentials())).wait_for("Touch").stop(signal.SIGINT).fails(130)
    assert error_sent(ping) == "NotAllowedError" and ping.am.answers == {}


def test_without_a_key_the_journey_may_take_another_way(ping):
    fallback = nodes.WebAuthnAuthentication(usernameless=True).on(unsupported=[nodes.Login()])
    result = ping.login([fallback], answers=credentials())
    assert ping.user_of(result) == "alice" and "keyway: warning:" in result.stderr
    ping.login([fallback]).fails(3)


def test_a_conditional_request_without_a_key_does_not_loop(keyway):
    with PingAM("8.1") as am:
        ping = Client(keyway, am)
        ping.login([nodes.WebAuthnAuthentication(usernameless=True, conditional=True)]).fails(3)
        assert error_sent(ping) == "NotSupportedError"


def test_a_security_key_does_not_pose_as_a_platform_authenticator(ping):
    use_key(ping.keyway)
    register(ping, attachment="platform").fails(3, "platform")
    assert error_sent(ping, "WebAuthnRegistration") == "unsupported"


def test_a_foreign_rp_id_is_refused_before_any_key_is_asked(ping):
    key = ping.keyway.folder / "never-made.db"
    register(ping, "--device", f"virtual:{key}", rp_id="bank.example").fails(2, "bank.example")
    assert error_sent(ping, "WebAuthnRegistration") == "SecurityError" and not key.exists()


def test_one_origin_serves_the_header_and_the_client_data(ping):
    use_key(ping.keyway)
    origin = "https://login.example.com"
    register(ping, "--origin", origin, rp_id="example.com").ok()
    assert {request.headers["origin"] for request in ping.am.requests} == {origin}
    assert f'"origin":"{origin}"' in json.loads(ping.am.last("WebAuthnRegistration").details["value"])["legacyData"]
    use_key(ping.keyway)
    register(ping, origins=("https://other.example",)).fails(8, "Origin domains")


@pytest.mark.parametrize(
    "arguments, wish",
    [(["--use-recovery-code"], {}), ([], {"Use Recovery Code": True})],
)
def test_recovery_codes_are_shown_and_used(ping, arguments, wish):
    use_key(ping.keyway)
    shown = ping.login([AS_ALICE, nodes.WebAuthnRegistration(), nodes.RecoveryCodeDisplay("Ihre Codes")], "--json").ok()
    events = [json.loads(line) for line in shown.stderr.splitlines()]
    (codes,) = [event["codes"] for event in events if event["event"] == "recoveryCodes"]
    assert codes == ping.alice.webauthn_devices[0].recovery_codes

    node = nodes.WebAuthnAuthentication(recovery_button=True).on(recoveryCode=[nodes.RecoveryCodeCollector()])
    ping.login([AS_ALICE, node], *arguments, answers=wish | {"Enter Recovery Code": codes[3]}).ok()
    assert ping.am.last("RecoveryCodeCollector").outcome == "true"


def test_a_terminal_user_is_offered_recovery_when_the_key_fails(ping):
    use_key(ping.keyway)
    shown = ping.login([AS_ALICE, nodes.WebAuthnRegistration(), nodes.RecoveryCodeDisplay()]).ok()
    code = ping.alice.webauthn_devices[0].recovery_codes[0]
    assert code in shown.stderr and "<div" not in shown.stderr
    use_key(ping.keyway)
    node = nodes.WebAuthnAuthentication(recovery_button=True).on(recoveryCode=[nodes.RecoveryCodeCollector()])
    user = ping.keyway.on_terminal(*ping.command([AS_ALICE, node]))
    user.expect("Use Recovery Code?").send("y\n").expect("Enter Recovery Code").send(code + "\n")
    assert ping.user_of(user.wait()) == "alice"


def test_answer_fills_in_single_steps_offline(ping):
    am, answer = ping.am, ["journey", "answer", "--origin", ping.am.url, *ping.answers(credentials())]
    use_key(ping.keyway)
    am.journey("All", nodes.Login(), nodes.WebAuthnRegistration(), nodes.WebAuthnAuthentication())
    step = am.start("All")
    for _ in range(3):
        step = am.submit(ping.keyway(*answer, input=step).json())
    assert am.sessions[step["tokenId"]] is ping.alice and am.connections == 0
    ping.keyway(*answer, input=step).fails(2, "not a step")

    use_key(ping.keyway)
    am.journey("Key", *sign_in())
    failed = ping.keyway(*answer, input=am.start("Key"))
    assert failed.returncode == 4 and "keyway: error:" in failed.stderr
    am.submit(json.loads(failed.stdout))
    assert error_sent(ping) == "NotAllowedError"


def test_the_user_name_is_not_sent_as_a_recovery_code(ping):
    use_key(ping.keyway)
    register(ping).ok()
    node = nodes.WebAuthnAuthentication(recovery_button=True).on(recoveryCode=[nodes.RecoveryCodeCollector()])
    by_type = {"NameCallback": "alice", "PasswordCallback": credentials()["Password"]}
    ping.login([nodes.Login(), node], "--use-recovery-code", answers=by_type).fails(2, "Recovery Code")


def test_a_session_file_may_be_pretty_printed(ping):
    file = ping.keyway.folder / "session.json"
    file.write_text(json.dumps(ping.login([AS_ALICE]).json(), indent=2))
    assert "alice" in ping.keyway("journey", "session", *ping.server, "--token-file", file).ok().stdout
