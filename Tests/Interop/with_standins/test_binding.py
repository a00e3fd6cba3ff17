"""Device binding and signing. The stand-in checks every JWS with jwcrypto."""

import json
import shutil
import signal
import stat
from pathlib import Path

import pytest
from jwcrypto.jwk import JWK
from jwcrypto.jws import JWS

from standins.pingam import nodes
from standins.web import faults
from support import unb64url
from support.bindings import APP_PIN, APPLICATION, TYPES, add_legacy, binding, equip, kill_points, signing
from support.journeys import PIN, ping_fixture, use_key  # noqa: F401


def bind(ping, kind="NONE", *arguments, **settings):
    return ping.login(binding(kind, **settings), *APPLICATION, *arguments)


def bind_elsewhere(ping, user):
    ping.am.journey("Staging", *binding(user=user))
    ping.keyway("journey", "answer", "--origin", "https://staging.example.com", input=ping.am.start("Staging")).ok()


def last_outcome(ping):
    return ping.am.outcomes[-1].outcome


@pytest.mark.parametrize("kind", TYPES)
def test_binds_and_then_signs_in_a_new_process(ping, kind):
    equip(ping.keyway, kind)
    bind(ping, kind, "--device-name", "Build box").ok()
    (device,) = ping.alice.bound_devices
    assert device.name == "Build box" and ping.am.last("DeviceBinding").details["claims"]["platform"] == "linux"
    assert ping.user_of(ping.login(signing())) == "alice"

    (listed,) = ping.keyway("binding", "list", "--json").json()
    assert (listed["kid"], listed["username"], listed["authType"]) == (device.uuid, "alice", kind)
    assert {stat.S_IMODE(file.stat().st_mode) for file in ping.keyway.home.iterdir()} == {0o600}
    assert ping.am.complaints == []


@pytest.mark.parametrize("kind", TYPES[1:])
def test_a_copied_folder_cannot_sign_by_itself(ping, kind):
    equip(ping.keyway, kind)
    bind(ping, kind).ok()
    thief = {"KEYWAY_HOME": shutil.copytree(ping.keyway.home, ping.keyway.folder / "copy")}
    own = {"KEYWAY_DEVICE": f"virtual:{ping.keyway.create_key('fingerprint', None)}", "KEYWAY_APP_PIN": "00000"}
    ping.login(signing(), env=thief | own).fails(5 if kind == "APPLICATION_PIN" else 4)
    ping.login(signing(), env=thief).ok()


def test_signs_without_a_user_name_among_several_users(ping):
    bob = ping.am.add_user("bob")
    bind(ping).ok()
    assert ping.user_of(ping.login(signing(None))) == "alice"
    bind(ping, user="bob").ok()

    ping.login(signing(None)).fails(2, "alice, bob", "--account")
    for name in ("bob", bob.universal_id, bob.bound_devices[0].uuid):
        assert ping.user_of(ping.login(signing(None), "--account", name)) == "bob"
    user = ping.keyway.on_terminal(*ping.command(signing(None))).expect("2. bob").expect("Choose").send("2\n")
    assert ping.user_of(user.wait()) == "bob"
    assert ping.user_of(ping.login(signing("alice"))) == "alice"


def test_custom_claims_and_a_text_challenge(ping):
    bind(ping).ok()
    text = 'Pay 12,50 € to "Bob"\n+/='
    ping.login(signing(challenge=text, timeout=45), "--claim", "amount=12.50", "--claim", "note=a=b").ok()
    claims = ping.am.last("DeviceSigningVerifier").details["claims"]
    assert (claims["amount"], claims["note"], claims["challenge"]) == ("12.50", "a=b", text)
    assert claims["exp"] - claims["iat"] in (45, 46)


def test_an_application_pin_at_the_terminal(ping):
    user = ping.keyway.on_terminal(*ping.command(binding("APPLICATION_PIN")), *APPLICATION)
    user.send_secret(APP_PIN, "Choose a PIN").send_secret(APP_PIN, "again").wait().ok()
    for tries, status in [(["1", "2", "3"], 5), (["1", "2", APP_PIN], 0)]:
        user = ping.keyway.on_terminal(*ping.command(signing(description="Pay Bob")))
        for pin in tries:
            user.send_secret(pin, "Enter the PIN")
        assert user.wait().returncode == status and "Pay Bob" in user.stderr and APP_PIN not in user.screen


