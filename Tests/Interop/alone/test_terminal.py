"""Prompts use /dev/tty, so they work while options arrive on standard input."""

import pytest

from support import unb64url, wait_until
from support.servers import ORIGIN, PyWebAuthn, register

PIN = "correct-horse"


@pytest.fixture
def server(keyway):
    keyway.env["KEYWAY_DEVICE"] = f"virtual:{keyway.create_key(pin=PIN)}"
    return PyWebAuthn(verification="required")


def test_pin_is_typed_unechoed(keyway, server):
    for command, options, accept in [
        ("register", server.creation_options, server.register),
        ("assert", server.request_options, server.authenticate),
    ]:
        terminal = keyway.on_terminal(command, "--origin", ORIGIN, input=options())
        result = terminal.send_secret(PIN).wait()

        assert accept(result.json()).user_verified
        assert "example.com" in terminal.screen
        assert PIN not in terminal.screen + result.stdout + result.stderr
        assert terminal.echoes


def test_wrong_pin_is_asked_again_with_the_tries_left(keyway, server):
    terminal = keyway.on_terminal("register", "--origin", ORIGIN, input=server.creation_options())
    terminal.send_secret("not-the-pin").expect("7")
    wait_until(lambda: not terminal.echoes, "the second prompt")

    assert server.register(terminal.send(PIN + "\n").wait().json()).user_verified


def test_control_c_at_the_prompt_restores_the_terminal(keyway, server):
    terminal = keyway.on_terminal("register", "--origin", ORIGIN, input=server.creation_options()).expect("PIN")
    wait_until(lambda: not terminal.echoes, "echo to be turned off")

    result = terminal.send("corr\x03").wait()

    assert (result.returncode, result.stdout) == (130, "")
    assert terminal.echoes


def test_new_pin_is_typed_twice_unechoed(keyway):
    keyway.env["KEYWAY_DEVICE"] = f"virtual:{keyway.create_key()}"
    terminal = keyway.on_terminal("pin", "set")

    terminal.send_secret(PIN).send_secret(PIN).wait().ok()

    assert PIN not in terminal.screen
    register(keyway, PyWebAuthn(verification="required"), env={"KEYWAY_PIN": PIN})


class TestSeveralAccounts:
    @pytest.fixture
    def accounts(self, keyway, server):
        keyway.env["KEYWAY_PIN"] = PIN
        accounts = {name: PyWebAuthn(verification="required", discoverable=True) for name in ("alice", "bob")}
        for name, account in accounts.items():
            account.register(keyway("register", "--origin", ORIGIN, input=account.creation_options(name)).json())
        return accounts

    @pytest.mark.parametrize("name", ["alice", "bob"])
    def test_person_chooses(self, keyway, accounts, name):
        terminal = keyway.on_terminal("assert", "--origin", ORIGIN, input=accounts[name].request_options())
        wait_until(lambda: "alice" in terminal.screen and "bob" in terminal.screen, "the list of accounts")
        listed = sorted(accounts, key=terminal.screen.index)

        response = terminal.send(f"{listed.index(name) + 1}\n").wait().json()

        accounts[name].authenticate(response)

    @pytest.mark.parametrize("name", ["alice", "bob"])
    def test_script_chooses(self, keyway, accounts, name):
        response = keyway(
            "assert", "--origin", ORIGIN, "--account", name, input=accounts[name].request_options()
        ).json()

        accounts[name].authenticate(response)
        assert unb64url(response["response"]["userHandle"]) == accounts[name].user_id

    def test_nothing_is_chosen_silently(self, keyway, accounts):
        result = keyway("assert", "--origin", ORIGIN, input=accounts["bob"].request_options())

        result.fails(2, "alice", "bob", "--account")
