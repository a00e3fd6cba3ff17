"""`keyway secret` with a few virtual keys."""

import json

import pytest

PIN, OTHER_PIN = "246810", "135790"


class Vault:
    def __init__(self, keyway):
        self.keyway = keyway
        self.file = keyway.folder / "secrets" / "vault.key"
        self.file.parent.mkdir()
        self.pins = {}

    def key(self, pin=None, profile=None):
        device = f"virtual:{self.keyway.create_key(profile, pin)}"
        self.pins[device] = pin
        return device

    def command(self, verb, key, *arguments, new=None, start=False):
        env = {"KEYWAY_PIN": self.pins.get(key), "KEYWAY_SECOND_PIN": self.pins.get(new)}
        words = ["secret", verb, self.file, *arguments, "--device", key, *(["--new-device", new] if new else [])]
        return (self.keyway.start if start else self.keyway)(*words, env=env)

    def get(self, key, *arguments):
        return self.command("get", key, *arguments).ok().stdout

    def list(self):
        return self.keyway("secret", "list", self.file, "--json").json()

    def document(self):
        return json.loads(self.file.read_text())


@pytest.fixture
def vault(keyway):
    return Vault(keyway)
