"""Ceremonies through `keyway rpc`, judged by other projects' servers."""

import html
import json

import pytest
from webauthn.helpers.exceptions import InvalidAuthenticationResponse

from support import b64url, unb64url
from support.servers import ORIGIN, PythonFido2, PyWebAuthn, sign_in

PRF = {"extensions": {"prf": {"eval": {"first": "AAEC"}}}}


def registered(key, name="alice", **settings):
    server = PyWebAuthn(**settings)
    server.register(key.create(server.creation_options(name)))
    return server


def as_text(options):
    return "\ufeff" + json.dumps({"data": options}, indent=1)


def as_page(options):
    return f'<!doctype html><form data-options="{html.escape(json.dumps(options))}"></form>'


@pytest.mark.parametrize("form", [dict, as_text, as_page])
@pytest.mark.parametrize("kind", [PyWebAuthn, PythonFido2])
def test_a_key_with_a_pin_registers_and_signs_in(rpc, kind, form):
    key, server = rpc.key(pin="1234"), kind(verification="required")
    server.register(key.create(form(server.creation_options())))
    call = key.send("get", form(server.request_options()))
    server.authenticate(rpc.result(call))
    assert [event["rpId"] for event in rpc.events if (event["call"], event["event"]) == (call, "touch")] == [
        "example.com"
    ]


def test_one_of_several_sets_of_options_is_picked(rpc):
    key = rpc.key()
    server = registered(key)
    reply = {"other": {"challenge": "AAEC", "rpId": "example.com"}, "ours": server.request_options()}
    rpc.error(key.send("get", reply), 2, "2 sets")
    rpc.error(key.send("get", reply, pick=0), -32602, "pick")
    rpc.error(key.send("get", reply["ours"], pick=2), 2, "only one")
    server.authenticate(key.get(reply, pick=2))


def test_a_new_key_takes_a_profile_a_seed_and_a_file(rpc, keyway):
    options = PyWebAuthn().creation_options()
    assert rpc.key(seed="a").create(options)["id"] == rpc.key(seed="a").create(options)["id"]
    profile = {"base": "small", "credentialIdLength": 20}
    (keyway.folder / "small.json").write_text(json.dumps(profile))
    for given in (profile, "small.json"):
        assert len(unb64url(rpc.key(profile=given).create(options)["id"])) == 20
    sign_in(keyway, registered(rpc.key(file="key.db")), "--device", "virtual:key.db")
    registered(rpc.key(profile="u2f", pin="1234"))
    rpc.error(rpc.send("key.new", file="key.db", profile="u2f"), 2, "already holds")
    rpc.error(rpc.send("key.new", profile="gold"), 2, "gold", "standard")
    rpc.error(rpc.send("key.new", pin="1"), 2, "PIN")


def test_an_error_has_the_commands_exit_status(rpc):
    key = rpc.key(pin="1234")
    server = registered(key, verification="required")
    options = server.request_options()
    assert rpc.error(key.send("get", options, origin="https://other.test"), 2)["exception"] == "SecurityError"
    rpc.error(key.send("create", options), 2, "request options")
    rpc.error(rpc.key().send("get", options | {"userVerification": "discouraged"}), 4)
    rpc.error(key.send("get", options, pin="0000"), 5)
    rpc.error(key.send("create", server.creation_options()), 7)
    key.control("presence", "wait")
    assert rpc.error(key.send("get", options, timeout=0.2), 6)["exception"] == "NotAllowedError"


@pytest.mark.parametrize("served", [False, True])
def test_a_passkey_is_replaced_only_on_request(rpc, served):
    key, options = rpc.key(), PyWebAuthn(discoverable=True).creation_options()
    if served:
        rpc("key.serve", key=key.handle)
    first = key.create(options)["id"]
    rpc.error(key.send("create", options), 7, "erase")
    assert [entry["id"] for entry in key.control("list")] == [first]
    second = key.create(options, replace=True)["id"]
    assert [entry["id"] for entry in key.control("list")] == [second] != [first]


