"""Binding again never loses the key that the server holds, whatever becomes of the journey."""

import os
import shutil
import signal

import pytest

from standins.pingam import PingAM, nodes
from standins.web import faults
from support import wait_until
from support.bindings import APPLICATION, add_legacy, binding, equip, legacy_files, signing
from support.journeys import Client, ping_fixture  # noqa: F401
from support.rebinding import UNLISTED, answers, bind, edit_store, kids_on_disk, listed, refusing, without_device_list


@pytest.mark.parametrize(
    "after",
    [[nodes.TextOutput("Refused"), nodes.Failure()], [nodes.Password()], [nodes.TextOutput("Refused")], []],
    ids=["message", "abandoned", "message and success", "success"],
)
def test_a_refused_binding_leaves_the_working_key(ping, after):
    bind(ping).ok()
    ping.login(refusing(*after), *UNLISTED)
    ping.login(signing()).ok()
    assert [(key["kid"], key["confirmed"]) for key in listed(ping)] == [(ping.alice.bound_devices[0].uuid, True)]


def test_a_journey_that_hides_its_refusal_costs_one_try(ping):
    without_device_list(ping)
    bind(ping).ok()
    ping.login(refusing(), *UNLISTED).ok()
    ping.login(signing()).fails(8, "try again")
    assert "other key" in ping.login(signing()).ok().stderr
    assert ping.login(signing()).ok().stderr == ""


@pytest.mark.parametrize("lists_devices", [True, False])
@pytest.mark.parametrize("mishap", ["dropped", "504", signal.SIGINT, signal.SIGKILL])
def test_a_key_whose_reply_was_lost_still_signs(ping, mishap, lists_devices):
    ping.am.keeps_all_keys = False
    if not lists_devices:
        without_device_list(ping)
    bind(ping).ok()
    (old,) = ping.alice.bound_devices
    fault = {"dropped": faults.drop, "504": faults.html_page(504)}.get(mishap, faults.hang)
    ping.am.inject(faults.after_effect(fault), "POST .*/authenticate", skip=1)
    process = ping.keyway.start(*ping.command(binding()))
    wait_until(lambda: ping.alice.bound_devices[:1] not in ([], [old]), "the new key")
    result = process.stop(mishap) if fault is faults.hang else process.wait()
    if mishap != signal.SIGKILL:
        result.fails(130 if mishap == signal.SIGINT else 1, "may have bound the new key", "former")

    assert any(ping.login(signing()).returncode == 0 for _ in range(2))
    (new,) = ping.alice.bound_devices
    assert [(key["kid"], key["confirmed"]) for key in listed(ping)] == [(new.uuid, True)]
    assert kids_on_disk(ping, [old, new]) == [False, True]


def test_a_spare_goes_only_when_the_server_is_seen_to_hold_the_new_key(ping):
    bind(ping).ok()
    bind(ping).ok()
    assert kids_on_disk(ping, ping.alice.bound_devices) == [False, True]
    without_device_list(ping)
    bind(ping).ok()
    assert kids_on_disk(ping, ping.alice.bound_devices) == [False, True, True] and len(listed(ping)) == 1
    ping.login(signing()).ok()
    assert kids_on_disk(ping, ping.alice.bound_devices) == [False, False, True]


def test_looking_for_keys_makes_no_file(ping):
    bind(ping).ok()
    shutil.rmtree(ping.keyway.home)
    assert listed(ping) == [] and ping.keyway("okta", "list", "--json").json() == []
    ping.keyway("binding", "delete", "alice", "--yes").fails(4)
    ping.keyway("binding", "migrate").ok()
    ping.signed_in("devices", "list").ok()
    ping.login(signing()).fails(4)
    assert not ping.keyway.home.exists()


def test_listing_the_devices_confirms_a_key(ping):
    bind(ping).ok()
    ping.am.inject(faults.drop_after_effect, "POST .*/authenticate", skip=1)
    bind(ping).fails(1)
    ping.signed_in("devices", "list").ok()
    assert kids_on_disk(ping, ping.alice.bound_devices) == [False, True]


def test_a_key_signs_in_the_journey_that_bound_it(ping):
    ping.am.keeps_all_keys = False
    bind(ping).ok()
    bind(ping, "NONE", nodes.TextOutput("Bound"), nodes.DeviceSigningVerifier()).ok()


def test_a_key_that_was_stored_before_a_later_step_failed_still_signs(ping):
    ping.am.keeps_all_keys = False
    bind(ping).ok()
    bind(ping, "NONE", nodes.Failure()).fails(8)
    ping.login(signing()).fails(8, "try again")
    ping.login(signing()).ok()


def test_a_weaker_spare_signs_only_when_asked(ping):
    bind(ping).ok()
    equip(ping.keyway, "APPLICATION_PIN")
    ping.am.inject(faults.drop, "POST .*/authenticate", skip=1)
    bind(ping, "APPLICATION_PIN").fails(1)
    kid = ping.alice.bound_devices[0].uuid
    ping.login(signing(), env={"KEYWAY_APP_PIN": "wrong"}).fails(5)
    for _ in range(2):
        ping.login(signing()).fails(8, "weaker", f"--account {kid}")
    ping.login(signing(), "--account", kid).ok()
    ping.login(signing()).ok()


def test_the_pin_of_the_other_key_works_at_the_second_try(ping):
    bind(ping, "APPLICATION_PIN", env={"KEYWAY_APP_PIN": "older"}).ok()
    ping.keyway.env["KEYWAY_APP_PIN"] = "newer"
    ping.am.inject(faults.drop_after_effect, "POST .*/authenticate", skip=1)
    bind(ping, "APPLICATION_PIN").fails(1)
    assert any(ping.login(signing()).returncode == 0 for _ in range(2))


