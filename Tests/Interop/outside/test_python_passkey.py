"""`Passkey` from Python, judged by py_webauthn and python-fido2."""

import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from webauthn.helpers.exceptions import InvalidAuthenticationResponse, InvalidRegistrationResponse

from keyway_webauthn import KeywayError, Passkey
from support import b64url, unb64url
from support.package import start_python
from support.servers import ALGORITHMS, ORIGIN, PythonFido2, PyWebAuthn, register, sign_in

pytestmark = pytest.mark.usefixtures("make_key")
OPTIONS = {"challenge": "c2VydmVyLW5vbmNlLTAwMQ"}

# For scripts: a registered passkey, and a sign-in that the server checks, counter included.
REGISTERED = """
        server = PyWebAuthn()
        passkey, credential = keyway.Passkey.create(server.creation_options(), origin=ORIGIN)
        server.register(credential)
        sign_in = lambda: server.authenticate(passkey.get(server.request_options(), origin=ORIGIN)).new_sign_count
"""


def registered(server):
    passkey, credential = Passkey.create(server.creation_options(), origin=ORIGIN)
    server.register(credential)
    return passkey


def signed_in(passkey, server, **params):
    return server.authenticate(passkey.get(server.request_options(), origin=ORIGIN, **params))


def count(assertion):
    return int.from_bytes(unb64url(assertion["response"]["authenticatorData"])[33:37])


@pytest.mark.parametrize("algorithm", ["ES256", "EdDSA", "RS256"])
@pytest.mark.parametrize("library", [PyWebAuthn, PythonFido2])
def test_servers_accept_it(library, algorithm):
    server = library(ALGORITHMS[algorithm], "required")
    passkey = registered(server)
    assert signed_in(passkey, server)
    assert signed_in(Passkey.from_json(json.dumps(passkey.to_json())), server)


def test_a_case_alters_one_response():
    server = PyWebAuthn()
    with pytest.raises(InvalidRegistrationResponse, match="origin"):
        server.register(Passkey.create(server.creation_options(), origin=ORIGIN, case="origin-foreign")[1])
    passkey = registered(server)
    with pytest.raises(InvalidAuthenticationResponse, match="origin"):
        signed_in(passkey, server, case="origin-foreign")
    assert signed_in(passkey, server)
    with pytest.raises(KeywayError, match="no-such"):
        signed_in(passkey, server, case="no-such")


def test_each_copy_has_the_counter_and_repr_has_no_key():
    server = PyWebAuthn()
    passkey = registered(server)
    for duplicate in (lambda p: pickle.loads(pickle.dumps(p)), copy.copy, lambda p: Passkey.from_json(p.to_json())):
        last = signed_in(passkey, server).new_sign_count
        original, passkey = passkey, duplicate(passkey)
        assert signed_in(passkey, server).new_sign_count == last + 1
        assert (original.to_json()["signCount"], passkey.to_json()["signCount"]) == (last, last + 1)
    assert repr(passkey) == f"<Passkey {b64url(server.credential.credential_id)} for 'example.com'>"


def test_records_go_to_a_virtual_key_and_come_from_one(keyway):
    server, file = PyWebAuthn(), keyway.create_key()
    passkey = registered(server)
    signed_in(passkey, server)
    (keyway.folder / "record.json").write_text(json.dumps(passkey.to_json()))
    keyway("virtual", "import", file, "record.json").ok()
    sign_in(keyway, server, "--device", f"virtual:{file}")

    server, file = PyWebAuthn(discoverable=True), keyway.create_key()
    register(keyway, server, "--device", f"virtual:{file}")
    sign_in(keyway, server, "--device", f"virtual:{file}")
    [record] = keyway("virtual", "export", file).json()
    assert signed_in(Passkey.from_json(record), server)


def test_a_passkey_with_no_counter_keeps_none():
    passkey = Passkey.from_json({**registered(PyWebAuthn()).to_json(), "signCount": None})
    assert [count(assertion) for assertion in Passkey.get_many([(passkey, OPTIONS)] * 2, origin=ORIGIN)] == [0, 0]
    assert passkey.to_json()["signCount"] is None


