"""`keyway serve` and `--device remote:`, as users run them. py_webauthn and python-fido2 judge the results."""

import json
import signal

import pytest

from rigs import ssh
from standins.pingam import nodes
from support import b64url, wait_until
from support.clients import PIN, Fido2Client, creation_options, events, is_blinking, new_key, request_options
from support.ctap import ask
from support.journeys import credentials, ping_fixture  # noqa: F401
from support.remote import Desk, Recorder
from support.servers import ORIGIN, PyWebAuthn, register, sign_in

REGISTER, ASSERT = ("register", "--origin", ORIGIN), ("assert", "--origin", ORIGIN)
PRF = {"eval": {"first": b64url(b"salt")}}


def test_ceremonies_work_through_sshd(keyway):
    desk = Desk(keyway, new_key(keyway, pin=PIN), env={"KEYWAY_PIN": PIN})
    forwarded = keyway.folder / "forwarded"
    ssh.forward(keyway, desk.socket, forwarded)
    keyway.env["KEYWAY_DEVICE"] = f"remote:{forwarded}"
    server = PyWebAuthn(verification="required", discoverable=True)

    register(keyway, server)
    sign_in(keyway, server)

    assert "asks to register a new credential at example.com" in desk.process.stderr
    assert "asks to sign in at example.com" in desk.process.stderr
    assert desk.process.stop().returncode == 0
    keyway(*ASSERT, input=server.request_options()).fails(3, "keyway serve")


def test_pin_is_typed_on_the_desk_and_neither_it_nor_a_name_crosses(keyway):
    key = new_key(keyway, pin=PIN)
    made = {
        name: Fido2Client(key, PIN).create(creation_options(name, "required", "required") | {"user": user})
        for name, user in {"ada": {"id": "AQ", "name": "ada-name"}, "bob": {"id": "Ag", "name": "bob-name"}}.items()
    }
    desk = Desk(keyway, key, on_terminal=True)
    with Recorder(desk) as tap:
        run = keyway.start(*ASSERT, "--json", "--device", tap.device, input=request_options(verification="required"))
        desk.process.send_secret(PIN).expect("Choose").send("ada-name\n")
        result = run.wait()

    assert result.json()["id"] == made["ada"]["id"]
    assert "touch" in events(result)
    assert b'"result"' in tap.seen
    for secret in (PIN.encode(), b64url(PIN.encode()).encode(), b"-name", str(key.socket).encode()):
        assert secret not in tap.seen


def test_the_touched_one_of_several_keys_serves(keyway):
    keys = [new_key(keyway), new_key(keyway)]
    Desk(keyway, *keys)
    for key in keys:
        key.control("presence", "wait")
    run = keyway.start(*REGISTER, "--json", input=creation_options()).wait_for('"event":"touch"')
    wait_until(lambda: all(map(is_blinking, keys)), "the keys to blink")

    keys[1].control("touch")

    made = run.wait().json()
    keys[1].control("presence", "approve")
    assert Fido2Client(keys[1]).get(request_options(made["id"]))["id"] == made["id"]


def test_a_journey_registers_and_signs_in(keyway, ping):
    Desk(keyway, new_key(keyway), rp="localhost")

    ping.login([nodes.Login(), nodes.WebAuthnRegistration()], answers=credentials()).ok()
    result = ping.login([nodes.Username(), nodes.WebAuthnAuthentication()], answers=credentials())

    assert ping.user_of(result) == "alice"


def test_extensions_cross_with_allow_secrets(keyway):
    key = new_key(keyway, pin=PIN)
    Desk(keyway, key, arguments=["--allow-secrets"], env={"KEYWAY_PIN": PIN})
    wanted = creation_options(resident="required", credProps=True, prf={}, largeBlob={"support": "required"})
    made = keyway(*REGISTER, input=wanted).json()
    keyway(*ASSERT, input=request_options(made["id"], largeBlob={"write": "AQID"})).ok()

    reading = request_options(made["id"], verification="required", prf=PRF, largeBlob={"read": True})
    results = keyway(*ASSERT, "--secrets", "-", input=reading).json()["clientExtensionResults"]

    assert made["clientExtensionResults"]["credProps"] == {"rk": True}
    assert results["largeBlob"] == {"blob": "AQID"}
    assert results["prf"] == Fido2Client(key, PIN).get(reading)["clientExtensionResults"]["prf"]


def test_secrets_stay_on_the_desk_by_default(keyway):
    key = new_key(keyway, pin=PIN)
    made = Fido2Client(key, PIN).create(creation_options(resident="required", prf={}))
    Desk(keyway, key, env={"KEYWAY_PIN": PIN})

    result = keyway(*ASSERT, "--secrets", "-", input=request_options(made["id"], largeBlob={"read": True}))

    assert result.json()["clientExtensionResults"] == {"largeBlob": {}}
    assert "does not allow secrets" in result.stderr
    keyway(*ASSERT, "--secrets", "-", input=request_options(made["id"], prf=PRF)).fails(3, "no prf secret")
    keyway(*REGISTER, input=creation_options(largeBlob={"support": "required"})).fails(3, "--allow-secrets")