def test_secrets_are_given_only_on_request(rpc):
    key, server = rpc.key(pin="1234"), PyWebAuthn()
    server.register(key.create(server.creation_options() | PRF))
    assert "results" not in json.dumps(key.get(server.request_options() | PRF))
    assert any("unless secrets is true" in event["message"] for event in rpc.events)
    results = key.get(server.request_options() | PRF, secrets=True)["clientExtensionResults"]["prf"]["results"]
    assert len(unb64url(results["first"])) == 32
    bare = rpc.key()
    rpc.error(bare.send("get", registered(bare).request_options() | PRF, secrets=True), 3, "no prf secret")


@pytest.mark.parametrize("pin", [None, "1234"])
def test_a_named_account_signs_and_no_other(rpc, pin):
    key = rpc.key(pin=pin)
    servers = {name: registered(key, name, discoverable=True) for name in ("alice", "bob", "carol")}
    bob = servers["bob"]
    for account in ("bob", b64url(bob.user_id)):
        assertion = key.get(bob.request_options() | {"userVerification": "preferred"}, account=account)
        assert bob.authenticate(assertion).user_verified == bool(pin)
        assert unb64url(assertion["response"]["userHandle"]) == bob.user_id
    assert [entry["command"] for entry in key.control("log")].count("getNextAssertion") == 0
    assert len(rpc.error(key.send("get", bob.request_options()), 2, "several accounts")["accounts"]) == 3
    rpc.error(key.send("get", bob.request_options(), account="dave"), 4, "dave")
    key.control("account", "carol")
    servers["carol"].authenticate(key.get(servers["carol"].request_options()))
    bob.authenticate(key.get(bob.request_options(), account="bob"))


def test_two_accounts_of_one_name_are_not_guessed_between(rpc):
    key = rpc.key(pin="1234")
    server, _ = (registered(key, "bob", discoverable=True, verification="required") for _ in range(2))
    rpc.error(key.send("get", server.request_options(), account="bob"), 2, "several accounts")


class TestPrompts:
    @pytest.fixture(autouse=True)
    def attach(self, rpc):
        own = rpc.key(pin="1234")
        self.alice, self.bob = (
            registered(own, name, discoverable=True, verification="required") for name in ("alice", "bob")
        )
        self.device = rpc("key.serve", key=own.handle)["env"]["KEYWAY_DEVICE"]
        self.own, self.key = own, rpc.attached(self.device)

    def test_the_client_gives_the_pin_and_the_account(self, rpc):
        call = self.key.send("get", self.bob.request_options(), prompts=True)
        first, second = rpc.answer("pin", "0000"), rpc.answer("pin", "1234")
        assert [(pin["call"], pin["rpId"], pin["triesLeft"], pin["wrong"]) for pin in (first, second)] == [
            (call, "example.com", 8, False),
            (call, "example.com", 7, True),
        ]
        assert {account["name"] for account in rpc.answer("account", "bob")["accounts"]} == {"alice", "bob"}
        self.bob.authenticate(rpc.result(call))

    def test_null_declines_and_a_prompt_can_be_cancelled(self, rpc):
        call = self.key.send("get", self.bob.request_options(), prompts=True)
        rpc.answer("pin", None)
        rpc.error(call, 6, "declined")
        call = self.key.send("get", self.bob.request_options(), prompts=True)
        rpc.receive(lambda message: message.get("method") == "pin")
        rpc("cancel", id=call)
        rpc.error(call, 130)

    def test_a_client_may_lack_one_of_the_dialogs(self, rpc):
        def lack(method):
            request = rpc.receive(lambda message: message.get("method") == method)
            rpc.write({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "Method not found"}})

        call = self.key.send("get", self.bob.request_options(), prompts=True)
        lack("pin")
        assert rpc.error(call, 5)["code"] == "pinRequired"
        call = self.key.send("get", self.bob.request_options(), prompts=True)
        rpc.answer("pin", "1234")
        lack("account")
        rpc.error(call, 2, "alice", "bob")

    @pytest.mark.parametrize("pin", ["1234\n", "1234\r\n"])
    def test_the_line_break_after_a_pin_costs_no_try(self, rpc, pin):
        call = self.key.send("get", self.bob.request_options(), prompts=True, account="bob")
        rpc.answer("pin", pin)
        self.bob.authenticate(rpc.result(call))
        self.bob.authenticate(self.key.get(self.bob.request_options(), pin=pin, account="bob"))

    def test_a_wrong_pin_costs_one_try(self, rpc):
        self.own.control("log", "clear")
        call = self.key.send("get", self.bob.request_options(), prompts=True)
        rpc.answer("pin", "0000")
        rpc.answer("pin", "0000")
        rpc.error(call, 5, "not sent a second time")
        assert self.own.control("status")["pinChecks"] == 1

    def test_the_environment_is_ignored(self, start_rpc, keyway):
        rpc = start_rpc(env={"KEYWAY_PIN": "1234", "KEYWAY_DEVICE": self.device, "KEYWAY_FALLBACK": self.device})
        options = self.bob.request_options()
        assert rpc.error(rpc.attached(self.device).send("get", options), 5)["code"] == "pinRequired"
        rpc.error(rpc.attached(f"socket:{keyway.folder}/absent").send("get", options), 3)


