"""`keyway okta` against the stand-in org."""

import contextlib
import sqlite3

import pytest

from standins.okta import OktaOrg

PIN = {"KEYWAY_APP_PIN": "correct horse"}


class Okta:
    """`okta("pending", "--json")` runs the command, trusting the org's certificate. `okta.ada` is a user of the org."""

    def __init__(self, keyway, org):
        self.keyway, self.org = keyway, org
        self.ada = org.add_user("ada@acme.example")
        self.naming_the_org = ["--org", org.url, "--client-id", org.client_id]

    def __call__(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def start(self, *arguments, token_of=None, env=None, on_terminal=False):
        token = {"KEYWAY_OKTA_TOKEN": self.org.access_token(token_of)} if token_of else {}
        launch = self.keyway.on_terminal if on_terminal else self.keyway.start
        return launch("okta", *arguments, "--ca-file", self.org.ca_file, env=token | (env or {}))

    def try_to_enroll(self, *arguments, user=None, **options):
        return self(
            "enroll", *self.naming_the_org, "--platform", "ios", *arguments, token_of=user or self.ada, **options
        )

    def enroll(self, *arguments, user=None, **options):
        """Enrolls `user`, by default ada, and returns the org's record of it."""
        self.try_to_enroll(*arguments, user=user, **options).ok()
        return (user or self.ada).enrollment

    def listed(self, member):
        return [enrollment[member] for enrollment in self("list", "--json").json()]

    def pending(self):
        return [challenge["transactionId"] for challenge in self("pending", "--json").json()]

    def database(self):
        return contextlib.closing(sqlite3.connect(self.keyway.home / "okta.db", isolation_level=None))

    def stored_keys(self):
        with self.database() as database:
            return database.execute("SELECT id, keys FROM records").fetchall()


@pytest.fixture
def org():
    with OktaOrg() as server:
        yield server


@pytest.fixture
def okta(keyway, org):
    return Okta(keyway, org)
