"""A new PIN is one that the user can type again, and a refused secret's unseen ends are named."""

import pytest

from standins.pingam import nodes
from support.bindings import APP_PIN, APPLICATION, add_legacy, binding, legacy_files, signing
from support.journeys import PASSWORD, credentials, ping_fixture  # noqa: F401
from support.rebinding import bind, listed

pytest_plugins = ["support.okta", "support.signin"]

SLIPS = [
    ("482913 \r\n", "ends in a space"),
    (" 482913\n", "starts with a space"),
    ("482913\t", "ends in a space"),
    ("482913\u00a0\n", "ends in a space"),
    ("482913\u200b\n", "ends in an invisible character"),
]
WITH_PIN = ["--user-verification", "pin"]


def pin_file(keyway, text):
    (keyway.folder / "pin.txt").write_bytes(text.encode())
    return "pin.txt"


@pytest.mark.parametrize(("text", "slip"), SLIPS)
def test_a_keys_new_pin_from_a_file(keyway, text, slip):
    keyway.env["KEYWAY_DEVICE"] = f"virtual:{keyway.create_key()}"
    file = pin_file(keyway, text)
    assert "482913" not in keyway("pin", "set", "--new-pin-file", file).fails(2, file, slip).stderr

    keyway("pin", "set", env={"KEYWAY_NEW_PIN": "meant so "}).ok()
    keyway("pin", "change", "--new-pin-file", file, env={"KEYWAY_PIN": "meant so "}).fails(2, slip)
    keyway("credentials", "list", "--pin-file", pin_file(keyway, "meant so \r\n")).ok()


@pytest.mark.parametrize("end", ["\r", "\n", "\r\n", " \r", "\u0085", "\u2028"])
def test_a_keys_new_pin_from_a_variable(keyway, end):
    keyway.env.update(KEYWAY_DEVICE=f"virtual:{keyway.create_key()}", KEYWAY_NEW_PIN="482913" + end)
    assert "482913" not in keyway("pin", "set").fails(2, "KEYWAY_NEW_PIN ends in a line break").stderr

    keyway.env["KEYWAY_PIN"] = "meant so "
    keyway("pin", "set", env={"KEYWAY_NEW_PIN": "meant so "}).ok()
    keyway("pin", "change").fails(2, "KEYWAY_NEW_PIN ends in a line break")
    keyway("credentials", "list").ok()


def test_a_virtual_keys_pin_from_a_file(keyway):
    given = ["--pin-file", pin_file(keyway, "482913 \r\n")]
    keyway("virtual", "create", "key.db", *given).fails(2, "ends in a space")
    keyway("virtual", "run", *given, "--", "true").fails(2, "ends in a space")
    assert not (keyway.folder / "key.db").exists()

    keyway("virtual", "create", "key.db", "--pin", "482913 ").ok()
    keyway("virtual", "run", "--file", "key.db", *given, "--", "true").ok()


def test_a_new_application_pin_from_a_file(ping, okta):
    given = ["--app-pin-file", pin_file(ping.keyway, "482913 \r\n")]
    ping.login(binding("APPLICATION_PIN"), *APPLICATION, *given).fails(2, "ends in a space")
    okta.try_to_enroll(*WITH_PIN, *given).fails(2, "ends in a space")
    assert ping.alice.bound_devices == [] and okta.ada.enrollment is None

    bind(ping, "APPLICATION_PIN", env={"KEYWAY_APP_PIN": "482913 "}).ok()
    ping.login(signing(), *given).ok()


@pytest.mark.parametrize(
    ("pin", "cause"),
    [
        ("1", "4 characters"),
        ("äöü", "4 characters"),
        ("e\u0301" * 3, "short"),
        ("12\t34", "control"),
        ("1234\r", "KEYWAY_APP_PIN ends in a line break"),
        ("1234\u2028", "line break"),
    ],
)
def test_an_unfit_application_pin_seals_nothing(ping, okta, pin, cause):
    env = {"KEYWAY_APP_PIN": pin}
    bind(ping, "APPLICATION_PIN", env=env).fails(2, cause)
    okta.try_to_enroll(*WITH_PIN, env=env).fails(2, cause)
    enrollment = okta.enroll()
    okta("update", *WITH_PIN, token_of=okta.ada, env=env).fails(2, cause)
    add_legacy(ping, "old", "APPLICATION_PIN")
    ping.keyway("binding", "migrate", env=env).fails(2, cause)

    assert listed(ping) == [] and enrollment.verification_key is None and len(legacy_files(ping.keyway)) == 2
    bind(ping, "APPLICATION_PIN", env={"KEYWAY_APP_PIN": "1234"}).ok()


def test_a_short_application_pin_from_askpass(ping):
    program = ping.keyway.folder / "askpass"
    program.write_text("#!/bin/sh\necho 123\n")
    program.chmod(0o700)
    bind(ping, "APPLICATION_PIN", env={"KEYWAY_ASKPASS": program}).fails(2, "4 characters")


def test_the_terminal_asks_again_after_a_short_application_pin(ping):
    user = ping.keyway.on_terminal(*ping.command(binding("APPLICATION_PIN")), *APPLICATION)
    user.send_secret("123", "Choose a PIN").expect("4 characters")
    user.send_secret(APP_PIN, "Choose a PIN").send_secret(APP_PIN, "again").wait().ok()
    ping.login(signing(), env={"KEYWAY_APP_PIN": APP_PIN}).ok()


def test_a_refused_journey_names_the_answer_with_a_space(ping):
    answers = credentials() | {"Password": PASSWORD + " "}
    ping.login([nodes.Login()], answers=answers).fails(8, 'the answer to "Password" ends in a space')
    ping.login([nodes.Forever(nodes.Password())], answers=answers).fails(1, "ends in a space")
    ping.login([nodes.Username(), nodes.Password(), nodes.CheckPassword()], answers=credentials(" alice")).fails(
        8, '"User Name" starts with a space'
    )
    assert "space" not in ping.login([nodes.Login()], answers=credentials("bob")).fails(8).stderr


def test_a_refused_okta_password_names_its_space(okta_site):
    okta_site.login(env={"KEYWAY_OKTA_PASSWORD": "not this one "}).fails(8, "password that was given ends in a space")
    assert "space" not in okta_site.login(env={"KEYWAY_OKTA_PASSWORD": "not this one"}).fails(8).stderr
