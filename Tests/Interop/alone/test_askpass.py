"""`--askpass`: another program asks for the PIN."""

import os
import signal
from pathlib import Path

import pytest

from support import wait_until
from support.clients import PIN, KeywayClient, creation_options, new_key
from support.managers import pin_tries, try_pin


@pytest.fixture
def key(keyway):
    return new_key(keyway, pin=PIN)


@pytest.fixture
def program(keyway):
    """Writes a script that logs its arguments to `prompts` and runs `body`, with the number of the call in $n."""

    def write(body):
        path = keyway.folder / "ask pass; true"
        path.write_text(f'#!/bin/sh\necho "$#:$1" >> prompts\nn=$(wc -l < prompts)\n{body}\n')
        path.chmod(0o700)
        return path

    return write


@pytest.fixture
def register(keyway, key):
    options = creation_options(verification="required")
    return lambda *arguments, **more: KeywayClient(keyway, key)("register", *arguments, input=options, **more)


def prompts(keyway):
    file = keyway.folder / "prompts"
    return file.read_text().splitlines() if file.exists() else []


@pytest.mark.parametrize("form", ["%s", r"%s\n", r"%s\r\n", r"%s\nmore\n", r"\357\273\277%s\n"])
def test_first_line_is_the_answer_and_the_prompt_is_the_one_argument(keyway, register, program, form):
    register(env={"KEYWAY_ASKPASS": program(f"printf '{form}' {PIN}")}).ok()

    [prompt] = prompts(keyway)
    assert prompt.startswith("1:") and "example.com" in prompt


def is_running(keyway):
    """Whether the process whose id the program wrote to `child` is there, and is no zombie."""
    try:
        return ") Z " not in Path("/proc", (keyway.folder / "child").read_text().strip(), "stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("start", ["", "setsid"])
def test_a_process_that_the_program_leaves_behind_is_ended(keyway, register, program, start):
    register("--askpass", program(f"{start} sleep 60 >/dev/null 2>&1 & echo $! > child; echo {PIN}")).ok()

    assert not is_running(keyway)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_programs_children_end_with_the_command(keyway, key, program, number):
    askpass = program("sleep 60 >/dev/null 2>&1 & echo $! > child; touch started; wait")
    run = KeywayClient(keyway, key).start("credentials", "list", "--askpass", askpass)
    wait_until((keyway.folder / "started").exists, "the program to start")
    assert is_running(keyway)

    os.kill(run.pid, number)

    wait_until(lambda: not is_running(keyway), "its child to end", timeout=10)


def test_the_program_may_ask_on_the_terminal(keyway, key, program):
    askpass = program('printf Speak: >/dev/tty; read pin </dev/tty; echo "$pin"')
    user = KeywayClient(keyway, key).on_terminal("credentials", "list", "--askpass", askpass)

    user.expect("Speak:").send(PIN + "\n").wait().ok()


def test_a_non_zero_status_declines(register, program, key):
    register("--askpass", program(f"echo {PIN}; exit 1")).fails(6, "declined")

    assert pin_tries(key) == 8


def test_it_is_asked_again_after_a_wrong_pin(keyway, register, program):
    register("--askpass", program(f"[ $n = 1 ] && echo wrong-pin || echo {PIN}")).ok()

    assert "Wrong PIN" in prompts(keyway)[1] and "7 tries" in prompts(keyway)[1]


def test_a_refused_answer_is_not_sent_twice(register, program, key):
    result = register("--askpass", program("echo wrong-pin")).fails(5, "wrong PIN")

    assert pin_tries(key) == 7
    assert "wrong-pin" not in result.stderr


def test_the_last_two_tries_are_never_spent(keyway, register, program, key):
    askpass = program("echo wrong-pin-$n")
    for _ in range(4):
        register("--askpass", askpass).fails(5)
        key.control("unplug")
        key.control("plug")

    assert (pin_tries(key), len(prompts(keyway))) == (2, 6)


def test_a_stored_pin_comes_first(keyway, register, program):
    askpass = program(f"echo {PIN}")

    register("--askpass", askpass, env={"KEYWAY_PIN": "wrong-pin"}).fails(5)

    assert prompts(keyway) == []


@pytest.mark.parametrize(("body", "word"), [(r"printf 'caf\351\n'", "UTF-8"), ("exec yes", "limit")])
def test_an_unusable_answer_costs_no_try(register, program, key, body, word):
    register("--askpass", program(body)).fails(2, word)

    assert pin_tries(key) == 8


def test_a_missing_program_is_named(register):
    register("--askpass", "echo 1234").fails(2, '"echo 1234"', "no arguments")


def test_an_interrupt_ends_the_program(keyway, key, program):
    askpass = program("trap 'touch ended; exit' TERM; touch started; while :; do sleep 0.1; done")
    run = KeywayClient(keyway, key).start("credentials", "list", "--askpass", askpass)
    wait_until((keyway.folder / "started").exists, "the program to start")

    os.kill(run.pid, signal.SIGINT)

    assert run.wait().returncode == 130
    wait_until((keyway.folder / "ended").exists, "the program to end")


def test_a_new_pin_is_asked_for_twice(keyway, key, program):
    askpass = program(f"[ $n = 1 ] && echo {PIN} || echo new-pin")

    KeywayClient(keyway, key)("pin", "change", "--askpass", askpass).ok()

    assert len(prompts(keyway)) == 3
    try_pin(key, "new-pin")
    assert pin_tries(key) == 8
