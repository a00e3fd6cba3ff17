"""`pin` and `reset`. What each did is read back by python-fido2."""

import unicodedata

import pytest

from support import wait_until
from support.clients import PIN, Fido2Client, KeywayClient, creation_options, is_blinking, new_key, request_options
from support.managers import info, pin_tries, stored_credentials, try_pin

WRONG_PIN = "not-the-pin"


class TestPIN:
    @pytest.mark.parametrize("profile", ["standard", "ctap2.0"])
    def test_set_and_change(self, keyway, profile):
        key, file = new_key(keyway, profile), keyway.folder / "new-pin"
        run = KeywayClient(keyway, key, PIN)
        file.write_text("with some spaces\n")

        run("pin", "set", env={"KEYWAY_NEW_PIN": PIN}).ok()
        assert try_pin(key, PIN) == "SUCCESS"
        run("pin", "set", "--new-pin-file", file).fails(2, "keyway pin change")
        run("pin", "change", "--new-pin-file", file).ok()

        assert (try_pin(key, "with some spaces"), try_pin(key, PIN)) == ("SUCCESS", "PIN_INVALID")
        status = run("pin", "status", "--json").json()
        assert (status["set"], status["triesLeft"]) == (True, 7)

    def test_accents_are_composed(self, keyway):
        key = new_key(keyway)
        composed, decomposed = (unicodedata.normalize(form, "çédille") for form in ("NFC", "NFD"))
        run = KeywayClient(keyway, key, decomposed)

        run("pin", "set", env={"KEYWAY_NEW_PIN": decomposed}).ok()

        assert try_pin(key, composed) == "SUCCESS"
        run("credentials", "list").ok()

    @pytest.mark.parametrize("pin, rule", [("123", "at least 4"), ("ééé", "at least 4"), ("é" * 32, "63 bytes")])
    def test_broken_rule_is_stated(self, keyway, served_key, pin, rule):
        keyway("pin", "set", env={"KEYWAY_NEW_PIN": pin}).fails(2, rule)

        assert info(served_key).options["clientPin"] is False

    def test_mistyped_repeat_changes_nothing(self, keyway):
        key = new_key(keyway, pin=PIN)
        terminal = KeywayClient(keyway, key).on_terminal("pin", "change")

        terminal.send_secret(PIN).send_secret("first-entry").send_secret("second-entry").expect("differ")
        terminal.expect("characters): ").send("\x04").wait().fails(6)

        assert try_pin(key, PIN) == "SUCCESS"

    def test_three_stages_of_a_forgotten_pin(self, keyway):
        key = new_key(keyway, pin=PIN)
        script, person = KeywayClient(keyway, key, WRONG_PIN), KeywayClient(keyway, key)

        script("credentials", "list").fails(5, "wrong PIN", "7 tries")
        terminal = person.on_terminal("credentials", "list").send_secret(WRONG_PIN).send_secret(WRONG_PIN)
        terminal.wait().fails(5, "three wrong", "unplug")
        assert pin_tries(key) == 5

        def replug():
            key.control("unplug")
            key.control("plug")

        replug()
        for _ in range(3):
            try_pin(key, WRONG_PIN)
        replug()
        script("credentials", "list").fails(5, "not sent")
        assert pin_tries(key) == 2

        terminal = person.on_terminal("credentials", "list").send_secret(WRONG_PIN).send_secret(WRONG_PIN)
        terminal.wait().fails(5, "blocked", "erases all", "keyway reset")


