"""Runs the journey commands against the stand-in for PingAM."""

import json
import tempfile

import pytest

from standins.pingam import PingAM

PASSWORD = "correct horse battery"
PIN = "246810"


def credentials(user="alice"):
    return {"User Name": user, "Password": PASSWORD}


class Client:
    """`keyway` pointed at `am`, which gets the user alice."""

    def __init__(self, keyway, am):
        self.keyway, self.am = keyway, am
        self.alice = am.add_user("alice", PASSWORD, display_name="Alice A.")
        self.server = ["--server", am.base_url, "--realm", am.realm, "--ca-file", am.ca_file]

    def command(self, nodes, answers=None):
        """The arguments of `journey login` for a new journey of these nodes."""
        name = f"Journey {len(self.am.journeys)}"
        self.am.journey(name, *nodes)
        return ["journey", "login", *self.server, "--journey", name, *self.answers(answers)]

    def answers(self, answers):
        if answers is None:
            return []
        with tempfile.NamedTemporaryFile("w", dir=self.keyway.folder, suffix=".json", delete=False) as file:
            json.dump(answers, file)
        return ["--answers", file.name]

    def login(self, nodes, *arguments, answers=None, **options):
        result = self.keyway(*self.command(nodes, answers), *arguments, **options)
        for secret in (PASSWORD, PIN, *self.am.sessions):
            assert secret not in result.stderr, str(result)
        return result

    def user_of(self, result):
        """The name of whoever the printed token belongs to."""
        return self.am.sessions[result.json()["tokenId"]].name

    def signed_in(self, *arguments, token=None):
        """Runs a journey command with a session of alice's."""
        token = token or self.am.open_session(self.alice)
        result = self.keyway("journey", *arguments, *self.server, env={"KEYWAY_PING_TOKEN": token})
        assert token not in result.stdout + result.stderr
        return result


@pytest.fixture(name="ping")
def ping_fixture(keyway):
    """A client of AM 8.0."""
    with PingAM() as am:
        yield Client(keyway, am)


def use_key(keyway, profile=None, pin=None):
    """Makes a new virtual key the default device, with its PIN at hand."""
    keyway.env.update(KEYWAY_DEVICE=f"virtual:{keyway.create_key(profile, pin)}", KEYWAY_PIN=pin)
