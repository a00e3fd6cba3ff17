"""A further key is refused when it would displace one that the server may hold, and there is a way on."""

import re
import shlex

import pytest

from standins.okta import UPDATE
from standins.pingam import nodes
from standins.web import faults
from support.bindings import binding, signing
from support.journeys import ping_fixture  # noqa: F401
from support.okta import PIN
from support.rebinding import UNLISTED, bind, refusing, without_device_list

pytest_plugins = ["support.okta"]

CHANGE_PIN = ("update", "--user-verification", "pin")


def lose_ten_replies(ping, kept):
    """Binds ten times more, of which the server takes only number `kept`. Returns the last result."""
    statuses = []
    for number in range(1, 11):
        ping.am.inject(faults.drop_after_effect if number == kept else faults.drop, "POST .*/authenticate", skip=1)
        statuses.append(bind(ping).returncode)
    ping.am.clear_faults()
    result = bind(ping).fails(7, "may hold any of 7")
    assert 0 not in statuses
    return result


@pytest.mark.parametrize("lists_devices", [True, False])
@pytest.mark.parametrize("kept", [None, 1, 2, 6])
def test_a_sign_in_finds_the_servers_key_and_makes_room(ping, kept, lists_devices):
    ping.am.keeps_all_keys = False
    bind(ping).ok()
    lose_ten_replies(ping, kept)
    if not lists_devices:
        without_device_list(ping)
    assert any(ping.login(signing()).returncode == 0 for _ in range(7))
    bind(ping).ok()
    ping.login(signing()).ok()


@pytest.mark.parametrize("way", ["journey devices list", "binding delete"])
def test_the_hints_other_ways_make_room(ping, way):
    bind(ping).ok()
    command = re.search(f"`keyway ({way}.*?)`", lose_ten_replies(ping, kept=None).stderr)[1]
    if way == "binding delete":
        ping.keyway("binding", "delete", "--yes", *shlex.split(command)[2:]).ok()
    else:
        ping.signed_in("devices", "list").ok()
    bind(ping).ok()


def test_a_key_whose_journey_failed_later_is_kept_too(ping):
    ping.am.keeps_all_keys = False
    ping.login(binding(), *UNLISTED).fails(8)
    bind(ping, "NONE", nodes.Failure()).fails(8)
    assert [ping.login(binding(), *UNLISTED).returncode for _ in range(8)] == [8] * 5 + [7] * 3
    assert any(ping.login(signing()).returncode == 0 for _ in range(7))


def test_keys_that_the_servers_list_lacks_take_no_room(ping):
    for _ in range(9):
        ping.login(refusing(), *UNLISTED).ok()
    bind(ping).ok()
    assert len(ping.alice.bound_devices) == 1


@pytest.mark.parametrize("way", ["approve", "off"])
def test_okta_keeps_the_key_that_the_org_took(okta, org, way):
    enrollment = okta.enroll("--user-verification", "pin", env=PIN)
    for number in range(1, 7):
        org.inject(faults.drop_after_effect if number == 2 else faults.drop, UPDATE)
        okta(*CHANGE_PIN, token_of=okta.ada, env=PIN).fails(1)
    okta(*CHANGE_PIN, token_of=okta.ada).fails(7, "may hold any of 7", "--user-verification off")
    assert len(org.seen(UPDATE)) == 6

    if way == "approve":
        challenge = org.challenge(enrollment, user_verification="REQUIRED")
        okta("approve", challenge.id, env=PIN).ok()
        assert challenge.answer.consent == "APPROVED_USER_VERIFICATION"
    else:
        okta("update", "--user-verification", "off", token_of=okta.ada).ok()
    okta(*CHANGE_PIN, token_of=okta.ada, env=PIN).ok()
