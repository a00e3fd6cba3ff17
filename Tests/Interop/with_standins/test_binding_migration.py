"""Legacy records, whose keys come from the cryptography package and are known to the server."""

import shutil
import signal
from dataclasses import replace

import pytest

from standins.pingam import PingAM, nodes
from support.bindings import (
    APPLICATION,
    TYPES,
    add_legacy,
    binding,
    equip,
    kill_points,
    legacy_files,
    reveals,
    signing,
)
from support.journeys import Client, ping_fixture  # noqa: F401
from support.rebinding import UNLISTED, bind, without_device_list


def stored(keyway):
    return {key["username"]: key for key in keyway("binding", "list", "--json").json()}


@pytest.mark.parametrize("kind", TYPES)
def test_a_migrated_key_signs_under_its_own_protection(ping, kind):
    key = add_legacy(ping, "old", kind)
    equip(ping.keyway, kind)
    (moved,) = ping.keyway("binding", "migrate", "--json").json()
    assert (moved["authType"], moved["keyTag"], moved["createdAt"]) == (kind, "tag-old", "2025-06-15T15:06:40Z")
    assert legacy_files(ping.keyway) == [] and reveals(ping.keyway.home, key) == (kind == "NONE")
    assert ping.user_of(ping.login(signing("old"), *APPLICATION)) == "old"
    assert ping.keyway("binding", "migrate", "--json").json() == []


def answer_at(ping, origin, *arguments):
    """`journey answer` for a signing step of the user old, as if it came from `origin`."""
    ping.am.journey("Sign", *signing("old"))
    return ping.keyway("journey", "answer", "--origin", origin, *APPLICATION, *arguments, input=ping.am.start("Sign"))


@pytest.mark.parametrize("kind", ["NONE", "APPLICATION_PIN"])
@pytest.mark.parametrize("lists_devices", [True, False])
@pytest.mark.parametrize("after", [[], [nodes.TextOutput("Welcome")]], ids=["last", "not last"])
def test_a_migrated_key_signs_for_no_other_host_once_it_has_signed_in(ping, kind, lists_devices, after):
    add_legacy(ping, "old", kind)
    equip(ping.keyway, kind)
    if not lists_devices:
        without_device_list(ping)
    ping.login(signing("old") + after, *APPLICATION).ok()

    assert answer_at(ping, "https://other.example").returncode == 4
    assert stored(ping.keyway)["old"]["origin"] == (ping.am.url if lists_devices or not after else None)
    ping.login(signing("old"), *APPLICATION).ok()


def test_a_server_that_refuses_a_migrated_key_does_not_get_it(ping):
    add_legacy(ping, "old", "NONE")
    with PingAM() as am:
        am.add_user("old").bound_devices.append(
            replace(ping.am.users["old"].bound_devices[0], uuid="1", key={"kid": "1"})
        )
        other = Client(ping.keyway, am)
        other.login(signing("old"), *APPLICATION).fails(8)
    assert stored(ping.keyway)["old"]["server"] is None


@pytest.mark.parametrize("how", ["signing", "listing", "binding"])
def test_a_migrated_key_takes_the_origin_beside_a_newer_key(ping, how):
    add_legacy(ping, "old", "NONE")
    ping.login(binding(user="old"), *UNLISTED).fails(8)
    if how == "signing":
        ping.login(signing("old"), *APPLICATION).ok()
    elif how == "listing":
        ping.signed_in("devices", "list", token=ping.am.open_session(ping.am.users["old"])).ok()
    else:
        bind(ping, user="old").ok()
    assert answer_at(ping, "https://other.example").returncode == 4
    ping.login(signing("old"), *APPLICATION).ok()


def test_answer_ties_a_migrated_key_to_its_first_host_until_the_key_is_named(ping):
    add_legacy(ping, "old", "NONE")
    answer_at(ping, "https://mistyped.example").ok()
    assert answer_at(ping, ping.am.url).returncode == 4

    named = ["--account", stored(ping.keyway)["old"]["kid"]]
    ping.login(signing("old"), *APPLICATION, *named).ok()
    assert stored(ping.keyway)["old"]["origin"] == ping.am.url
    assert answer_at(ping, "https://mistyped.example", *named).returncode == 4


