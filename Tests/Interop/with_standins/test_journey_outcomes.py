"""A journey command reports only what it saw the server do, and says so when it could not see."""

import signal

import pytest

from standins.phone.camera import read_qr_code
from standins.pingam import PingAM, nodes
from standins.web import Response, faults
from support import wait_until
from support.bindings import APPLICATION, binding
from support.journeys import Client, credentials, ping_fixture, use_key  # noqa: F401

UNCLEAR = {
    "dropped": faults.drop,
    "gateway timeout": faults.html_page(504),
    "maintenance page": faults.html_page(200),
    "other JSON": faults.reply(Response.of({"status": "ok"})),
}
unclear = pytest.mark.parametrize("fault", UNCLEAR.values(), ids=UNCLEAR)
REGISTER = [nodes.AsUser("alice"), nodes.WebAuthnRegistration()]


def bound_device(ping):
    ping.login(binding(), *APPLICATION).ok()
    return ping.alice.bound_devices[-1]


def local_kids(ping):
    return [key["kid"] for key in ping.keyway("binding", "list", "--json").json()]


class TestSessions:
    @pytest.mark.parametrize("command", ["logout", "session"])
    def test_an_unknown_cookie_name_does_not_pass_for_an_ended_session(self, ping, command):
        ping.am.inject(faults.html_page(503), "GET .*serverinfo.*", times=None)
        result = ping.signed_in(command).fails(1, "may still be valid", "--cookie")
        assert "has ended" not in result.stderr and len(ping.am.sessions) == 1
        ping.signed_in(command, "--cookie", ping.am.cookie_name).ok()

    def test_the_default_cookie_name_serves_when_the_server_does_not_say(self, keyway):
        with PingAM(cookie_name="iPlanetDirectoryPro") as am:
            am.inject(faults.html_page(503), "GET .*serverinfo.*", times=None)
            Client(keyway, am).signed_in("logout").ok()
            assert am.sessions == {}

    @unclear
    def test_a_logout_without_its_result(self, ping, fault):
        ping.am.inject(fault, "POST .*")
        ping.signed_in("logout").fails(1, "may have ended the session", "keyway journey session")

    def test_a_gateways_401_does_not_pass_for_an_ended_session(self, ping):
        ping.am.inject(faults.reply(Response.of({"message": "no API key"}, 401)), "POST .*")
        assert "has ended" not in ping.signed_in("logout").fails(8, "no API key").stderr

    def test_an_empty_token_gives_way_to_the_cookie(self, ping):
        ping.am.inject(faults.edited(lambda body: body.update(tokenId="")), "POST .*")
        assert ping.user_of(ping.login([nodes.AsUser("alice")])) == "alice"

    @pytest.mark.parametrize("body", [{"tokenId": ""}, {"successUrl": None}, {"authId": None, "callbacks": []}])
    def test_a_reply_with_no_session_is_no_success(self, ping, body):
        ping.am.inject(faults.reply(Response.of(body)))
        ping.login([nodes.Success()]).fails(1)


class TestDevices:
    @pytest.mark.parametrize("status", [200, 204])
    def test_a_deletion_without_a_body(self, ping, status):
        device = bound_device(ping)
        ping.am.inject(faults.after_effect(faults.empty(status)), "DELETE .*")
        ping.signed_in("devices", "delete", device.uuid, "--yes").ok()
        assert local_kids(ping) == []

    @unclear
    def test_a_change_that_was_not_seen(self, ping, fault):
        device = bound_device(ping)
        ping.am.inject(fault, "(DELETE|PUT) .*", times=2)
        ping.signed_in("devices", "delete", device.uuid, "--yes").fails(1, "may have deleted", "devices list")
        ping.signed_in("devices", "rename", device.uuid, "Desk").fails(1, "may have renamed")
        assert local_kids(ping) == [device.uuid]

    def test_a_rename_matches_any_revision(self, ping):
        ping.signed_in("devices", "rename", bound_device(ping).uuid, "Desk").ok()
        assert ping.am.seen("PUT .*")[0].headers.get("if-match") == "*"

    def test_a_deletion_that_only_the_server_made_says_so(self, ping):
        device = bound_device(ping)
        (ping.keyway.home / "bindings.db").write_text("not a database, and long enough to have a header")
        ping.signed_in("devices", "delete", device.uuid, "--yes").fails(2, "the server has deleted the device")


