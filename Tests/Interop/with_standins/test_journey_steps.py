"""Plain callbacks, detours, sessions and devices."""

import pytest

from standins.pingam import PingAM, nodes
from support import wait_until
from support.journeys import PASSWORD, Client, credentials, ping_fixture, use_key  # noqa: F401

FORM = [
    nodes.Page(nodes.ValidatedUsername(), nodes.ValidatedPassword(), nodes.TextInput(default="Al"), header="Sign up"),
    nodes.Page(nodes.Attribute(), nodes.Attribute("age", "Age", "Number"), nodes.Attribute("news", "News", "Boolean")),
    nodes.Page(nodes.Kba(), nodes.Terms(), nodes.Consent(), nodes.Choice()),
    nodes.Message(),
    nodes.Page(nodes.Metadata(), nodes.HiddenValue(), nodes.DeviceProfile(), nodes.TextOutput("alert(1)", 4)),
]
FILLED = {
    "Username": "alice",
    "Password": PASSWORD,
    "Nickname": "Al",
    "First Name": "Zoë",
    "Age": 41,
    "News": True,
    "Select a security question": {"question": "First school?", "answer": "Hill"},
    "terms": True,
    "Share your profile?": True,
    "Colour": 2,
    "Go on?": 0,
    "clientScriptOutputData": "clientScriptOutputData",
}


def check_form(ping, result):
    assert ping.user_of(result) == "alice" and "Be kind." in result.stderr and "alert" not in result.stderr
    assert ping.am.answers.pop("deviceProfile")["metadata"]["platform"]["platform"] == "Linux"
    assert ping.am.answers == FILLED and ping.am.complaints == []


def test_every_callback_from_an_answers_file(ping):
    answers = {"username:": "alice", "ValidatedCreatePasswordCallback": PASSWORD, "givenName": "Zoë", "Age": "41"}
    answers |= {"News": True, "KbaCreateCallback": {"question": 1, "answer": "Hill"}, "Colour": "blue"}
    answers |= {"TermsAndConditionsCallback": True, "Share your profile?": "yes", "Go on?": "Yes"}
    check_form(ping, ping.login(FORM, answers=answers))
    assert ping.am.connections == 1


def test_every_callback_at_a_terminal(ping):
    user = ping.keyway.on_terminal(*ping.command(FORM))
    user.expect("Sign up").expect("Username").send("alice\n").send_secret(PASSWORD, "Password")
    for prompt, typed in [("[Al]", ""), ("First Name", "Zoë"), ("Age", "many"), ("Age", "41"), ("News", "y")]:
        user.expect(prompt).send(typed + "\n")
    user.expect("Choose").send("2\n").send_secret("Hill", "Answer")
    for prompt, typed in [("terms", "y"), ("Share", "y"), ("Choose", "blue"), ("Choose", "1")]:
        user.expect(prompt).send(typed + "\n")
    check_form(ping, user.wait())
    assert PASSWORD not in user.screen


def test_an_array_answers_a_prompt_that_comes_twice(ping):
    ping.login([nodes.Password("Code"), nodes.Password("Code")], answers={"Code": ["first", 222333]}).ok()
    assert ping.am.answers == {"Code": "222333"}


@pytest.mark.parametrize(
    "node, answers, words",
    [
        (nodes.Username(), {}, ["User Name", "NameCallback", "--answers"]),
        (nodes.Terms(), {}, ["TermsAndConditionsCallback"]),
        (nodes.Choice(), {"Colour": 3}, ["Colour", '"green"']),
        (nodes.Attribute("age", "Age", "Number"), {"Age": PASSWORD}, ["Age", "number"]),
        (nodes.Username(), ["alice"], ["JSON object"]),
    ],
)
def test_a_missing_or_unfit_answer_is_named(ping, node, answers, words):
    ping.login([node], answers=answers).fails(2, *words)


def test_an_answer_with_no_input_to_take_it_is_not_dropped(ping):
    ping.am.journey("Name", nodes.Username())
    step = ping.am.start("Name")
    step["callbacks"][0]["input"][0]["name"] += "other"
    answer = ["journey", "answer", "--origin", ping.am.url, *ping.answers(credentials())]
    ping.keyway(*answer, input=step).fails(2, "no input", "User Name")


def test_an_unknown_callback_is_named_and_can_be_answered_by_type(ping):
    ping.login([nodes.Unknown("ReCaptchaCallback")]).fails(1, "ReCaptchaCallback")
    ping.login([nodes.Unknown("ReCaptchaCallback")], answers={"ReCaptchaCallback": "solved"}).ok()
    assert ping.am.answers == {"ReCaptchaCallback": "solved"}