def test_a_served_key_reaches_a_child_and_follows_its_plug(rpc, keyway):
    key = rpc.key(pin="1234")
    server = registered(key, verification="required")
    env = rpc("key.serve", key=key.handle)["env"]
    assert rpc("key.serve", key=key.handle)["env"] == env
    keyway.env["KEYWAY_FALLBACK"] = "virtual:fallback.db"
    sign_in(keyway, server, env=env)
    key.control("unplug")
    keyway("assert", "--origin", ORIGIN, input=server.request_options(), env=env).fails(3)
    keyway("virtual", "control", "plug", env=env).ok()
    server.authenticate(key.get(server.request_options()))


def test_unchecked_is_for_a_virtual_key_only(rpc, keyway):
    key = rpc.key(pin="1234")
    server = registered(key, verification="required")
    with pytest.raises(InvalidAuthenticationResponse, match="origin"):
        server.authenticate(key.get(server.request_options(), origin="https://other.test", unchecked=True))
    other = rpc.attached(f"socket:{keyway.folder}/absent")
    rpc.error(other.send("get", server.request_options(), unchecked=True), 2, "only with Keyway's virtual key")
    rpc.error(other.send_page({"method": "isPlatformKey"}, unchecked=True), 2, "only with Keyway's virtual key")
    rpc.error(rpc.send("key.control", key=other.handle, words=["log"]), 2, "attached")


def test_decode_gives_the_commands_text(rpc, keyway):
    credential = rpc.key().create(PyWebAuthn().creation_options())
    assert rpc("decode", value=credential)["text"] + "\n" == keyway("decode", input=credential).ok().stdout


class TestPages:
    def test_a_fault_reaches_the_server_only_if_unchecked(self, rpc):
        key = rpc.key(pin="1234")
        server = registered(key, verification="required")
        request = {"method": "get", "options": server.request_options()}
        key.control("fault", "no-verification")
        assert key.page(request)["error"]["name"] == "NotAllowedError"
        assert "did not verify" in rpc.events[-1]["message"]
        key.control("fault", "no-verification")
        with pytest.raises(InvalidAuthenticationResponse, match="not verified"):
            server.authenticate(key.page(request, unchecked=True)["result"])
        foreign = {"method": "get", "options": {"challenge": "AAEC", "rpId": "other.test"}}
        assert key.page(foreign, unchecked=True)["error"]["name"] == "SecurityError"

    def test_autofill_is_answered_apart_from_the_button(self, rpc):
        key = rpc.key()
        alice, bob = (registered(key, name, discoverable=True) for name in ("alice", "bob"))
        autofill = key.send_page({"method": "autofill", "options": alice.request_options()})
        bob.authenticate(key.page({"method": "get", "options": bob.request_options()}, account="bob")["result"])
        bob.authenticate(key.page({"method": "autofill", "options": bob.request_options()}, account="bob")["result"])
        key.control("account", "alice")
        alice.authenticate(rpc.result(autofill)["result"])
