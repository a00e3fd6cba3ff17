"""An answer under a callback's type serves one prompt."""

import pytest

from standins.pingam import nodes
from support.journeys import PASSWORD, ping_fixture, use_key  # noqa: F401

BY_TYPE = {"NameCallback": "alice", "PasswordCallback": PASSWORD}


@pytest.mark.parametrize("prompt", ["One Time Password", "New Password", "Kennzahl"])
def test_the_password_goes_to_no_second_prompt(ping, prompt):
    journey = [nodes.Login(), nodes.Password(prompt)]
    ping.login(journey, answers=BY_TYPE).fails(2, prompt, "serves one prompt")
    assert prompt not in ping.am.answers

    ping.login(journey, answers=BY_TYPE | {prompt: "123456"}).ok()
    assert ping.am.answers[prompt] == "123456"
    ping.login(journey, answers=BY_TYPE | {"PasswordCallback": [PASSWORD, "654321"]}).ok()
    assert ping.am.answers[prompt] == "654321"


def test_the_terminal_is_asked_for_the_second_prompt(ping):
    user = ping.keyway.on_terminal(*ping.command([nodes.Login(), nodes.Password("Second")], BY_TYPE))
    user.send_secret("123456", "Second").wait().ok()
    assert ping.am.answers["Second"] == "123456"


@pytest.mark.parametrize("prompt", ["One Time Password", "Enter verification code", "OTP"])
def test_a_code_that_is_asked_for_first_does_not_get_the_password(ping, prompt):
    ping.am.journey("Code", nodes.Password(prompt))
    answer = ["journey", "answer", "--origin", ping.am.url, *ping.answers(BY_TYPE)]
    ping.keyway(*answer, input=ping.am.start("Code")).fails(2, prompt)

    ping.login([nodes.Password(prompt), nodes.Login()], answers=BY_TYPE).fails(2, prompt)
    ping.login([nodes.Password(prompt), nodes.Login()], answers=BY_TYPE | {prompt: "123456"}).ok()


def answer_alone(ping, node, answers=BY_TYPE):
    ping.am.journey("Step", node)
    command = ["journey", "answer", "--origin", ping.am.url, *ping.answers(answers)]
    return ping.keyway(*command, input=ping.am.start("Step"))


def inputs(result):
    return [callback["input"][0]["value"] for callback in result.json()["callbacks"]]


@pytest.mark.parametrize(
    "node",
    [
        nodes.Password("Enter the 6 digits from your SMS"),
        nodes.Password("Mot de passe à usage unique"),
        nodes.Username("Enter recovery code"),
    ],
    ids=["sms", "french", "recovery"],
)
def test_a_step_alone_takes_no_answer_by_type_for_an_unknown_prompt(ping, node):
    in_arrays = {kind: [answer, "123456"] for kind, answer in BY_TYPE.items()}
    for answers in (BY_TYPE, in_arrays):
        answer_alone(ping, node, answers).fails(2, node.prompt, "under the prompt")
    assert inputs(answer_alone(ping, node, BY_TYPE | {node.prompt: "123456"})) == ["123456"]


def test_a_step_alone_takes_answers_by_type_where_it_plainly_asks_for_them(ping):
    assert inputs(answer_alone(ping, nodes.Username("User Name:"))) == ["alice"]
    assert inputs(answer_alone(ping, nodes.Password())) == [PASSWORD]
    name, password = nodes.Username("Identifiant"), nodes.Password("Mot de passe")
    assert inputs(answer_alone(ping, nodes.Page(name, password))) == ["alice", PASSWORD]
    answer_alone(ping, nodes.Page(nodes.Username("Recovery code"), password)).fails(2, "Recovery code")
    two_secrets = nodes.Page(nodes.Username(), nodes.Password("SMS"), password)
    answer_alone(ping, two_secrets, BY_TYPE | {"Mot de passe": PASSWORD}).fails(2, "SMS")


def test_a_resumed_journey_does_not_take_its_next_prompt_for_the_first(ping):
    ping.login([nodes.Login(), nodes.Suspend(), nodes.Password("SMS")], answers=BY_TYPE).fails(1, "--resume")
    resume = ["journey", "login", *ping.server, "--resume", "-", *ping.answers(BY_TYPE)]
    ping.keyway(*resume, input=ping.am.emails[0]).fails(2, "SMS", "under the prompt")
    assert "SMS" not in ping.am.answers


def test_two_prompts_on_one_page_do_not_share_an_answer(ping):
    ping.login([nodes.Page(nodes.Username(), nodes.Username("Mother"))], answers=BY_TYPE).fails(2, "Mother")


def test_the_same_prompt_gets_it_again(ping):
    ping.login([nodes.Login(), nodes.TextOutput("Once more"), nodes.Password()], answers=BY_TYPE).ok()


@pytest.mark.parametrize("answer", [0, [0], "Use Recovery Code"])
def test_it_never_skips_the_key(ping, answer):
    use_key(ping.keyway)
    ping.login([nodes.AsUser("alice"), nodes.WebAuthnRegistration()]).ok()
    node = nodes.WebAuthnAuthentication(recovery_button=True).on(recoveryCode=[nodes.Failure()])
    ping.login([nodes.AsUser("alice"), node], answers={"ConfirmationCallback": answer}).ok()
