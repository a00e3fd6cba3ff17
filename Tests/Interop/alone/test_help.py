"""Finding one's way: the help, suggestions, the demo, and errors that name their source."""

import json

import pytest

from support.clients import creation_options, devices, request_options


def test_bare_keyway_prints_the_commands_in_groups(keyway):
    short, whole = keyway().ok().stdout, keyway("--help").ok().stdout

    headings = [line for line in short.splitlines() if line.endswith(":")]
    assert headings == ["Signing in:", "Your key:", "Testing:", "Ping and Okta:"]
    assert "\n  completions" not in short and "completions" in short
    assert whole.split("\n\n")[-1].startswith("Exit status")


@pytest.mark.parametrize(
    "command, unused",
    [("list", "--pin-file"), ("info", "--askpass"), ("pin set", "--pin-file"), ("credentials list", "--yes")],
)
def test_help_lists_no_unused_option(keyway, command, unused):
    assert unused not in keyway(*command.split(), "--help").ok().stdout


def test_an_unused_option_is_still_accepted(keyway, served_key):
    keyway("pin", "status", "--yes", "--askpass", "false").ok()


def test_rare_options_come_last(keyway):
    usual, rare = keyway("assert", "--help").ok().stdout.split("More options:")

    assert "--origin" in usual and "--top-origin" in rare and "--top-origin" not in usual


@pytest.mark.parametrize(
    "typed, meant",
    [
        ("passkeys", "credentials"),
        ("Passkey", "credentials"),
        ("finger", "fingerprints"),
        ("regsiter", "register"),
        ("diff", "credentials diff"),
        ("credentials rm", "delete"),
    ],
)
def test_a_near_miss_gets_a_suggestion(keyway, typed, meant):
    keyway(*typed.split()).fails(2, f"did you mean {meant}?")


def test_the_commands_that_demo_shows_run(keyway, served_key):
    shown = keyway("demo").ok().stdout.split("\n\n")[1].splitlines()[1:]

    result = keyway.start_program("sh", "-ec", "\n".join(shown)).wait().ok()

    assert len(shown) == 3 and "valid" in result.stdout


def test_a_dead_desk_is_named(keyway):
    listing = keyway("list", "--device", "remote:gone").ok().stderr
    fallback = keyway(
        "register", "--rp", "a.example", "--user", "a", "--device", "remote:gone", "--fallback", "virtual"
    )

    for text in (listing, fallback.ok().stderr):
        assert "at gone" in text and "security key is attached" not in text


def test_an_origin_from_the_environment_is_named(keyway, served_key):
    env, options = {"KEYWAY_ORIGIN": "https://other.example"}, request_options()
    (keyway.folder / "options").write_text(json.dumps(creation_options()))
    made = keyway("register", "options", "--origin", "https://example.com").json()

    keyway("assert", input=options, env=env).fails(2, "KEYWAY_ORIGIN")
    keyway("verify", "--options", "options", input=made, env={"KEYWAY_ORIGIN": "https://www.example.com"}).fails(
        8, "KEYWAY_ORIGIN"
    )
    given = keyway("assert", "--origin", "https://third.example", input=options, env=env).fails(2)
    assert "KEYWAY_ORIGIN" not in given.stderr


def test_two_devices_where_one_is_wanted(keyway):
    keyway("info", *devices(keyway.serve(), keyway.serve())).fails(2, "one key", "--device is given 2 times")
    files = [word for _ in range(2) for word in ("--device", f"virtual:{keyway.create_key()}")]
    keyway.on_terminal("pin", "set", *files).wait().fails(2, "one key")
