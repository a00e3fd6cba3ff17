"""python-fido2's own tests for real security keys, unedited, against the virtual key."""

import re
import sys
from collections import Counter
from xml.etree import ElementTree

import pytest

from rigs import SCRIPTS, UNPACKED, require_unpacked
from rigs.nfc import READER

SUITE = [sys.executable, SCRIPTS / "device_suite.py", UNPACKED / "suite"]
ENTERPRISE = "--ep-rp-id=enterprise.example.com"

# The suite skips whatever a key does not advertise, so a lost feature would otherwise go unseen.
SKIPS = {
    "previewSign not supported by authenticator": 33,  # a vendor's preview
    "Algorithm not supported": 20,
    "hmac-secret-mc not supported by authenticator": 2,  # CTAP 2.2
    "thirdPartyPayment not supported by authenticator": 2,  # CTAP 2.2
    "Persistent PUAT not supported": 2,  # CTAP 2.2
}


def outcomes(report):
    """How many tests passed, and how many were skipped for each reason."""
    counts = Counter()
    for case in ElementTree.fromstring(report).iter("testcase"):
        skip = case.find("skipped")
        counts["passed" if skip is None else re.sub(r"^Algorithm \w+", "Algorithm", skip.get("message"))] += 1
    return dict(counts)


def test_over_nfc(keyway, pcscd):
    require_unpacked("suite")
    card = pcscd.serve()
    report = keyway.folder / "report.xml"

    arguments = [card.control_socket, ENTERPRISE, f"--junit-xml={report}", f"--reader={READER.name}"]
    keyway.start_program(*SUITE, *arguments, timeout=600).wait().ok()

    assert outcomes(report.read_text()) == {"passed": 66, "Device is not a CtapHidDevice": 1, **SKIPS}


@pytest.mark.slow
def test_over_usb(guest):
    require_unpacked("suite")
    guest.serve()

    guest(*SUITE, "/run/test/key.control", ENTERPRISE, "--junit-xml=/run/test/report.xml", timeout=1800).ok()

    assert outcomes(guest("cat", "report.xml").ok().stdout) == {"passed": 67, **SKIPS}