def test_get_many_keeps_the_order_and_raises_each_counter():
    servers = [PyWebAuthn() for _ in range(3)]
    passkeys = [pickle.loads(pickle.dumps(registered(server))) for server in servers]
    requests = [(passkeys[index % 3], servers[index % 3].request_options()) for index in range(900)]
    assertions = Passkey.get_many(iter(requests), origin=ORIGIN)
    assert len(assertions) == 900
    for index, ((_, options), assertion) in enumerate(zip(requests, assertions, strict=True)):
        servers[index % 3].challenge = unb64url(options["challenge"])
        assert servers[index % 3].authenticate(assertion).new_sign_count == 2 + index // 3
    assert [passkey.to_json()["signCount"] for passkey in passkeys] == [301] * 3
    assert Passkey.get_many([], origin=ORIGIN) == []


def test_get_many_takes_more_than_a_line_holds():
    request = (registered(PyWebAuthn()), {**OPTIONS, "padding": "x" * 300_000})
    assert [count(assertion) for assertion in Passkey.get_many([request] * 40, origin=ORIGIN)] == list(range(2, 42))


def test_a_failure_names_its_request_and_spoils_nothing():
    server = PyWebAuthn()
    passkey = registered(server)
    requests = [(passkey, OPTIONS)] * 500
    requests[321] = (passkey, {**OPTIONS, "allowCredentials": [{"type": "public-key", "id": "AAAA"}]})
    with pytest.raises(KeywayError, match="^at index 321: .*allowCredentials") as raised:
        Passkey.get_many(requests, origin=ORIGIN)
    assert raised.value.code == "noCredential" and signed_in(passkey, server)

    for fail, words in [
        (lambda: Passkey.get_many([passkey], origin=ORIGIN), "pairs"),
        (lambda: Passkey.get_many([(passkey, {**OPTIONS, "rpId": "example.com"})], origin="https://a.test"), "belong"),
        (lambda: passkey.get("rubbish", origin=ORIGIN), "not JSON"),
        (lambda: Passkey.from_json({**passkey.to_json(), "privateKey": "AAAA"}), "privateKey"),
        (lambda: Passkey.from_json([passkey.to_json()]), "not a JSON object"),
        (lambda: Passkey.from_json({**passkey.to_json(), "signCount": 2**32 - 1}).get(OPTIONS, origin=ORIGIN), "rise"),
    ]:
        with pytest.raises(KeywayError, match=words):
            fail()


def test_threads_never_repeat_a_count():
    passkey = copy.copy(registered(PyWebAuthn()))

    def sign(_):
        return [passkey.get(OPTIONS, origin=ORIGIN), *Passkey.get_many([(passkey, OPTIONS)] * 9, origin=ORIGIN)]

    with ThreadPoolExecutor(8) as pool:
        counts = [count(assertion) for batch in pool.map(sign, range(80)) for assertion in batch]
    assert sorted(counts) == list(range(2, 802)) and passkey.to_json()["signCount"] == 801


def test_it_outlives_a_fork_and_the_end_of_keyway(keyway):
    script = """
        assert sign_in() == 2
        if (child := os.fork()) == 0:
            os._exit(sign_in())
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3 == sign_in()
        [process] = keyways()
        os.kill(process, signal.SIGKILL)
        os.waitid(os.P_PID, process, os.WEXITED | os.WNOWAIT)
        assert sign_in() == 4
    """
    assert start_python(keyway, REGISTERED + script).wait().ok().stderr == ""


def test_greenlets_share_it(keyway):
    script = """
        def sign():
            request = (passkey, {"challenge": "AAAA"})
            return passkey.get(request[1], origin=ORIGIN), keyway.Passkey.get_many([request] * 199, origin=ORIGIN)
        gevent.joinall([gevent.spawn(sign) for _ in range(20)], raise_error=True)
        assert sign_in() == 4002
    """
    start_python(keyway, REGISTERED + script, first="import gevent.monkey; gevent.monkey.patch_all()").wait().ok()


def test_memory_is_flat_as_passkeys_come_and_go(keyway):
    """A loaded passkey takes over 2 kB in Keyway."""
    script = """
        options = server.creation_options()
        def sizes_after(count):
            for _ in range(count):
                keyway.Passkey.create(options, origin=ORIGIN)
            with open(f"/proc/{keyways()[0]}/statm") as file:
                return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE"), sys.getallocatedblocks()
        early, late = sizes_after(300), sizes_after(2000)
        assert late[0] - early[0] < 1.5e6 and late[1] - early[1] < 1000, (early, late)
        assert sign_in() == 2
    """
    start_python(keyway, REGISTERED + script).wait().ok()
