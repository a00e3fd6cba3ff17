"""python-fido2's own tests for real security keys, unedited, against the virtual key."""

import os
import re
import sys
from collections import Counter
from xml.etree import ElementTree

import pytest
from fido2.ctap2 import Ctap2

from rigs import SCRIPTS, UNPACKED, require_unpacked
from rigs.nfc import READER

SUITE = [sys.executable, SCRIPTS / "device_suite.py", UNPACKED / "suite"]
ENTERPRISE = "--ep-rp-id=enterprise.example.com"

# The suite skips whatever a key does not advertise, so a lost feature would otherwise go unseen.
PREVIEW_SIGN = {"previewSign not supported by authenticator": 33}  # a vendor's preview
SKIPS_ON_STANDARD = {
    **PREVIEW_SIGN,
    "Algorithm not supported": 20,
    "hmac-secret-mc not supported by authenticator": 2,
    "thirdPartyPayment not supported by authenticator": 2,
    "Persistent PUAT not supported": 2,
}
NO_HID = {"Device is not a CtapHidDevice": 1}
ML_DSA_44 = -48


def outcomes(report):
    """How many tests passed, and how many were skipped for each reason."""
    counts = Counter()
    for case in ElementTree.fromstring(report).iter("testcase"):
        skip = case.find("skipped")
        counts["passed" if skip is None else re.sub(r"^Algorithm \w+", "Algorithm", skip.get("message"))] += 1
    return dict(counts)


def run_over_nfc(keyway, card):
    report = keyway.folder / "report.xml"
    arguments = [card.control_socket, ENTERPRISE, f"--junit-xml={report}", f"--reader={READER.name}"]
    keyway.start_program(*SUITE, *arguments, timeout=600).wait().ok()
    return outcomes(report.read_text())


def test_over_nfc(keyway, pcscd):
    require_unpacked("suite")

    assert run_over_nfc(keyway, pcscd.serve()) == {"passed": 66, **NO_HID, **SKIPS_ON_STANDARD}


def test_ctap22_over_nfc(keyway, pcscd):
    """The key has ML-DSA only on OpenSSL 3.5 or later. KEYWAY_TEST_ML_DSA says that it must."""
    require_unpacked("suite")
    card = pcscd.serve(profile="ctap2.2")
    with card.fido2() as device:
        has_ml_dsa = any(entry["alg"] == ML_DSA_44 for entry in Ctap2(device).info.algorithms)
    assert has_ml_dsa or not os.environ.get("KEYWAY_TEST_ML_DSA")
    expected = {"passed": 92} if has_ml_dsa else {"passed": 80, "Algorithm not supported": 12}

    assert run_over_nfc(keyway, card) == {**expected, **NO_HID, **PREVIEW_SIGN}


@pytest.mark.slow
def test_over_usb(guest):
    require_unpacked("suite")
    guest.serve()

    guest(*SUITE, "/run/test/key.control", ENTERPRISE, "--junit-xml=/run/test/report.xml", timeout=1800).ok()

    assert outcomes(guest("cat", "report.xml").ok().stdout) == {"passed": 67, **SKIPS_ON_STANDARD}
