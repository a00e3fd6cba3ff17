"""What scripts rely on: exit codes, the fallback rule, JSON events and help."""

import json
import re
import signal
import stat

import pytest
from fido2.ctap2 import ClientPin, Ctap2

from support.servers import ORIGIN, PyWebAuthn, register, sign_in
from support.wiretap import GET_ASSERTION, MAKE_CREDENTIAL, Wiretap

PIN = "4711"


def try_to_register(keyway, *arguments, server=None, **options):
    return keyway(
        "register", "--origin", ORIGIN, *arguments, input=(server or PyWebAuthn()).creation_options(), **options
    )


class TestExitCodes:
    def test_3_with_no_key(self, keyway):
        try_to_register(keyway).fails(3)

    def test_3_when_options_demand_a_platform_authenticator(self, keyway, served_key):
        options = {**PyWebAuthn().creation_options(), "authenticatorSelection": {"authenticatorAttachment": "platform"}}

        keyway("register", "--origin", ORIGIN, input=options).fails(3, "platform")

    def test_3_when_no_algorithm_is_shared(self, keyway, served_key):
        try_to_register(keyway, server=PyWebAuthn(-37)).fails(3, "algorithm", "ES256")

    def test_4_on_another_key(self, keyway, served_key):
        server = PyWebAuthn()
        register(keyway, server, "--device", "virtual")

        keyway("assert", "--origin", ORIGIN, input=server.request_options()).fails(4, "example.com")

    def test_5_when_a_pin_is_required_but_not_set(self, keyway, served_key):
        try_to_register(keyway, server=PyWebAuthn(verification="required")).fails(5, "keyway pin set")

    def test_5_when_the_pin_cannot_be_had(self, keyway):
        device = f"virtual:{keyway.create_key(pin=PIN)}"

        try_to_register(keyway, "--device", device, server=PyWebAuthn(verification="required")).fails(5, "KEYWAY_PIN")

    def test_5_and_one_try_spent_on_a_wrong_pin(self, keyway):
        key = keyway.serve(pin=PIN)
        keyway.env.update(KEYWAY_DEVICE=key.device, KEYWAY_PIN="wrong-pin")

        result = try_to_register(keyway, server=PyWebAuthn(verification="required")).fails(5, "7")

        assert "wrong-pin" not in result.stderr
        assert tries_left(key) == 7

    def test_scripted_pin_never_spends_the_last_two_tries(self, keyway):
        key = keyway.serve(pin=PIN)
        keyway.env.update(KEYWAY_DEVICE=key.device, KEYWAY_PIN="wrong-pin")

        for _ in range(9):
            try_to_register(keyway, server=PyWebAuthn(verification="required")).fails(5)
            key.control("unplug")
            key.control("plug")

        assert tries_left(key) == 2

    def test_6_when_declined(self, keyway, served_key):
        served_key.control("presence", "deny")

        try_to_register(keyway).fails(6)

    def test_6_when_not_touched_in_time(self, keyway, served_key):
        served_key.control("presence", "wait")

        try_to_register(keyway, "--timeout", "2").fails(6, "touch")

    def test_7_when_already_registered(self, keyway, served_key):
        server = PyWebAuthn()
        register(keyway, server)

        try_to_register(keyway, server=server).fails(7, "already")

    def test_130_when_interrupted_and_the_key_is_free_again(self, keyway, served_key):
        served_key.control("presence", "wait")
        waiting = keyway.start("register", "--origin", ORIGIN, "--json", input=PyWebAuthn().creation_options())

        result = waiting.wait_for('"event":"touch"').stop(signal.SIGINT)

        assert (result.returncode, result.stdout) == (130, "")
        served_key.control("presence", "approve")
        register(keyway, PyWebAuthn())


def tries_left(key):
    with key.fido2() as device:
        return ClientPin(Ctap2(device)).get_pin_retries()[0]


