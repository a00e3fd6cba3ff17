"""Series of mishaps while binding again: the server's key stays, and a single mishap costs at most one sign-in."""

import itertools
import random

import pytest

from standins.pingam import nodes
from standins.web import faults
from support.bindings import binding, signing
from support.journeys import ping_fixture  # noqa: F401
from support.rebinding import (
    UNLISTED,
    as_stored_by_the_first_release,
    bind,
    listed,
    refusing,
    without_device_list,
)


@pytest.mark.parametrize("is_first_release", [False, True])
@pytest.mark.parametrize("mishaps", list(itertools.product([faults.drop, faults.drop_after_effect], repeat=2)))
def test_each_mishap_costs_one_try_although_nothing_ever_confirms_a_key(ping, mishaps, is_first_release):
    ping.am.keeps_all_keys = False
    bind(ping).ok()
    if is_first_release:
        as_stored_by_the_first_release(ping)
    without_device_list(ping)
    for fault in [*mishaps, faults.drop]:
        ping.am.inject(fault, "POST .*/authenticate", skip=1)
        bind(ping).fails(1)
        assert any(ping.login([*signing(), nodes.TextOutput("Welcome")]).returncode == 0 for _ in range(2))


def meeting(fault):
    def run(ping):
        ping.am.inject(fault, "POST .*/authenticate", skip=1)
        bind(ping).fails(1)

    return run


MISHAPS = {
    "reply lost": meeting(faults.drop_after_effect),
    "request lost": meeting(faults.drop),
    "refused": lambda ping: ping.login(binding(), *UNLISTED).fails(8),
    "refused, then abandoned": lambda ping: ping.login(refusing(nodes.Password()), *UNLISTED).fails(2),
    "refused, then success": lambda ping: ping.login(refusing(), *UNLISTED).ok(),
    "stored, then abandoned": lambda ping: bind(ping, "NONE", nodes.Password()).fails(2),
    "stored, then failure": lambda ping: bind(ping, "NONE", nodes.Failure()).fails(8),
}


@pytest.mark.parametrize("keeps_all_keys", [False, True])
@pytest.mark.parametrize("lists_devices", [False, True])
@pytest.mark.parametrize("is_first_release", [False, True])
def test_every_mishap_in_a_shuffled_series_costs_one_try(ping, keeps_all_keys, lists_devices, is_first_release):
    ping.am.keeps_all_keys = keeps_all_keys
    bind(ping).ok()
    if is_first_release:
        as_stored_by_the_first_release(ping)
    if not lists_devices:
        without_device_list(ping)
    chance = random.Random(f"{keeps_all_keys} {lists_devices} {is_first_release}")
    for name in chance.sample(list(MISHAPS), len(MISHAPS)):
        MISHAPS[name](ping)
        journey = signing() + chance.choice([[], [nodes.TextOutput("Welcome")]])
        assert any(ping.login(journey).returncode == 0 for _ in range(2)), name
        assert len(listed(ping)) == 1, name