def test_what_cannot_be_migrated_stays_and_is_reported(ping):
    folder = ping.keyway.home / "legacy-bindings"
    for name, kind in [("fine", "NONE"), ("keyless", "NONE"), ("pin", "APPLICATION_PIN"), ("odd", "RETINA")]:
        add_legacy(ping, name, kind)
    add_legacy(ping, "finger", "BIOMETRIC_ONLY")
    (folder / "keyless.pem").unlink()
    (folder / "broken.json").write_text("{")
    before = legacy_files(ping.keyway)

    # Software must not stand in for the missing security key.
    ping.keyway("binding", "migrate", "--fallback", "virtual").fails(
        2, "broken", "keyless.pem", "pin:", "RETINA", "finger:"
    )
    assert list(stored(ping.keyway)) == ["fine"]
    assert legacy_files(ping.keyway) == [name for name in before if not name.startswith("fine")]


def test_signing_migrates_by_itself_and_asks_only_for_its_own_key(ping):
    for name, kind in [("plain", "NONE"), ("signer", "APPLICATION_PIN"), ("other", "APPLICATION_PIN")]:
        add_legacy(ping, name, kind)
    ping.login(signing("signer"), *APPLICATION).fails(5, "PIN")
    assert list(stored(ping.keyway)) == ["plain"]

    equip(ping.keyway, "APPLICATION_PIN")
    assert ping.user_of(ping.login(signing(None), *APPLICATION, "--account", "signer")) == "signer"
    assert list(stored(ping.keyway)) == ["plain", "signer"]
    assert legacy_files(ping.keyway) == ["other.json", "other.pem"]


def test_a_record_never_displaces_a_newer_key(ping):
    add_legacy(ping, "old", "APPLICATION_PIN")
    ping.login(binding(user="old"), *APPLICATION).ok()
    equip(ping.keyway, "APPLICATION_PIN")
    ping.keyway("binding", "migrate").fails(7, "already has another")
    assert legacy_files(ping.keyway) == ["old.json", "old.pem"] and stored(ping.keyway)["old"]["authType"] == "NONE"


def test_keep_and_server(ping):
    add_legacy(ping, "old", "NONE")
    ping.keyway("binding", "migrate", "--keep", "--server", "https://other.example/am").ok()
    ping.login(signing("old"), *APPLICATION).fails(4)
    assert legacy_files(ping.keyway) == ["old.json", "old.pem"]
    ping.keyway("binding", "migrate").ok()
    assert legacy_files(ping.keyway) == [] and stored(ping.keyway)["old"]["server"] == "other.example"


def test_killed_at_any_write_it_loses_nothing_and_finishes_next_time(ping):
    keyway, names = ping.keyway, ["one", "two"]
    for name in names:
        add_legacy(ping, name, "NONE")
    original = shutil.copytree(keyway.home, keyway.folder / "original")
    states = set()
    for env in kill_points(keyway.folder):
        shutil.rmtree(keyway.home)
        shutil.copytree(original, keyway.home)
        if keyway("binding", "migrate", env=env).returncode != -signal.SIGKILL:
            break
        left = len(legacy_files(keyway))
        keyway("binding", "migrate").ok()
        assert legacy_files(keyway) == [] and list(stored(keyway)) == names
        if left not in states:
            states.add(left)
            assert [ping.user_of(ping.login(signing(name), *APPLICATION)) for name in names] == names
    assert states == {4, 3, 2, 1}


def test_a_deleted_key_does_not_come_back_from_kept_files(ping):
    for name in ("gone", "stays"):
        add_legacy(ping, name, "NONE")
    ping.keyway("binding", "migrate", "--keep").ok()
    ping.keyway("binding", "delete", "gone", "--yes").ok()
    ping.login(signing("gone"), *APPLICATION).fails(4)
    assert legacy_files(ping.keyway) == ["stays.json", "stays.pem"]