class TestFallback:
    @pytest.fixture
    def fallback(self, keyway):
        keyway.env["KEYWAY_FALLBACK"] = f"virtual:{keyway.folder}/fallback.db"
        return keyway.folder / "fallback.db"

    def test_used_with_a_notice_when_no_key_is_attached(self, keyway, fallback):
        server = PyWebAuthn()

        result = try_to_register(keyway, "--timeout", "600", server=server)

        server.register(result.json())
        assert "virtual" in result.stderr
        sign_in(keyway, server, "--device", f"virtual:{fallback}")

    def test_not_used_when_a_key_is_attached(self, keyway, served_key, fallback):
        server = PyWebAuthn()
        register(keyway, server)

        sign_in(keyway, server, env={"KEYWAY_FALLBACK": None})

    def test_not_used_when_the_attached_key_fails(self, keyway, served_key, fallback):
        server = PyWebAuthn()
        register(keyway, server, "--device", f"virtual:{fallback}")

        keyway("assert", "--origin", ORIGIN, input=server.request_options()).fails(4)
        served_key.control("presence", "deny")
        try_to_register(keyway).fails(6)

    def test_never_used_unasked(self, keyway):
        server = PyWebAuthn()
        register(keyway, server, "--device", "virtual")

        keyway("assert", "--origin", ORIGIN, input=server.request_options()).fails(3)


def test_data_folder_is_private(keyway):
    register(keyway, PyWebAuthn(), "--device", "virtual")

    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in [keyway.home, *keyway.home.rglob("*")]}
    assert modes == {(True, 0o700), (False, 0o600)}


def test_pin_from_a_file_and_changed(keyway):
    keyway.env["KEYWAY_DEVICE"] = f"virtual:{keyway.create_key(pin=PIN)}"
    (keyway.folder / "old").write_text(PIN + "\n")
    (keyway.folder / "new").write_text("caf\u0065\u0301-pin\n")

    keyway("pin", "change", "--pin-file", "old", "--new-pin-file", "new").ok()

    register(keyway, PyWebAuthn(verification="required"), env={"KEYWAY_PIN": "caf\u00e9-pin"})
    try_to_register(keyway, "--pin-file", "old", server=PyWebAuthn(verification="required")).fails(5)
    assert "7" in keyway("pin", "status").ok().stdout


def test_ceremonies_without_a_file(keyway, served_key):
    challenge = ["--rp", "example.com", "--challenge", "Y2hhbGxlbmdlLWNoYWxsZW5nZQ"]
    registration = keyway.folder / "registration.json"
    registration.write_text(keyway("register", *challenge, "--user", "alice").ok().stdout)

    assertion = keyway("assert", *challenge, "--credential", registration).json()

    keyway("verify", *challenge, "--registration", registration, input=assertion).ok()


def test_json_makes_every_line_of_standard_error_json(keyway, served_key):
    served_key.control("presence", "wait")

    result = try_to_register(keyway, "--json", "--timeout", "2")

    assert (result.returncode, result.stdout) == (6, "")
    assert [json.loads(line)["event"] for line in result.stderr.splitlines()][-1] == "error"


def test_demo_uses_the_attached_key_and_stores_nothing(keyway, served_key):
    with Wiretap(served_key.socket) as wire:
        keyway("demo", "--device", wire.device).ok()

    (registration,) = wire.requests(MAKE_CREDENTIAL)
    assert not registration.get(7, {}).get("rk")
    assert wire.requests(GET_ASSERTION)
    assert not keyway.home.exists()


def test_version(keyway):
    assert re.match(r"keyway \d+\.\d+\.\d+", keyway("--version").ok().stdout)


@pytest.mark.parametrize(
    "command",
    [
        "demo",
        "register",
        "assert",
        "verify",
        "list",
        "info",
        "pin set",
        "virtual create",
        "virtual serve",
        "virtual run",
    ],
)
def test_help_has_examples(keyway, command):
    text = keyway(*command.split(), "--help").ok().stdout

    assert f"keyway {command}" in text[text.lower().index("example") :]
    assert command.split()[0] in keyway("--help").ok().stdout
