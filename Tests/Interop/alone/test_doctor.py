"""`doctor`, on machines that are broken in known ways, and its self-test."""

import re

import pytest

from rigs.nfc import READER, SECOND_READER
from rigs.usb import NOBODY
from support import wait_until
from support.clients import PIN, KeywayClient, is_blinking, new_key
from support.managers import stored_credentials

# doctor opens every key that sysfs lists, so this machine's own are hidden from it.
WITHOUT_USB = ["unshare", "--mount", "--map-root-user", "sh", "-ec", 'mount -t tmpfs tmpfs /sys/class; exec "$@"', "sh"]


def findings(result, topic=None, status=None):
    found = result.json()
    assert all(finding.get("fix") for finding in found if finding["status"] != "ok"), result
    return [each for each in found if topic in (None, each["topic"]) and status in (None, each["status"])]


class TestUSB:
    def test_no_key_and_then_a_key(self, guest):
        [absent] = findings(guest("keyway", "doctor", "--json"), "usb")
        guest.serve()
        result = guest("keyway", "doctor", "--json")

        assert "no security key" in absent["message"]
        assert "/dev/hidraw0" in findings(result, "usb", "ok")[0]["message"]
        assert re.search(r"1\.\d\d", findings(result, "libfido2")[0]["message"])
        assert findings(result, "uhid", "ok")
        assert findings(result, status="problem") == []

    def test_no_permission_is_explained_and_the_printed_fix_works(self, guest):
        guest.serve()
        member = [*NOBODY, "--groups=plugdev", "keyway"]

        outsider = guest(*NOBODY, "--clear-groups", "keyway", "doctor", "--json")

        assert {finding["topic"] for finding in findings(outsider, status="problem")} == {"usb", "udev", "group"}
        assert "usermod -aG plugdev" in findings(outsider, "group")[0]["fix"]
        assert findings(outsider, "uhid", "note")
        [locked_out] = findings(outsider, "usb")
        assert "/dev/hidraw0" in locked_out["message"]

        guest.sh(f'sudo() {{ "$@"; }}; {locked_out["fix"]}; udevadm settle').ok()

        assert findings(guest(*member, "doctor", "--json"), status="problem") == []
        assert guest(*member, "doctor", "--self-test", "--json").json()["passed"]

    def test_program_that_holds_the_key_is_named_and_the_printed_fix_works(self, guest):
        guest.serve()
        guest.start("sh", "-ec", "exec 3<>/dev/hidraw0; flock 3; echo held; exec sleep 600").wait_for("held")

        [held] = findings(guest("keyway", "doctor", "--json"), "in use", "problem")

        assert re.search(r"/dev/hidraw0 is locked by sleep \(pid \d+\)", held["message"])
        guest("keyway", "info").fails(3, "in use by another program")
        guest.sh(held["fix"]).ok()
        guest("keyway", "info").ok()


class TestReaders:
    @pytest.fixture
    def doctor(self, keyway, pcscd):
        return lambda *arguments, **options: keyway("doctor", *arguments, prefix=WITHOUT_USB, **options)

    def test_readers_are_listed_and_no_card_is_spoken_to(self, pcscd, doctor):
        pcscd.serve()

        result = doctor("--json")

        messages = [finding["message"] for finding in findings(result, "reader", "ok")]
        assert {f"{READER.name}: a card is present", f"{SECOND_READER.name}: empty"} <= set(messages)
        assert findings(result, "pcscd", "ok") and findings(result, "polkit", "ok")
        assert "Verdict: ready, if the card has a FIDO applet" in doctor().ok().stdout
        assert "APDU:" not in pcscd.log

    def test_reader_that_another_program_holds(self, pcscd, doctor):
        pcscd.serve()

        with pcscd.held_exclusively(READER):
            text = doctor().ok().stdout

        assert re.search(f"{READER.name} is held by another program\n +fix: gpgconf", text)

    def test_stopped_service(self, keyway, doctor):
        [stopped] = findings(doctor("--json", env={"PCSCLITE_CSOCK_NAME": keyway.folder / "no-pcscd"}), "pcscd")

        assert "not running" in stopped["message"] and "systemctl" in stopped["fix"]


class TestSelfTest:
    def check_shareable(self, report, keyway):
        assert PIN not in report
        assert keyway.folder.name not in report and "socket:" not in report
        assert READER.name not in report
        assert not re.search(r"(?=[A-Za-z_]*\d)\w{22,}", report), "something that looks like an id or a key"

    @pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])
    @pytest.mark.parametrize("profile, pin", [("standard", PIN), ("ctap2.0", PIN), ("u2f", None)])
    def test_report_of_a_good_key(self, keyway, profile, pin, form):
        key = new_key(keyway, profile, pin)

        report = KeywayClient(keyway, key, pin)("doctor", "--self-test", *form).ok().stdout

        assert ("packed attestation, user verified" if pin else "fido-u2f attestation, user not verified") in report
        assert "U2F_V2" in report and "libfido2" in report
        self.check_shareable(report, keyway)
        if profile == "standard":
            assert stored_credentials(key) == {}

    @pytest.mark.parametrize(
        "fault, step, status",
        [
            ("error 0x7f on makeCredential", "Register", 1),
            ("bad-signature on makeCredential", "Register", 8),
            ("error 0x2f on getAssertion", "Assert", 6),
            ("unplug on getAssertion", "Assert", 3),
            ("bad-signature", "Verify", 8),
        ],
    )
    def test_report_of_a_bad_key_names_the_step(self, keyway, served_key, fault, step, status):
        served_key.control("fault", *fault.split())

        result = keyway("doctor", "--self-test")

        assert result.returncode == status, result
        assert re.search(rf"failed at \d\. {step}", result.stdout), result
        self.check_shareable(result.stdout, keyway)

    def test_readers_name_stays_out_since_it_may_hold_a_serial_number(self, keyway, pcscd):
        card = pcscd.serve()
        self.check_shareable(keyway("doctor", "--self-test").ok().stdout, keyway)
        card.control("presence", "wait")
        run = keyway.start("doctor", "--self-test")
        wait_until(lambda: is_blinking(card), "the card to be asked")

        card.control("unplug")

        report = run.wait().stdout
        assert "failed at" in report
        self.check_shareable(report, keyway)