class TestEachFailureReachesTheServer:
    def test_unsupported(self, ping):
        for kind, settings, words in [
            ("NONE", {"attestation": True}, ["Android"]),
            ("RETINA", {}, ["RETINA"]),
            ("BIOMETRIC_ALLOW_FALLBACK", {}, []),
        ]:
            bind(ping, kind, **settings).fails(3, *words)
            assert last_outcome(ping) == "Unsupported"
        use_key(ping.keyway)
        bind(ping, "BIOMETRIC_ALLOW_FALLBACK").fails(5, "keyway pin set")
        assert last_outcome(ping) == "Unsupported"
        use_key(ping.keyway, pin=PIN)
        bind(ping, "BIOMETRIC_ONLY").fails(3, "finger")
        assert last_outcome(ping) == "Unsupported"
        assert ping.keyway("binding", "list", "--json").json() == []

    def test_abort(self, ping):
        user = ping.keyway.on_terminal(*ping.command(binding("APPLICATION_PIN")))
        user.expect("Choose a PIN").send("\x04").wait().fails(6)
        assert last_outcome(ping) == "Abort"

    def test_timeout(self, ping):
        ping.keyway.on_terminal(*ping.command(binding("APPLICATION_PIN", timeout=1))).wait().fails(6, "in time")
        assert last_outcome(ping) == "Timeout"

    def test_client_not_registered(self, ping):
        ping.am.add_user("bob")
        for user in ("alice", "bob"):
            bind(ping, user=user).ok()
        ping.keyway("binding", "delete", "alice", "--yes").ok()
        ping.login(signing()).fails(4, "no bound key")
        assert last_outcome(ping) == "ClientNotRegistered"

    def test_unauthorize(self, ping):
        equip(ping.keyway, "APPLICATION_PIN")
        bind(ping, "APPLICATION_PIN").ok()
        ping.login(signing(), env={"KEYWAY_APP_PIN": "wrong"}).fails(5, "wrong")
        assert last_outcome(ping) == "Abort"

    def test_invalid_custom_claims(self, ping):
        bind(ping).ok()
        ping.login(signing(), "--claim", "sub=root").fails(2, "reserved", "sub")
        assert last_outcome(ping) == "Abort"


def test_a_wrong_application_id_is_suggested_as_the_cause(ping):
    ping.login(binding()).fails(8, "--application-id")


def test_a_rebind_replaces_the_key_only_once_it_is_complete(ping):
    bind(ping).ok()
    bind(ping, "BIOMETRIC_ONLY").fails(3)
    ping.login(binding(), "--application-id", "unlisted").fails(8)
    ping.am.inject(faults.drop, skip=1)
    bind(ping).fails(1, "lost")
    for number in (signal.SIGINT, signal.SIGKILL):
        ping.keyway.on_terminal(*ping.command(binding("APPLICATION_PIN"))).expect("Choose a PIN").stop(number)
        ping.login(signing()).ok()
    bind(ping).ok()
    ping.login(signing()).ok()
    assert ping.am.last("DeviceSigningVerifier").details["device"] is ping.alice.bound_devices[1]
    assert len(ping.keyway("binding", "list", "--json").json()) == 1


def test_a_rebind_killed_at_any_write_leaves_the_old_key_working(ping):
    bind(ping).ok()
    store = ping.keyway.home / "bindings.db"
    bound = store.read_bytes()
    for env in kill_points(ping.keyway.folder):
        if ping.login(binding(), *APPLICATION, env=env).returncode != -signal.SIGKILL:
            break
        assert ping.login(signing()).returncode == 0, f"lost the key at {env}"
        # A killed binding's key stays for a while, and would give each run more writes than the last.
        store.write_bytes(bound)
        store.with_name("bindings.db-journal").unlink(missing_ok=True)
    assert 3 < env["KILL_AT"] < 500


def test_the_device_id_is_stable_and_hides_the_machine_id(ping):
    for home in ("one", "two"):
        ping.login(binding(), *APPLICATION, env={"KEYWAY_HOME": ping.keyway.folder / home}).ok()
    (device_id,) = {device.device_id for device in ping.alice.bound_devices}
    machine = Path("/etc/machine-id")
    assert len(device_id) == 32 and not (machine.exists() and device_id[:8] in machine.read_text())


def test_a_key_signs_only_for_the_server_that_bound_it(ping):
    bind(ping).ok()
    ping.am.journey("Relayed", *signing(None))
    result = ping.keyway("journey", "answer", "--origin", "https://other.example", input=ping.am.start("Relayed"))
    values = [each["value"] for each in json.loads(result.stdout)["callbacks"][0]["input"]]
    assert result.returncode == 4 and values == ["", "ClientNotRegistered"]


