"""Files as editors and Windows shells save them give the same result as clean ones."""

import codecs
import json

import pytest

from standins.pingam import nodes
from support import unb64url
from support.bindings import APPLICATION, binding, signing
from support.journeys import ping_fixture  # noqa: F401
from support.okta import okta, org  # noqa: F401
from support.servers import ORIGIN, RP_ID, PyWebAuthn

# Not ASCII, so that a wrong decoding shows.
NAME = "Zoë 山田 🔑"
PIN = "pïn 1234"


def windows(text):
    return (text + "\n").replace("\n", "\r\n")


FORMS = {
    "final newline": lambda text: (text + "\n").encode(),
    "CRLF": lambda text: windows(text).encode(),
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text.encode(),
}


@pytest.fixture(params=FORMS)
def saved(request, tmp_path):
    """`saved(value)` is the path of a file that holds a text, or indented JSON, in one of the forms."""

    def save(value):
        text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
        file = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        file.write_bytes(FORMS[request.param](text))
        return file

    return save


def document(options):
    return json.loads(options) if isinstance(options, str) else options


def test_options_responses_and_pins(keyway, saved):
    keyway.env["KEYWAY_DEVICE"] = f"virtual:{keyway.create_key()}"
    keyway("pin", "set", "--new-pin-file", saved(PIN)).ok()
    server = PyWebAuthn(verification="required", discoverable=True)

    options = document(server.creation_options(user=NAME))
    made = keyway("register", saved(options), "--origin", ORIGIN, env={"KEYWAY_PIN": PIN}).json()
    server.register(made)
    keyway("verify", saved(made), "--rp", RP_ID, f"--challenge={options['challenge']}").ok()

    options = document(server.request_options())
    choosing = ["--origin", ORIGIN, "--account", NAME, "--pin-file", saved(PIN)]
    signed = keyway("assert", *choosing, input=saved(options).read_bytes()).json()
    assert unb64url(signed["response"]["userHandle"]) == server.user_id
    against = ["--rp", RP_ID, f"--challenge={options['challenge']}", "--registration", saved(made)]
    keyway("verify", saved(signed), *against, "--require-verification").ok()


def test_steps_and_answers(ping, saved):
    ping.am.journey("Nickname", nodes.TextInput())
    step = ping.am.start("Nickname") | {"header": NAME}
    answering = ["journey", "answer", "--origin", ORIGIN]

    answered = ping.keyway(*answering, saved(step), "--answers", saved({"Nickname": NAME})).json()

    assert answered == ping.keyway(*answering, *ping.answers({"Nickname": NAME}), input=step).json()
    assert (answered["header"], answered["callbacks"][0]["input"][0]["value"]) == (NAME, NAME)


def test_a_ping_token(ping, saved):
    token = ping.am.open_session(ping.alice)
    ping.keyway("journey", "logout", *ping.server, "--token-file", saved(token)).ok()
    assert token not in ping.am.sessions


def test_an_application_pin(ping, saved):
    ping.login(binding("APPLICATION_PIN"), *APPLICATION, "--app-pin-file", saved(PIN)).ok()
    assert ping.user_of(ping.login(signing(), env={"KEYWAY_APP_PIN": PIN})) == "alice"


def test_an_okta_token(okta, saved):  # noqa: F811
    token = saved(okta.org.access_token(okta.ada))
    okta("enroll", *okta.naming_the_org, "--platform", "ios", "--token-file", token).ok()
    assert okta.ada.enrollment and okta.org.complaints == []


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "latin-1"])
def test_a_pin_in_another_encoding_costs_no_try(keyway, encoding):
    keyway.env["KEYWAY_DEVICE"] = f"virtual:{keyway.create_key(pin=PIN)}"
    before = keyway("pin", "status", "--json").json()
    keyway("credentials", "list", "--pin-file", "-", input=PIN.encode(encoding)).fails(2, "UTF-8")
    assert keyway("pin", "status", "--json").json() == before


@pytest.mark.parametrize(
    "command",
    [
        ["assert", "--origin", ORIGIN],
        ["decode"],
        ["verify", "--rp", RP_ID, "--challenge", "AQ"],
        ["virtual", "import", "key.db"],
    ],
)
def test_utf_16_is_refused_with_the_remedy(keyway, command):
    keyway(*command, input=windows('{"challenge": "AQ"}').encode("utf-16")).fails(2, "save it as UTF-8")
