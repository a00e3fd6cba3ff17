"""`keyway virtual browser answer`, which the adapters run, and what the adapters refuse before any browser starts."""

import json
import subprocess
import sys

import pytest

from rigs.drivers import PLAYWRIGHT
from support import PATIENCE, b64url, unb64url, wait_until
from support.cli import BINARY

ANSWER = ["virtual", "browser", "answer"]
SITE = "https://example.com"
CREATION = {"challenge": "AAEC", "rp": {}, "user": {"id": "AQ", "name": "alice"}, "pubKeyCredParams": []}
SIGN_IN = {"challenge": "AAEC"}


def message(method="create", options=CREATION, origin=SITE, frames=(SITE,)):
    return {"request": json.dumps({"method": method, "origin": origin, "options": options}), "frames": frames}


def register(keyway, name):
    user = {"user": {"id": b64url(name.encode()), "name": name}, "authenticatorSelection": {"residentKey": "required"}}
    return keyway(*ANSWER, input=message(options=CREATION | user)).json()["result"]["id"]


@pytest.mark.parametrize(
    ("frames", "top_origin"),
    [
        ([f"{SITE}/a?b#c"], None),
        (["about:blank", "about:srcdoc", SITE], None),
        ([f"blob:{SITE}/1234", SITE], None),
        ([SITE, "https://top.test:8443/"], "https://top.test:8443"),
        ([SITE, "https://between.test/", SITE], SITE),
    ],
)
def test_origins_come_from_the_frames(keyway, served_key, frames, top_origin):
    credential = keyway(*ANSWER, input=message(frames=frames)).json()["result"]
    data = json.loads(unb64url(credential["response"]["clientDataJSON"]))
    assert (data["origin"], data["crossOrigin"], data.get("topOrigin")) == (SITE, bool(top_origin), top_origin)


@pytest.mark.parametrize(
    "frames", [["https://other.test/"], ["https://other.test/", SITE], ["about:blank"], ["data:,"], []]
)
def test_a_page_cannot_name_its_origin(keyway, served_key, frames):
    result = keyway(*ANSWER, input=message(frames=frames))
    assert result.json()["error"]["name"] == "SecurityError"
    assert "keyway: warning: a page's request failed" in result.stderr
    assert served_key.control("log", "--json").json() == []


@pytest.mark.parametrize("request_text", ["", "null", "[]", '{"method": "reset"}', '{"method": "get", "options": 1}'])
def test_a_malformed_request_is_an_error_for_the_page(keyway, served_key, request_text):
    reply = keyway(*ANSWER, input={"request": request_text, "frames": [SITE]}).json()
    assert reply["error"]["name"] in ("TypeError", "EncodingError")


def test_an_adapters_mistake_is_bad_input(keyway, served_key):
    keyway(*ANSWER, input={"request": "{}"}).fails(2, "frames is missing")


@pytest.mark.parametrize("device", ["nfc", "phone", "remote:key", "socket:no-key"])
def test_only_a_virtual_key_is_used_and_no_fallback(keyway, device):
    env = {"KEYWAY_DEVICE": device, "KEYWAY_FALLBACK": "virtual:fallback.db"}
    keyway(*ANSWER, input=message(), env=env).fails(2, "only a virtual key", device, "keyway virtual run")
    assert not (keyway.folder / "fallback.db").exists()


def test_an_unplugged_key_has_no_fallback(keyway, served_key):
    served_key.control("unplug")
    request = message(options=CREATION | {"timeout": 100})
    reply = keyway(*ANSWER, input=request, env={"KEYWAY_FALLBACK": "virtual:fallback.db"}).json()
    assert reply["error"]["name"] == "NotAllowedError"
    assert not (keyway.folder / "fallback.db").exists()


def test_the_terminal_is_never_asked(keyway):
    keyway.env["KEYWAY_DEVICE"] = keyway.serve(pin="1234").device
    required = {"authenticatorSelection": {"userVerification": "required"}}
    result = keyway.on_terminal(*ANSWER, input=message(options=CREATION | required)).wait()
    assert result.json()["error"]["name"] == "NotAllowedError"


@pytest.mark.parametrize(("profile", "expected"), [("platform", True), ("fingerprint", False), ("u2f", False)])
def test_only_the_platform_profile_is_a_platform_authenticator(keyway, profile, expected):
    device = f"virtual:{keyway.create_key(profile)}"
    assert keyway(*ANSWER, "--device", device, input=message("isPlatformKey")).json() == {"result": expected}


@pytest.mark.parametrize("others", [[], ["carol"]])
def test_autofill_waits_for_a_pick_that_the_key_holds(keyway, served_key, others):
    alice, *_ = [register(keyway, name) for name in ["alice", *others]]
    served_key.control("account", "bob")
    autofill = keyway.start(*ANSWER, input=message("autofill", SIGN_IN)).wait_for('no account "bob"')
    served_key.control("account", "alice")
    assert autofill.wait().json()["result"]["id"] == alice


def test_a_request_ends_with_the_test_run_that_made_it(keyway, served_key):
    def is_waiting():
        return served_key.control("status", "--json").json()["waitingForTouch"]

    served_key.control("presence", "wait")
    with subprocess.Popen([BINARY, *ANSWER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=keyway.env) as process:
        process.stdin.write(json.dumps(message()).encode())
        process.stdin.close()
        wait_until(is_waiting, "the key to ask for a touch")
        process.stdout.close()
        assert process.wait(PATIENCE) == 130
    wait_until(lambda: not is_waiting(), "the key to be free")


WITH_A_MOCK = "import adapter, unittest.mock as m; adapter.install(m.Mock(capabilities={'webSocketUrl': ''}))"


@pytest.mark.parametrize(
    ("adapter", "file", "command"),
    [
        ("playwright-python", "adapter.py", [sys.executable, "-c", WITH_A_MOCK]),
        (
            "selenium-python",
            "adapter.py",
            [sys.executable, "-c", WITH_A_MOCK],
        ),
        (
            "playwright-js",
            "adapter.mjs",
            [PLAYWRIGHT / "node", "-e", "import('./adapter.mjs').then((m) => m.install())"],
        ),
    ],
)
def test_an_adapter_refuses_another_key_when_it_is_installed(keyway, adapter, file, command):
    (keyway.folder / file).write_text(keyway("virtual", "browser", adapter).ok().stdout)
    result = keyway.start_program(*command, env={"KEYWAY_DEVICE": "nfc"}).wait()
    assert result.returncode == 1 and "pages may use only a virtual key" in result.stderr, result
