"""A page meets the virtual key as it would a real one, through every adapter."""

import json

from rigs.drivers import Workstation, every_driver
from rigs.drivers.pages import call, serving_pages
from support import b64url, wait_until

FRAME_STEPS = [call("frames"), ["click", "#clicked"], call("frames", "afterClick()")]

# Probes that tell the script from Chromium's own authenticator. docs/testing-in-ci.md lists each.
DIFFERENCES = {
    "challenge empty",
    "user id empty",
    "structuredClone",
    "autofill available",
    "autofill capability",
    "related origins",
    "create, the click used up",
}


def merged(results):
    return {name: value for result in results for name, value in result.items()}


def test_probes_cannot_tell_the_script_from_chromiums_own_authenticator(keyway):
    station = Workstation(keyway, "playwright-sync")
    station.env["CHROMIUM"] = station.folder / "bin/chromium"
    with serving_pages() as origin:
        steps = [["goto", origin], call("probes"), *FRAME_STEPS]
        theirs = merged(station.drive(steps, env={"OWN_KEY": "1"}).json())
        ours = merged(station.drive(steps).json())
    assert (theirs["excluded"].split()[1], theirs["largeBlob"][1]) == ("InvalidStateError:", "kept")
    # Chromium's own authenticator answers so fast that now and then it beats an abort, or a second request.
    for name, answered_first in {"aborted at once": True, "two at once": [True, True]}.items():
        assert ours[name] != answered_first
        if theirs[name] == answered_first:
            del theirs[name]
    different = {name: (ours[name], theirs[name]) for name in theirs if ours[name] != theirs[name]}
    assert different.keys() == DIFFERENCES, "\n".join(f"{name}: {values}" for name, values in different.items())


@every_driver
def test_frames_the_user_and_the_key(keyway, driver):
    station = Workstation(keyway, driver)
    station.run("keyway", "virtual", "create", "key.db", "--pin", "1234").ok()
    station.start("keyway", "virtual", "serve", "key.db", "--socket", "key", "--control", "control").wait_for("ready")

    def control(*action):
        return keyway("virtual", "control", "--control", station.folder / "control", "--json", *action).ok().stdout

    with serving_pages(control) as origin:
        start_waiting = call("user", "startWaiting().then(() => true)")
        leave = [start_waiting, ["goto", f"{origin}/frame.html"], call("user", "untilWaiting(false)")]
        steps = [["goto", origin], *FRAME_STEPS, call("user"), *leave, start_waiting]
        result = station.run(*station.command(), input=steps, env={"KEYWAY_DEVICE": "socket:key", "KEYWAY_PIN": "1234"})
    *frames, user, _, was_freed_by_leaving, _ = result.json()
    is_firefox = "firefox" in driver

    top = {"origin": origin, "crossOrigin": False, "topOrigin": None}
    framed = {"origin": origin.replace("site.", "other.site."), "crossOrigin": True, "topOrigin": origin}
    assert merged(frames) == {
        "get, same origin": top,
        "create, same origin": top,
        "get, same origin, forbidden": "NotAllowedError",
        "get, srcdoc": top,
        "get, sandboxed": "SecurityError" if is_firefox else "NotAllowedError",
        "get, not allowed": "NotAllowedError",
        "get, allowed": framed,
        "get, only create allowed": "NotAllowedError",
        "get, another site's rp id": "SecurityError",
        "get, own origin inside another": {**framed, "origin": origin},
        "get, allowed by a frame that is not": "NotAllowedError",
        "create, not allowed": "NotAllowedError",
        "create, allowed and clicked": framed,
        "create, allowed but not clicked": "NotAllowedError",
        "create, the click used up": framed if "playwright" in driver else "NotAllowedError",
    }
    assert user == {
        "one account": "id of alice",
        "refusal": "NotAllowedError",
        "timeout": "NotAllowedError",
        "late touch": "id of alice",
        "abort frees the key": ["AbortError", True],
        "removing a frame frees the key": True,
        "closing a window frees the key": True,
        "second request": ["AbortError", "id of alice"] if is_firefox else ["id of alice", "OperationError"],
        "fault": "NotAllowedError",
        "full key": "NotAllowedError",
        "zero counter": 0,
        "unplugged": "NotAllowedError",
        "plugged in late": [True, "id of alice"],
        "autofill, aborted for a dialog": [True, "id of alice", "AbortError"],
        "two accounts, no pick": "NotAllowedError",
        "autofill, picked late": [True, "id of bob"],
        "two accounts, picked": "id of alice",
    }
    assert was_freed_by_leaving
    wait_until(lambda: not json.loads(control("status"))["waitingForTouch"], "the end of the test to free the key")
    assert "keyway virtual control account" in result.stderr
    assert all(line.startswith("keyway: warning: ") for line in result.stderr.splitlines()), result.stderr


@every_driver
def test_a_page_that_replaces_built_ins_gets_its_own_challenge_signed(keyway, driver):
    with serving_pages() as origin:
        (found,) = Workstation(keyway, driver).drive([["goto", origin], call("patched")]).json()

    challenges = [b64url(b"to register?"), b64url(b"to sign in?>")]
    assert found == {name: [*challenges, f"id of {name}"] for name in ("Prototype.js", "text", "objects")}
