"""Binding again, and looking at the keys that it leaves."""

import sqlite3
from contextlib import closing

from standins.pingam import nodes
from standins.web import faults
from support.bindings import APPLICATION, binding, signing

UNLISTED = ["--application-id", "unlisted"]


def bind(ping, kind="NONE", *after, user="alice", **options):
    return ping.login([*binding(kind, user), *after], *APPLICATION, **options)


def refusing(*after, user="alice"):
    """A journey that goes on with these nodes after its binding node has refused the key."""
    return [nodes.AsUser(user), nodes.DeviceBinding(authentication_type="NONE").on(failure=list(after))]


def listed(ping):
    return ping.keyway("binding", "list", "--json").json()


def kids_on_disk(ping, devices):
    stored = (ping.keyway.home / "bindings.db").read_bytes()
    return [device.uuid.encode() in stored for device in devices]


def without_device_list(ping):
    ping.am.inject(faults.html_page(403), "GET .*/devices/.*", times=None)


def edit_store(ping, statement):
    with closing(sqlite3.connect(ping.keyway.home / "bindings.db")) as database, database:
        database.execute(statement)


def as_stored_by_the_first_release(ping):
    """Rewrites the records without their origins and rings."""
    plain = """json_remove(CAST(metadata AS TEXT), '$.origin', '$."signing ring"')"""
    edit_store(
        ping, f"UPDATE records SET id = replace(id, '{ping.am.url}', 'localhost'), metadata = CAST({plain} AS BLOB)"
    )


def answers(ping):
    """Whether the server takes the signature of `journey answer`."""
    ping.am.journey("Sign", *signing())
    result = ping.keyway("journey", "answer", "--origin", ping.am.url, input=ping.am.start("Sign")).ok()
    assert "earlier sign-in" not in result.stderr
    return "tokenId" in ping.am.submit(result.json())
