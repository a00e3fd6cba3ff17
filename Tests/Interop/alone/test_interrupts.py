"""Control-C at every prompt: the command ends, the terminal and the key are as before, and the next run works."""

import signal
import time

import pytest

from support import wait_until
from support.clients import PIN, KeywayClient, creation_options, is_blinking, new_key
from support.managers import pin_tries
from support.prompts import PROMPTS, REGISTER, key_with_pin
from support.servers import PyWebAuthn, register, sign_in


def check_next_run(keyway, key, pin=PIN):
    wait_until(lambda: not is_blinking(key), "the key to stop blinking", timeout=20)  # By itself it stops after 30 s.
    key.control("plug")
    key.control("presence", "approve")
    run, server = KeywayClient(keyway, key, pin), PyWebAuthn(verification="required" if pin else "discouraged")
    register(run, server)
    sign_in(run, server)


@pytest.mark.parametrize("prompt", PROMPTS)
def test_control_c(keyway, prompt):
    key = key_with_pin(keyway)
    terminal = PROMPTS[prompt](keyway, key)

    terminal.send("\x03").wait().fails(130)

    assert terminal.echoes
    assert "corr" not in terminal.screen
    key.control("plug")
    assert pin_tries(key) == 8
    check_next_run(keyway, key)


@pytest.mark.parametrize("prompt", ["standard-input", "account"])
def test_control_c_straight_after_a_line(keyway, prompt):
    """Control-C discards unread input, so a line that was ready a moment ago may be gone when it is read."""
    key = key_with_pin(keyway)
    for pause in range(0, 200, 5):
        terminal = PROMPTS[prompt](keyway, key).send("?\n")
        until = time.perf_counter() + pause / 1e6
        while time.perf_counter() < until:  # Too short for a sleep.
            pass

        terminal.send("\x03").wait().fails(130)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
@pytest.mark.parametrize("prompt", ["PIN", "touch"])
def test_signal_from_another_process(keyway, prompt, number):
    key = key_with_pin(keyway)
    terminal = PROMPTS[prompt](keyway, key)

    terminal.stop(number).fails(128 + number)

    assert terminal.echoes
    check_next_run(keyway, key)


@pytest.mark.parametrize("profile, text", [("u2f", "Touch"), ("ctap2.0", "Touch"), ("fingerprint", "finger")])
def test_control_c_on_other_kinds_of_key(keyway, profile, text):
    key = new_key(keyway, profile)
    key.control("presence", "wait")
    options = creation_options(verification="preferred")
    terminal = KeywayClient(keyway, key).on_terminal("register", input=options).wait_for(text)

    terminal.send("\x03").wait().fails(130)

    check_next_run(keyway, key, pin=None)


@pytest.mark.parametrize("prompt", ["PIN-again", "new-PIN", "account"])
def test_control_d_declines(keyway, prompt):
    terminal = PROMPTS[prompt](keyway, key_with_pin(keyway))

    terminal.send("\x04").wait().fails(6)

    assert terminal.echoes


def test_timeout_at_the_pin_prompt_restores_the_terminal(keyway):
    key_with_pin(keyway)
    terminal = keyway.on_terminal(*REGISTER, "--timeout", 5, input=creation_options(verification="required"))

    terminal.expect("PIN").wait().fails(6)

    assert terminal.echoes


def test_line_typed_before_the_prompt_is_not_taken_for_the_pin(keyway):
    """A YubiKey that is touched while it is not blinking types a one-time password, and Enter."""
    key, rival = key_with_pin(keyway), new_key(keyway)
    for each in (key, rival):
        each.control("presence", "wait")
    devices = ["--device", key.device, "--device", rival.device]
    terminal = keyway.on_terminal("credentials", "list", *devices).wait_for("to choose it")
    terminal.send("cccccc" + "dteffujehknhfjbrjnlnldnhcujvddbikngjrt\n").expect("\n")
    wait_until(lambda: is_blinking(key), "the key to blink")
    key.control("touch")

    result = terminal.send_secret(PIN).wait().ok()

    assert "Wrong PIN" not in result.stderr