def failures(made):
    return {
        "no credential": (ASSERT, request_options("AAAA")),
        "already registered": (REGISTER, creation_options(exclude=[made["id"]])),
        "no PIN": (ASSERT, request_options(made["id"], verification="required")),
        "no algorithm": (REGISTER, creation_options() | {"pubKeyCredParams": [{"type": "public-key", "alg": -999}]}),
    }


@pytest.mark.parametrize("case", failures({"id": "AAAA"}))
def test_a_failure_is_as_it_would_be_locally_and_crosses_only_after_a_touch(keyway, case):
    key = new_key(keyway, pin=PIN)
    command, options = failures(Fido2Client(key, PIN).create(creation_options()))[case]
    Desk(keyway, key)

    def outcome(result):
        error = json.loads(result.stderr.splitlines()[-1])
        return result.returncode, error["code"], error["exception"]

    local = outcome(keyway(*command, "--json", "--device", key.device, input=options))
    key.control("presence", "wait")
    run = keyway.start(*command, "--json", input=options).wait_for('"event":"touch"')
    wait_until(lambda: is_blinking(key), "the key to blink")
    assert run.poll() is None
    key.control("touch")

    assert outcome(run.wait()) == local


def test_a_refused_pin_is_never_sent_again(keyway):
    key = new_key(keyway, pin=PIN)
    Desk(keyway, key, env={"KEYWAY_PIN": "not-the-pin"})
    before = ask(key, "status")["pinChecks"]

    for _ in range(3):
        keyway(*REGISTER, input=creation_options(verification="required")).fails(5, "PIN")

    assert ask(key, "status")["pinChecks"] == before + 1


def test_accounts_are_chosen_on_the_desk_and_not_named_to_the_host(keyway):
    key = new_key(keyway)
    made = [Fido2Client(key).create(creation_options(name, "required")) for name in ("alice", "bob")]
    Desk(keyway, key)
    refusal = keyway(*ASSERT, "--json", input=request_options())
    Desk(keyway, key, arguments=["--account", "bob"])

    assert (refusal.returncode, events(refusal)[-1]) == (2, "error")
    assert "alice" not in refusal.stderr and b64url(b"alice") not in refusal.stderr
    assert keyway(*ASSERT, input=request_options()).json()["id"] == made[1]["id"]


def test_another_rp_id_is_refused_before_any_key_is_asked(keyway):
    key = new_key(keyway)
    Desk(keyway, key)

    for site in ("example.org", "login.example.com"):
        keyway("assert", "--rp", site).fails(2, f"--rp {site}")

    assert ask(key, "log") == []


@pytest.mark.parametrize("command", [["info"], ["credentials", "list"], ["reset", "--yes"], ["pin", "set"]])
def test_a_remote_key_cannot_be_managed(keyway, command):
    key = new_key(keyway)
    Desk(keyway, key)

    keyway(*command, env={"KEYWAY_NEW_PIN": PIN}).fails(2, "remote:")
    keyway(*ASSERT, "--unchecked", input=request_options()).fails(2, "virtual")

    assert ask(key, "log") == []


def test_the_desk_never_uses_the_fallback(keyway):
    Desk(keyway, f"socket:{keyway.folder}/absent", env={"KEYWAY_FALLBACK": "virtual"})

    keyway(*REGISTER, input=creation_options()).fails(3, "no security key")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("side", ["host", "desk"])
def test_losing_either_side_stops_the_blinking(keyway, side, number):
    key = new_key(keyway)
    desk = Desk(keyway, key)
    key.control("presence", "wait")
    run = keyway.start(*REGISTER, input=creation_options())
    wait_until(lambda: is_blinking(key), "the key to blink")

    (run if side == "host" else desk.process).stop(number)

    wait_until(lambda: not is_blinking(key), "the key to stop blinking", timeout=20)  # By itself it takes 30 s.
    if side == "desk":
        run.wait().fails(3, "desk")


def test_a_card_left_on_the_reader_must_be_tapped_again(keyway, pcscd):
    card = pcscd.serve()
    desk = Desk(keyway, "nfc")
    server = PyWebAuthn()
    run = keyway.start(*REGISTER, "--json", "--timeout", "60", input=server.creation_options())
    desk.process.wait_for("tap it again")
    assert not any(entry["command"] == "makeCredential" for entry in ask(card, "log"))

    card.control("unplug")
    pcscd.wait_for_card(present=False)
    card.control("plug")

    assert server.register(run.wait().json())
    assert keyway(*ASSERT, "--timeout", "2", input=server.request_options()).returncode in (3, 6)
