"""Keyway 0.1 stored a bound key's host but not its port. Such a key is replaced and deleted like any other."""

import pytest

from standins.pingam import PingAM, nodes
from standins.web import faults
from support.bindings import APPLICATION, binding, signing
from support.journeys import Client, ping_fixture  # noqa: F401
from support.rebinding import (
    UNLISTED,
    answers,
    as_stored_by_the_first_release,
    bind,
    listed,
    refusing,
    without_device_list,
)


def test_a_key_of_the_first_release_is_replaced_only_by_its_own_server(ping):
    bind(ping).ok()
    as_stored_by_the_first_release(ping)
    with PingAM() as am:
        bind(Client(ping.keyway, am)).ok()
    ping.login(refusing(nodes.Password()), *UNLISTED).fails(2)
    assert any(ping.login(signing()).returncode == 0 for _ in range(2))
    ping.login(signing()).ok()
    bind(ping).ok()
    assert [key["origin"] for key in listed(ping)] == [am.url, ping.am.url]


@pytest.mark.parametrize("outcome", ["bound", "refused", "reply lost"])
@pytest.mark.parametrize("on_server", [False, True], ids=["binding delete", "devices delete"])
def test_binding_over_a_key_of_the_first_release_leaves_one_key_to_list_and_delete(ping, outcome, on_server):
    ping.am.keeps_all_keys = False
    bind(ping).ok()
    as_stored_by_the_first_release(ping)
    if outcome == "reply lost":
        ping.am.inject(faults.drop_after_effect, "POST .*/authenticate", skip=1)
    ping.login(binding(), *(UNLISTED if outcome == "refused" else APPLICATION))
    (held,) = ping.alice.bound_devices
    assert [key["kid"] for key in listed(ping)] == [held.uuid]
    assert answers(ping)

    if on_server:
        ping.signed_in("devices", "delete", held.uuid, "--yes").ok()
    else:
        ping.keyway("binding", "delete", "alice", "--yes").ok()
    assert listed(ping) == []


@pytest.mark.parametrize("lists_devices", [True, False])
def test_a_key_of_the_first_release_that_has_signed_outlives_the_key_of_another_port(ping, lists_devices):
    bind(ping).ok()
    as_stored_by_the_first_release(ping)
    if not lists_devices:
        without_device_list(ping)
    with PingAM() as am:
        other = Client(ping.keyway, am)
        bind(other).ok()
        ping.login(signing()).ok()
        assert [key["origin"] for key in listed(ping)] == [am.url, ping.am.url]
        ping.keyway("binding", "delete", other.alice.bound_devices[0].uuid, "--yes").ok()
    ping.login(signing()).ok()