def test_answer_binds_and_signs(ping):
    ping.am.journey("Both", *binding(), *binding(), nodes.DeviceSigningVerifier())
    step = ping.am.start("Both")
    for _ in range(3):
        step = ping.am.submit(
            ping.keyway("journey", "answer", "--origin", ping.am.url, *APPLICATION, input=step).json()
        )
    assert ping.am.sessions[step["tokenId"]] is ping.alice
    assert ping.am.last("DeviceSigningVerifier").details["device"] is ping.alice.bound_devices[1]


def test_two_thousand_signatures_verify_short_numbers_among_them(ping):
    """One number in 256 starts with a zero byte, which a careless encoder drops. Each callback makes its own key."""
    ping.am.journey("Bind", *binding())
    step = ping.am.start("Bind")
    many = [json.dumps(step["callbacks"][0]).replace("id=alice", f"id={number}") for number in range(50)]
    step["callbacks"] = list(map(json.loads, many))
    verified, short = 0, set()
    while verified < 2000 or short != set("rsxy"):
        assert verified < 10_000, f"only {short} ever had a leading zero"
        (ping.keyway.home / "bindings.db").unlink(missing_ok=True)
        for callback in ping.keyway("journey", "answer", "--origin", ping.am.url, input=step).json()["callbacks"]:
            token = callback["input"][0]["value"]
            header, _, signature = map(unb64url, token.split("."))
            key = json.loads(header)["jwk"]
            JWS().deserialize(token, JWK(**key))
            numbers = {"r": signature[:32], "s": signature[32:], "x": unb64url(key["x"]), "y": unb64url(key["y"])}
            assert {len(number) for number in numbers.values()} == {32}
            short |= {name for name, number in numbers.items() if number[0] == 0}
            verified += 1


def test_deleting_keys(ping):
    ping.am.add_user("bob")
    for user in ("alice", "bob"):
        bind(ping, user=user).ok()
    (listed,) = ping.signed_in("devices", "list", "--json").json()
    assert listed["kind"] == "binding"
    ping.signed_in("devices", "rename", listed["uuid"], "Laptop").ok()
    ping.signed_in("devices", "delete", "Laptop", "--yes").ok()
    assert ping.alice.bound_devices == []
    ping.keyway("binding", "delete", "alice", "--yes").fails(4, "alice")
    ping.keyway("binding", "delete", "bob").fails(2, "--yes")
    assert "bob" in ping.keyway("binding", "list").ok().stdout
    ping.keyway("binding", "delete", "--all", "--yes").ok()
    assert ping.keyway("binding", "list").ok().stdout == ""


def test_binding_again_keeps_the_application_id(ping):
    bind(ping).ok()
    ping.login(binding()).ok()
    assert ping.am.last("DeviceBinding").details["claims"]["iss"] == APPLICATION[1]


def test_a_security_key_that_never_comes_is_unsupported(ping):
    bind(ping, "BIOMETRIC_ONLY", "--timeout", "1").fails(3)
    assert last_outcome(ping) == "Unsupported"


def test_binding_at_another_host_spares_a_migrated_key(ping):
    add_legacy(ping, "bob", "NONE")
    ping.login(signing("bob"), *APPLICATION).ok()
    bind_elsewhere(ping, "bob")
    ping.login(signing("bob"), *APPLICATION).ok()
    assert ping.am.last("DeviceSigningVerifier").outcome == "success"

    bind(ping, user="bob").ok()
    assert ping.user_of(ping.login(signing(None))) == "bob"


def test_binding_at_another_host_does_not_strand_a_legacy_key(ping):
    equip(ping.keyway, "APPLICATION_PIN")
    for name in ("bob", "eve"):
        add_legacy(ping, name, "APPLICATION_PIN")
        bind_elsewhere(ping, name)
    assert ping.user_of(ping.login(signing("bob"), *APPLICATION)) == "bob"
    ping.keyway("binding", "migrate").fails(7, "--server")
    ping.keyway("binding", "migrate", "--server", ping.am.url).ok()
    assert ping.user_of(ping.login(signing("eve"), *APPLICATION)) == "eve"


@pytest.mark.parametrize("kind", ["NONE", "APPLICATION_PIN"])
def test_a_refused_rebind_leaves_a_legacy_key_working(ping, kind):
    add_legacy(ping, "bob", kind)
    equip(ping.keyway, kind)
    ping.login(binding(user="bob"), "--application-id", "unlisted").fails(8)
    assert ping.user_of(ping.login(signing("bob"), *APPLICATION)) == "bob"


def test_a_key_belongs_to_the_server_whatever_origin_is_claimed(ping):
    bind(ping, "NONE", "--origin", "https://app.example.com").ok()
    assert ping.user_of(ping.login(signing())) == "alice"