def test_a_message_cannot_drive_the_terminal(ping):
    assert ping.login([nodes.TextOutput("one\x1b[2J\ntwo")]).ok().stderr == "one[2J\ntwo\n"


def test_waits_without_pressing_the_exit_button(ping):
    result = ping.login([nodes.PollingWait(polls=12, milliseconds=10, exit_button=True, button_preset=0)]).ok()
    assert result.stderr.count("Waiting") == 1 and ping.am.complaints == []


def test_a_suspended_journey_resumes_in_another_process(ping):
    ping.login([nodes.AsUser("alice"), nodes.Suspend(), nodes.Password()]).fails(1, "--resume")
    resume = ["journey", "login", *ping.server, "--resume", "-", *ping.answers(credentials())]
    assert ping.user_of(ping.keyway(*resume, input=ping.am.emails[0])) == "alice"
    ping.keyway(*resume, input=ping.am.emails[0]).fails(8, "link has expired")


def test_a_terminal_user_pastes_links(ping):
    redirect = nodes.Redirect({"code": "4/a+b c", "state": "s"})
    user = ping.keyway.on_terminal(*ping.command([nodes.Suspend(), redirect]), "--no-session").expect("Paste the link")
    user.send(wait_until(lambda: ping.am.emails, "the email")[0] + "\n")
    user.expect("Paste the address").send("https://app.example/back?code=4%2Fa%2Bb+c&state=s&ForceAuth=x\n")
    assert "tokenId" not in user.wait().json() and "/authorize" in user.stderr
    assert ping.am.elsewhere.requests == [] and "ForceAuth" not in ping.am.requests[-1].query


@pytest.mark.parametrize("realm, given", [("/", "root"), ("/", "/"), ("alpha/eu west", "/alpha/eu west/")])
def test_realms_and_the_default_journey(keyway, realm, given):
    with PingAM(realm=realm) as am:
        am.journey("Default", nodes.Success())
        keyway("journey", "login", "--server", am.base_url + "/", "--realm", given, "--ca-file", am.ca_file).ok()


def test_a_password_journey_works_on_a_plain_loopback_address(keyway):
    with PingAM(certificate=None) as am:
        ping = Client(keyway, am)
        ping.server = ["--server", am.base_url.replace("localhost", "127.0.0.1"), "--realm", am.realm]
        assert ping.user_of(ping.login([nodes.Login()], answers=credentials())) == "alice"
        ping.login([nodes.AsUser("alice"), nodes.WebAuthnRegistration()]).fails(2, "IP address")


def test_force_auth_and_no_session(ping):
    env = {"KEYWAY_PING_TOKEN": ping.am.open_session(ping.alice)}
    kept = ping.login([nodes.Failure()], "--token-file", "-", input=env["KEYWAY_PING_TOKEN"])
    assert kept.json()["tokenId"] == env["KEYWAY_PING_TOKEN"]
    result = ping.login([nodes.Login()], "--force-auth", "--no-session", answers=credentials(), env=env)
    assert "tokenId" not in result.json() and ping.am.last("Login").outcome == "true"
    assert ping.am.token_of(ping.am.requests[-1]) == env["KEYWAY_PING_TOKEN"]


def test_session_and_logout(ping):
    printed = ping.login([nodes.Login()], answers=credentials())
    token = printed.json()["tokenId"]
    from_login = ping.keyway("journey", "session", *ping.server, "--json", "--token-file", "-", input=printed.stdout)
    assert from_login.json()["universalId"] == ping.alice.universal_id
    assert "alice" in ping.signed_in("session", token=f'"{token}"').ok().stdout
    ping.signed_in("logout", token=token).ok()
    for command in ("session", "logout"):
        ping.signed_in(command, token=token).fails(8, "sign in again")
    ping.keyway("journey", "session", *ping.server).fails(2, "KEYWAY_PING_TOKEN")


def test_devices(ping):
    for _ in range(2):
        use_key(ping.keyway)
        ping.login([nodes.AsUser("alice"), nodes.WebAuthnRegistration()]).ok()
    first, second = ping.alice.webauthn_devices
    assert [each["uuid"] for each in ping.signed_in("devices", "list", "--json").json()] == [first.uuid, second.uuid]
    ping.signed_in("devices", "rename", "New Security Key", "Desk").fails(2, first.uuid, second.uuid)
    ping.signed_in("devices", "rename", second.uuid, "Désk").ok()
    assert second.name == "Désk" and "Désk" in ping.signed_in("devices", "list").ok().stdout
    ping.signed_in("devices", "delete", "Désk").fails(2, "--yes")
    ping.signed_in("devices", "delete", "Désk", "--yes").ok()
    ping.signed_in("devices", "delete", "Désk", "--yes").fails(4, "no device")
    assert ping.alice.webauthn_devices == [first] and ping.am.complaints == []