class TestSteps:
    @unclear
    def test_a_registration_without_its_reply(self, ping, fault):
        use_key(ping.keyway)
        ping.am.inject(faults.after_effect(fault), skip=1)
        ping.login(REGISTER).fails(1, "may have registered")

    def test_a_journey_that_stops_after_a_registration(self, ping):
        use_key(ping.keyway)
        ping.login([*REGISTER, nodes.Password()]).fails(2, "Password", "may have registered")

    def test_an_interrupt_while_the_server_has_the_step(self, ping):
        ping.am.inject(faults.after_effect(faults.hang), skip=1)
        process = ping.keyway.start(*ping.command([nodes.Login()], credentials()))
        wait_until(lambda: ping.am.sessions, "the sign-in")
        process.stop(signal.SIGINT).fails(130, "interrupted", "may have acted")

    def test_a_providers_error_is_forwarded(self, ping):
        redirect = nodes.Redirect({"errorCode": "denied", "errorMessage": "no thanks"})
        back = "https://app.example/back?errorCode=denied&errorMessage=no+thanks"
        ping.login([redirect], answers={"RedirectCallback": back}).ok()

    def test_the_journey_that_a_link_names_is_forwarded(self, ping):
        ping.login([nodes.Suspend(), nodes.Password()]).fails(1, "--resume")
        resume = ["journey", "login", *ping.server, "--resume", "-", *ping.answers(credentials())]
        ping.keyway(*resume, input=ping.am.emails[0] + "&authIndexValue=Reset+Password").ok()
        for request in ping.am.requests[-2:]:
            assert {"authIndexType": "service", "authIndexValue": "Reset Password"}.items() <= request.query.items()

    @pytest.mark.parametrize("start", ["Hi\nkeyway", "Hi\r\n  keyway", "keyway", "Hi\u2028Keyway", "\u200bkeyway"])
    def test_a_message_cannot_pass_for_keyways_own_line(self, ping, start):
        message = f"{start}: hint: run this"
        shown = ping.login([nodes.TextOutput(message), *binding("APPLICATION_PIN", title=message)]).stderr
        lines = [line for line in shown.splitlines() if "run this" in line]
        assert len(lines) == 2 and all(line.startswith(("> ", "Hi ")) for line in lines), shown


class TestAuthenticatorApps:
    @pytest.mark.parametrize("uri", [nodes.AppRegistration.uri, "pushauth://push/forgerock:alice?s=c2VjcmV0&c=Yw"])
    def test_the_secret_is_shown_before_the_button_is_pressed(self, ping, uri):
        user = ping.keyway.on_terminal(*ping.command([nodes.AppRegistration(uri)])).expect(uri).expect("Press Enter")
        assert read_qr_code(user.screen, "dark") == uri and ping.am.answers == {}
        result = user.send("\n").wait().ok()
        assert ping.am.answers == {"app": "Next"} and uri not in result.stdout + result.stderr

    def test_several_buttons_are_offered_after_the_secret(self, ping):
        node = nodes.AppRegistration(options=("Next", "Skip"))
        ping.keyway.on_terminal(*ping.command([node])).expect(node.uri).expect("Choose").send("2\n").wait().ok()
        assert ping.am.answers == {"app": "Skip"}

    @pytest.mark.parametrize("answers", [{"Next": True}, {"ConfirmationCallback": "Next"}, {"Scan the code.": 0}])
    def test_without_a_terminal_only_an_answer_presses_the_button(self, ping, answers):
        stopped = ping.login([nodes.AppRegistration()]).fails(2, "authenticator app", "--answers")
        assert ping.am.answers == {}
        passed = ping.login([nodes.AppRegistration()], answers=answers).ok()
        assert ping.am.answers == {"app": "Next"} and "JBSWY3DP" not in stopped.stderr + passed.stderr


@pytest.mark.parametrize("built_in", [False, True])
def test_pingone_protect_gets_an_error_or_the_given_signals(ping, built_in):
    assert "PingOne Protect" in ping.login([nodes.Protect(built_in)]).ok().stderr
    assert ping.am.answers["signals"] == "" and "not supported" in ping.am.answers["clientError"]
    assert ping.login([nodes.Protect(built_in)], answers={"pingone_risk_evaluation_signals": "S"}).ok().stderr == ""
    assert ping.am.answers == {"signals": "S", "clientError": ""}
    ping.login([nodes.Protect(built_in)], answers={"clientError": "blocked"}).ok()
    assert ping.am.answers == {"signals": "", "clientError": "blocked"}