def test_each_port_has_its_own_key(ping):
    with PingAM() as am:
        other = Client(ping.keyway, am)
        for client in (ping, other):
            bind(client).ok()
        for client in (ping, other):
            client.login(signing(None)).ok()
        assert [key["origin"] for key in listed(ping)] == [ping.am.url, am.url]
        assert am.url in ping.keyway("binding", "list").ok().stdout


@pytest.mark.parametrize("kind", ["NONE", "APPLICATION_PIN"])
def test_an_abandoned_binding_leaves_a_legacy_key_working(ping, kind):
    add_legacy(ping, "bob", kind)
    equip(ping.keyway, kind)
    ping.login(refusing(nodes.Password(), user="bob"), *UNLISTED).fails(2)
    assert any(ping.login(signing("bob"), *APPLICATION).returncode == 0 for _ in range(2))
    ping.login(signing("bob"), *APPLICATION).ok()


@pytest.mark.parametrize("after", [[nodes.Failure()], [nodes.TextOutput("Refused")]])
def test_a_refused_first_binding_is_listed_as_unconfirmed(ping, after):
    result = ping.login(refusing(*after), *UNLISTED)
    assert result.returncode == 8 or "does not list the new key" in result.stderr
    assert [key["confirmed"] for key in listed(ping)] == [False]
    assert "unconfirmed" in ping.keyway("binding", "list").ok().stdout
    bind(ping).ok()
    assert [key["confirmed"] for key in listed(ping)] == [True]


def test_journey_answer_signs_with_the_key_whose_reply_was_lost(ping):
    ping.am.keeps_all_keys = False
    bind(ping).ok()
    ping.am.inject(faults.drop_after_effect, "POST .*/authenticate", skip=1)
    bind(ping).fails(1)
    assert answers(ping)


@pytest.mark.parametrize("lists_devices", [True, False])
def test_journey_answer_returns_to_the_key_that_a_sign_in_has_proved(ping, lists_devices):
    if not lists_devices:
        without_device_list(ping)
    bind(ping).ok()
    ping.am.inject(faults.drop, "POST .*/authenticate", skip=1)
    bind(ping).fails(1)
    ping.login(signing()).ok()
    assert answers(ping)


def test_a_step_that_could_not_be_printed_leaves_the_working_key(ping):
    bind(ping).ok()
    ping.am.journey("Bind", *binding())
    ping.am.journey("Sign", *signing())
    answer = ["journey", "answer", "--origin", ping.am.url]
    to_full_disk = ["sh", "-c", '"$@" >/dev/full', "sh"]
    ping.keyway(*answer, input=ping.am.start("Bind"), prefix=to_full_disk).fails(1)
    assert "tokenId" in ping.am.submit(ping.keyway(*answer, input=ping.am.start("Sign")).json())


def test_bindings_at_once_keep_the_key_that_the_server_holds(ping):
    ping.am.keeps_all_keys = False
    bind(ping).ok()
    for process in [ping.keyway.start(*ping.command(binding())) for _ in range(3)]:
        process.wait().ok()
    assert any(ping.login(signing()).returncode == 0 for _ in range(3))


def test_deleting_a_key_deletes_its_spares_but_deleting_a_device_keeps_those_still_listed(ping):
    without_device_list(ping)
    for _ in range(3):
        bind(ping).ok()
    ping.am.clear_faults()
    devices = list(ping.alice.bound_devices)
    ping.signed_in("devices", "delete", devices[2].uuid, "--yes").ok()
    assert kids_on_disk(ping, devices) == [True, True, False]
    ping.keyway("binding", "delete", "alice", "--yes").ok()
    assert kids_on_disk(ping, devices) == [False, False, False]


@pytest.mark.parametrize("column", ["keys", "metadata"])
def test_a_damaged_record_stops_only_its_own_user(ping, column):
    ping.am.add_user("bob")
    for user in ("alice", "bob"):
        bind(ping, user=user).ok()
    edit_store(ping, f"UPDATE records SET {column} = x'7b' WHERE id LIKE '%id=bob,%'")
    ping.login(signing()).ok()
    assert ping.user_of(ping.login(signing(None))) == "alice"
    ping.login(signing("bob")).fails(2, "damaged", "keyway binding delete")
    listing = ping.keyway("binding", "list").ok()
    assert "alice" in listing.stdout and "id=bob" in listing.stderr
    ping.keyway("binding", "delete", "--yes", "--", f"{ping.am.url} {ping.am.users['bob'].universal_id}").ok()
    bind(ping, user="bob").ok()
    assert ping.keyway("binding", "list").ok().stderr == ""


@pytest.mark.parametrize("name", ["pipe.json", "piped.pem"])
def test_a_fifo_among_the_legacy_records_is_passed_over(ping, name):
    for user in ("old", "piped"):
        add_legacy(ping, user, "NONE")
    fifo = ping.keyway.home / "legacy-bindings" / name
    fifo.unlink(missing_ok=True)
    os.mkfifo(fifo)
    ping.login(signing("old"), *APPLICATION, timeout=20).ok()
    ping.keyway("binding", "migrate").fails(2, name, "not a regular file")


def test_two_migrations_at_once_both_succeed(ping):
    keyway = ping.keyway
    for number in range(20):
        add_legacy(ping, f"user{number}", "NONE")
    original = shutil.copytree(keyway.home, keyway.folder / "original")
    for _ in range(3):
        shutil.rmtree(keyway.home)
        shutil.copytree(original, keyway.home)
        for process in [keyway.start("binding", "migrate") for _ in range(3)]:
            process.wait().ok()
        assert legacy_files(keyway) == [] and len(listed(ping)) == 20
