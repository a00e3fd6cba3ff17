"""`keyway serve` and `remote:` beside the other options and commands."""

import json

import pytest

from support.clients import PIN, creation_options, new_key
from support.ctap import ask
from support.remote import Desk
from support.servers import ORIGIN

REGISTER = ("register", "--origin", ORIGIN)


def test_a_quiet_desk_still_shows_the_site_and_the_action(keyway):
    desk = Desk(keyway, new_key(keyway), arguments=["--quiet"])

    keyway(*REGISTER, input=creation_options()).ok()

    assert desk.process.stderr == "Another host asks to register a new credential at example.com.\n"


def test_the_desk_is_told_which_option_would_help_and_the_hosts_pin_is_not_used(keyway):
    desk = Desk(keyway, new_key(keyway, pin=PIN))

    keyway(*REGISTER, input=creation_options(verification="required"), env={"KEYWAY_PIN": PIN}).fails(5, "desk")

    assert "--pin-file" in desk.process.stderr


def test_askpass_runs_on_the_desk_and_a_refused_answer_is_sent_once(keyway):
    key, answer, program = new_key(keyway, pin=PIN), keyway.folder / "answer", keyway.folder / "askpass"
    program.write_text(f"#!/bin/sh\ncat '{answer}'\n")
    program.chmod(0o700)
    Desk(keyway, key, arguments=["--askpass", program])
    options, before = creation_options(verification="required"), ask(key, "status")["pinChecks"]

    answer.write_text("not-the-pin")
    for _ in range(3):
        keyway(*REGISTER, input=options).fails(5, "PIN")
    assert ask(key, "status")["pinChecks"] == before + 1

    answer.write_text(PIN)
    keyway(*REGISTER, input=options).ok()


def test_a_related_origin_must_be_allowed_on_the_desk_too(keyway):
    key, shop = new_key(keyway), "https://shop.example.org"
    (keyway.folder / "list.json").write_text(json.dumps({"origins": [shop]}))
    related = ["--related-origins-file", "example.com=list.json"]

    desk = Desk(keyway, key)
    keyway("register", "--origin", shop, *related, input=creation_options()).fails(2, "desk")
    assert ask(key, "log") == [] and "Another host asks" not in desk.process.stderr

    Desk(keyway, key, arguments=related)
    keyway("register", "--origin", shop, *related, input=creation_options()).ok()


@pytest.mark.parametrize("waiting", [[], ["--timeout", "3"]])
def test_a_desk_without_a_key_is_asked_once_and_is_exit_3(keyway, waiting):
    desk = Desk(keyway, f"socket:{keyway.folder}/absent", arguments=["--timeout", "600"])

    keyway(*REGISTER, *waiting, "--fallback", "virtual", input=creation_options()).fails(3, "no security key")

    assert desk.process.stderr.count("Another host asks") == 1


def test_a_host_that_waits_says_so_once_and_finds_a_desk_that_starts_later(keyway):
    key, path = new_key(keyway), keyway.folder / "later"
    run = keyway.start(*REGISTER, "--device", f"remote:{path}", "--timeout", "60", input=creation_options())
    run.wait_for("keyway serve")

    keyway.start("serve", "--socket", path, "--rp", "example.com", "--device", key.device)

    assert run.wait().ok().stderr.count("No desk answers") == 1


def test_list_and_doctor_say_whether_a_desk_answers(keyway):
    key = new_key(keyway)
    desk = Desk(keyway, key)

    assert [entry["device"] for entry in keyway("list", "--json").json()] == [desk.device]
    assert "a desk answers" in keyway("doctor").ok().stdout
    assert ask(key, "log") == [] and desk.process.stderr == ""

    desk.process.stop()
    assert keyway("list", "--json").json() == []
    assert "keyway serve" in keyway("doctor").ok().stdout