class TestReset:
    @pytest.fixture(autouse=True)
    def used_key(self, keyway):
        """A key with a PIN and a credential, which has been plugged in for too long to take a reset."""
        self.key = new_key(keyway, pin=PIN)
        self.id = Fido2Client(self.key, PIN).create(creation_options("alice", "required", "required"))["id"]
        self.key.control("clock", "60")
        self.run = KeywayClient(keyway, self.key)

    def replug(self, job, key=None):
        job.wait_for("Unplug")
        self.key.control("unplug")
        job.wait_for("Plug it in again")
        (key or self.key).control("plug")
        return job

    def touch(self):
        wait_until(lambda: is_blinking(self.key), "the key to blink")
        self.key.control("touch")

    def check_erased(self):
        assert info(self.key).options["clientPin"] is False
        self.key.control("presence", "approve")
        self.run("assert", input=request_options(self.id)).fails(4)

    def test_person_is_told_the_loss_and_guided(self):
        self.key.control("presence", "wait")
        terminal = self.run.on_terminal("reset").expect("all credentials, the PIN").expect(self.key.device)

        terminal.expect("[y/N]").send("y\n").wait_for("first marked")
        self.touch()
        self.replug(terminal)
        self.touch()

        terminal.wait().ok()
        self.check_erased()

    def test_script_with_a_timeout_waits_for_the_replug(self):
        self.replug(self.run.start("reset", "--yes", "--timeout", 60)).wait().ok()

        self.check_erased()

    def test_what_stops_short_erases_nothing(self):
        self.run("reset").fails(2, "all credentials", "--yes")
        self.run("reset", "--yes").fails(3, "ten seconds", "plug it in again")
        self.run.on_terminal("reset").expect("[y/N]").send("\n").wait().fails(6, "nothing was changed")
        self.key.control("presence", "deny")
        self.run.on_terminal("reset", "--yes").wait().fails(6, "declined")

        assert self.id in stored_credentials(self.key)

    def test_too_late_in_a_yubikeys_other_words(self):
        self.key.control("fault", "error", "0x34", "on", "reset")

        self.run("reset", "--yes").fails(3, "plug it in again")

    def test_another_key_plugged_in_instead_is_left_alone(self, keyway):
        other = new_key(keyway, "small", PIN)
        other.control("unplug")
        terminal = self.run.on_terminal("reset", "--yes", "--device", self.key.device, "--device", other.device)

        self.replug(terminal, other).wait().fails(3, "not the key that was confirmed")

        assert try_pin(other, PIN) == "SUCCESS"

    @pytest.mark.parametrize("profile", ["standard", "ctap2.0", "fingerprint"])
    def test_a_key_is_told_from_its_twin(self, keyway, profile):
        self.key, twin = new_key(keyway, profile, PIN), new_key(keyway, profile, PIN)
        self.key.control("clock", "60")
        twin.control("unplug")
        reset = ["reset", "--yes", "--timeout", 60, "--device", self.key.device, "--device", twin.device]

        self.replug(keyway.start(*reset), twin).wait().fails(3, "not the key that was confirmed")
        assert try_pin(twin, PIN) == "SUCCESS"

        twin.control("unplug")
        self.key.control("plug")
        self.key.control("clock", "60")
        self.replug(keyway.start(*reset)).wait().ok()
        assert info(self.key).options["clientPin"] is False

    def test_a_twin_plugged_in_at_the_question_is_left_alone(self, keyway):
        first, twin = new_key(keyway, pin=PIN), new_key(keyway, pin=PIN)
        twin.control("unplug")
        (port := keyway.folder / "port").symlink_to(first.socket)
        terminal = keyway.on_terminal("reset", "--device", f"socket:{port}").expect("[y/N]")
        first.control("unplug")
        port.unlink()
        port.symlink_to(twin.socket)
        twin.control("plug")

        terminal.send("y\n").wait().fails(3, "removed")

        assert try_pin(twin, PIN) == "SUCCESS"

    def test_a_key_that_takes_no_mark_is_still_reset(self, keyway):
        KeywayClient(keyway, self.key, PIN)("config", "always-uv", "on").ok()

        assert "no mark" in self.replug(self.run.start("reset", "--yes", "--timeout", 60)).wait().ok().stderr
        self.check_erased()


def test_card_is_reset_without_being_lifted(keyway, pcscd):
    card = pcscd.serve(pin=PIN)
    card.control("clock", "60")

    keyway("reset", "--yes").ok()

    assert info(card).options["clientPin"] is False
