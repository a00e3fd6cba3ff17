"""--field, --set, --form and --action write what a server wants back, as py_webauthn and Python read it."""

import base64
import html
import http.server
import json
import threading
from urllib.parse import parse_qsl, urldefrag, urljoin

import pytest

from support import b64url, unb64url
from support.clients import PIN, KeywayClient, cost, creation_options, new_key, request_options
from support.pages import attribute, gitlab, keycloak, page
from support.recipes import Recipe
from support.servers import ORIGIN, PyWebAuthn


@pytest.fixture
def client(keyway, served_key):
    return KeywayClient(keyway, served_key)


@pytest.fixture
def site():
    """A server on loopback that keeps each form that is posted to it, under its address."""
    posts = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posts[self.path] = dict(form(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://localhost:{server.server_port}", posts
        server.shutdown()


def form(text):
    return parse_qsl(text.removesuffix("\n"), keep_blank_values=True, strict_parsing=True)


def credential(id, **response):
    return {"id": id, "rawId": id, "type": "public-key", "response": response}


def form_page(inside="", action="/finish", head=""):
    first = '<form action="/search"><input type=hidden name=scope value=all></form>'
    options = attribute(creation_options())
    return page(f'{first}<form action="{action}" data-o="{options}"><input name=code>{inside}</form>', head)


def test_members_under_other_names_and_encodings(client):
    server = PyWebAuthn()
    reply = {"state": {"ids": [7, "eight"]}, "publicKey": server.creation_options()}
    fields = [
        "id",
        "a.data=clientDataJSON:hex",
        "a.b.object=attestationObject:base64",
        "whole",
        "text=credential:string",
    ]
    fields += ["signature", "transports", "state=input.state", "second=input.state.ids.1"]

    made = client("register", *(f"--field={field}" for field in fields), "--set", "a.name=x=y", input=reply).json()

    server.register(made["whole"])
    response = made["whole"]["response"]
    assert json.loads(made.pop("text")) == made["whole"]
    assert made == {
        "id": made["whole"]["id"],
        "a": {
            "data": unb64url(response["clientDataJSON"]).hex(),
            "b": {"object": base64.b64encode(unb64url(response["attestationObject"])).decode()},
            "name": "x=y",
        },
        "whole": made["whole"],
        "transports": response["transports"],
        "state": reply["state"],
        "second": "eight",
    }


def test_a_form_has_its_own_hidden_inputs_and_each_stays_one_value(client):
    nasty = 'a&b=c\n"+%41 é<&colon;'
    inputs = f"""<input type=HIDDEN name="to ken&" value="{html.escape(nasty)}"><input type=hidden name=name value=old>
        <input type=hidden name=twice value=1><input type=hidden name=twice value=2><input name=visible value=x>
        <input type=hidden name=off disabled><template><input type=hidden name=inert></template>
        <input type=hidden name=elsewhere form=other><!-- <input type=hidden name=comment> -->
        <fieldset disabled><p><input type=hidden name=off></p></fieldset><noscript><input type=hidden name=n></noscript>
        <input @change="e => go(e)" type=hidden name=alpine value="a @b </form>">"""

    output = client("register", "--form", "--field", "code", "--set", "name=a.b c", input=form_page(inputs)).ok().stdout

    *hidden, (name, code), label = form(output)
    assert hidden == [("to ken&", nasty), ("twice", "1"), ("twice", "2"), ("alpine", "a @b </form>")]
    assert (name, json.loads(code)["type"], label) == ("code", "public-key", ("name", "a.b c"))


@pytest.mark.parametrize(
    ("action", "head", "address"),
    [
        ("/a b/é?x=1&amp;y=%2F#part", "", "/a%20b/%C3%A9?x=1&y=%2F"),
        (" HTTPS://Example.com:443/a\n/b ", "", "/a/b"),
        ("//example.com", "", "/"),
        ("/a%20b/{c}?d[]=%2F|&amp;e=100%", "", "/a%20b/%7Bc%7D?d%5B%5D=%2F%7C&e=100%25"),
        ("../finish", '<base href="/app/login/">', "/app/finish"),
    ],
)
def test_the_forms_address(client, keyway, action, head, address):
    client("register", "--form", "--field", "code", "--action", "to", input=form_page("", action, head)).ok()

    assert (keyway.folder / "to").read_text() == f"{ORIGIN}{address}\n"


@pytest.mark.parametrize("source", ["/", "/app/login/key?next=%2Fhome", "/app/"])
def test_a_relative_address_follows_the_pages_own(client, keyway, source):
    for action in ("", "finish;id=1", "?step=2", "../finish", "./", "#top"):
        arguments = ["--origin", ORIGIN + source, "--form", "--field", "code", "--action", "to"]
        keyway("register", *arguments, input=form_page("", action)).ok()

        assert (keyway.folder / "to").read_text() == urldefrag(urljoin(ORIGIN + source, action)).url + "\n"


def test_only_its_end_tag_ends_a_form(client, keyway):
    text = page(
        f"""<div><form @submit="e => go(e)" action="/outer" data-o="{attribute(creation_options())}"></div>
        <input type=hidden name=a value=1><form-field></form-field><form action="/inner"><input name=code>
        <input type=hidden name=b value=2></FORM\r\n><input type=hidden name=after></form>"""
    )

    output = client("register", "--form", "--field", "code", "--action", "to", input=text).ok().stdout

    assert form(output)[:-1] == [("a", "1"), ("b", "2")]
    assert (keyway.folder / "to").read_text() == f"{ORIGIN}/outer\n"


def test_a_field_that_no_form_has_is_pointed_out(client):
    assert "no hidden input is added" in client("register", "--form", "--field", "cod", input=form_page()).ok().stderr


ACTION = "--form --field code --action to"
FOREIGN = ["https://example.org/", "//example.org/", "/\\example.org/", "/\t/example.org", "http://example.com/"]
FOREIGN += [
    "https://example.com:8443/",
    "https://example.com@example.org/",
    "javascript:go()",
    "https://a.example.com/",
]
MISTAKES = [
    *[(ACTION, form_page("", action), "not on the origin") for action in FOREIGN],
    (ACTION, form_page(head='<base href="https://example.org/">'), "not on the origin"),
    *[(ACTION, form_page("", action), "relative") for action in ("", "finish", "?step=2", "../finish")],
    (ACTION, form_page("", "", '<base href="/app/">'), "relative"),
    (ACTION, creation_options(), "no form"),
    ("--form --field cod --action to", form_page(), "no form"),
    ("--form --field code --action missing/to", form_page(), "cannot write"),
    ("--form --field code --action -", form_page(), "file of its own"),
    ("--field code --action to", form_page(), "needs --form"),
    ("--form", form_page(), "needs --field"),
    ("--field a=signatur", form_page(), "unknown SOURCE"),
    ("--field a=id:base32", form_page(), "unknown AS"),
    ("--field signature:hex", form_page(), "no SOURCE"),
    ("--field a=credential:hex", form_page(), "not bytes"),
    ("--field a=input.token", form_page(), '"token"'),
    ("--field a=input.note", form_page("<textarea name=note>text</textarea>"), '"note"'),
    ("--field a=input.user.nam", creation_options(), '"user.nam"'),
    ("--field a=input.user:hex", creation_options(), "input.user"),
    ("--field a --set a.b=c", form_page(), "twice"),
    ("--field a..b", form_page(), "empty"),
    ("--set name", form_page(), "NAME=TEXT"),
]


def test_a_mistake_costs_no_touch(client, keyway, served_key):
    def make_mistakes():
        for arguments, reply, word in MISTAKES:
            client("register", *arguments.split(), input=reply).fails(2, word)

    assert cost(served_key, make_mistakes)["touches"] == 0
    assert not (keyway.folder / "to").exists()


def test_a_prf_secret_goes_to_its_file_alone(keyway):
    client = KeywayClient(keyway, new_key(keyway, pin=PIN), PIN)
    made = client(
        "register", "--rp", "example.com", "--user", "a", "--extensions", '{"prf": {}}', "--field", "id"
    ).json()
    request = request_options(made["id"], prf={"eval": {"first": "AAAA"}})
    fields = ["--field", "all", "--field", "clientExtensionResults"]

    output = client("assert", *fields, "--secrets", "secrets", input=request).json()

    assert json.loads((keyway.folder / "secrets").read_text())["prf"]["results"]["first"]
    assert output["clientExtensionResults"] == output["all"]["clientExtensionResults"] == {"prf": {}}


def test_made_up_options_take_algorithms_and_extensions(client):
    register = ["register", "--rp", "example.com", "--user", "alice"]

    made = client(
        *register, "--algorithm", "-65535", "--algorithm", "eddsa", "--extensions", '{"credProps":true}'
    ).json()

    assert made["response"]["publicKeyAlgorithm"] == -8
    assert made["clientExtensionResults"] == {"credProps": {"rk": False}}
    client(*register, "--algorithm", "ES257").fails(2, "--algorithm")
    client(*register, "--extensions", "[]").fails(2, "--extensions")
    client(*register, "--extensions", '{"credprops": true}').fails(2, "credProps")
    client("assert", "--rp", "example.com", "--extensions", '{"credProps": true}').fails(2, "credProps", "request")
    client("register", "--algorithm", "ES256", input=creation_options()).fails(2, "goes with --rp")


def test_the_recipe_for_gitlab(keyway, served_key, site):
    origin, posts = site
    recipe, server = Recipe(keyway, "GitLab", origin), PyWebAuthn(rp_id="localhost", origin=origin)
    (keyway.folder / "password").write_text("p&ss word")

    def posted(field):
        assert posts["/finish"]["authenticity_token"] == "a+b/c=="
        sent = json.loads(posts["/finish"][field])
        assert b64url(base64.b64decode(sent["rawId"], validate=True)) == sent["id"]
        texts = {name: text for name, text in sent["response"].items() if isinstance(text, str)}
        return credential(sent["id"], **{n: b64url(base64.b64decode(t, validate=True)) for n, t in texts.items()})

    (keyway.folder / "page.html").write_text(gitlab(server.creation_options()))
    recipe.register()
    server.register(posted("device_registration[device_response]"))
    assert posts["/finish"]["current_password"] == "p&ss word"

    (keyway.folder / "page.html").write_text(gitlab(server.request_options()))
    recipe.sign_in()
    server.authenticate(posted("user[device_response]"))


def keycloak_creation(challenge="AAAA", **changes):
    unspecified = ["attestationConveyancePreference", "authenticatorAttachment", "userVerificationRequirement"]
    return {
        **{"challenge": challenge, "userid": "AQID", "username": "alice", "signatureAlgorithms": [-8, -7]},
        **{"rpEntityName": "keycloak", "rpId": "localhost", "createTimeout": 0, "excludeCredentialIds": ""},
        **dict.fromkeys([*unspecified, "requireResidentKey"], "not specified"),
        **changes,
    }


@pytest.mark.parametrize("spelling", ["statements", "'", '"'])
def test_the_recipe_for_keycloak(keyway, served_key, site, spelling):
    origin, posts = site
    recipe, server = Recipe(keyway, "Keycloak", origin), PyWebAuthn(-8, rp_id="localhost", origin=origin)

    (keyway.folder / "page.html").write_text(
        keycloak(spelling, keycloak_creation(server.creation_options()["challenge"]))
    )
    recipe.register()
    sent = posts.pop("/finish?session_code=s&tab_id=t")
    id = sent.pop("publicKeyCredentialId")
    assert [sent.pop(name) for name in ("error", "authenticatorLabel", "transports")] == ["", "key", "nfc,usb"]
    server.register(credential(id, **sent))

    values = {"isUserIdentified": True, "challenge": server.request_options()["challenge"], "rpId": "localhost"}
    values |= {"userVerification": "not specified", "createTimeout": 0}
    (keyway.folder / "page.html").write_text(keycloak(spelling, values, allowed=["AAAA", id]))
    recipe.sign_in()
    sent = posts.pop("/finish?session_code=s&tab_id=t")
    assert sent.pop("error") == "" and "authn_use_chk" not in sent
    server.authenticate(credential(sent.pop("credentialId"), **sent))


@pytest.mark.parametrize(
    ("changes", "member", "expected"),
    [
        ({"createTimeout": 90}, "timeout", 90_000),
        ({}, "timeout", None),
        ({"signatureAlgorithms": ""}, "pubKeyCredParams", [{"type": "public-key", "alg": -7}]),
        (
            {"excludeCredentialIds": "AQ,Ag"},
            "excludeCredentials",
            [{"type": "public-key", "id": i} for i in ("AQ", "Ag")],
        ),
        ({"attestationConveyancePreference": "direct"}, "attestation", "direct"),
        ({"requireResidentKey": "Yes"}, "residentKey", "required"),
        ({"requireResidentKey": "No"}, "residentKey", "discouraged"),
        ({"requireResidentKey": "Yes", "residentKey": "preferred"}, "residentKey", "preferred"),
        ({"userVerificationRequirement": "required"}, "userVerification", "required"),
        ({"authenticatorAttachment": "cross-platform"}, "authenticatorAttachment", "cross-platform"),
    ],
)
def test_keycloaks_names(keyway, changes, member, expected):
    read = keyway("decode", "--json", input=keycloak("'", keycloak_creation(**changes))).json()

    assert (read | read["authenticatorSelection"]).get(member) == expected


def test_keycloak_has_no_allow_list_for_a_user_that_it_does_not_know(keyway):
    text = keycloak('"', {"isUserIdentified": False, "challenge": "AAAA", "rpId": "localhost"}, allowed=["AQID"])

    assert keyway("decode", "--json", input=text).json()["allowCredentials"] == []
