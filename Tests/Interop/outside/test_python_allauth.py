"""A user's tests of django-allauth, with nothing between the server and the package."""

import json

import pytest

from rigs import sites
from support import unb64url

API = "/_allauth/browser/v1"
PRF = {"prf": {"eval": {"first": "c2FsdA"}}}
SUBMIT = "form button[type=submit]"


@pytest.fixture
def origin(keyway):
    return sites.allauth(keyway)


def visitor(origin):
    visit = sites.Visitor(origin)
    visit(f"{API}/auth/session", expect=401)
    return visit


def test_the_api(make_key, origin):
    def with_password(name):
        visit = visitor(origin)
        visit(f"{API}/auth/login", {"username": name, "password": sites.PASSWORD})
        visit(f"{API}/auth/reauthenticate", {"password": sites.PASSWORD})
        return visit

    def register(visit, key):
        reply = json.loads(visit(f"{API}/account/authenticators/webauthn?passwordless"))
        reply["data"]["creation_options"]["publicKey"]["extensions"]["prf"] = {}
        visit(f"{API}/account/authenticators/webauthn", {"name": "key", "credential": key.create(reply, origin=origin)})

    def sign_in(key, expect=200, **params):
        visit = visitor(origin)
        reply = json.loads(visit(f"{API}/auth/webauthn/login"))
        reply["data"]["request_options"]["publicKey"]["extensions"] = PRF
        assertion = key.get(reply, origin=origin, secrets=True, **params)
        secret = unb64url(assertion["clientExtensionResults"].pop("prf")["results"]["first"])
        session = json.loads(visit(f"{API}/auth/webauthn/login", {"credential": assertion}, expect=expect))
        return session.get("data", {}).get("user", {}).get("username"), secret

    key, spare, alice = make_key(pin="1234"), make_key(pin="5678"), with_password("alice")
    register(alice, key)
    register(with_password("bob"), key)
    register(alice, spare)

    sign_ins = [sign_in(key, account="alice"), sign_in(key, account="bob"), sign_in(spare)]
    assert [name for name, _ in sign_ins] == ["alice", "bob", "alice"]
    assert len({secret for _, secret in sign_ins}) == 3 and sign_in(key, account="bob") == sign_ins[1]
    assert key.control("status")["pinChecks"] == 5

    spare.control("fault", "bad-signature")
    assert sign_in(spare, expect=400)[0] is None


# allauth asks for no prf, so this adds it to what its pages ask for.
ASK_FOR_PRF = """
for (const name of ["create", "get"]) {
  const native = navigator.credentials[name].bind(navigator.credentials);
  navigator.credentials[name] = (options) => {
    options.publicKey.extensions = { ...options.publicKey.extensions, prf: { eval: { first: new Uint8Array(4) } } };
    return native(options);
  };
}"""


def test_the_pages(make_key, origin, page):
    def log_in(name):
        page.context.clear_cookies()
        page.goto(f"{origin}/accounts/login/")
        page.fill("#id_login", name)
        page.fill("#id_password", sites.PASSWORD)
        page.click(SUBMIT)
        page.wait_for_url("**/2fa/")

    def register():
        page.goto(f"{origin}/accounts/2fa/webauthn/add/")
        if "reauthenticate" in page.url:
            page.fill("#id_password", sites.PASSWORD)
            page.click(SUBMIT)
        page.click("#id_passwordless")
        page.click("#mfa_webauthn_add")
        page.wait_for_url("**/2fa/")

    def sign_in():
        page.context.clear_cookies()
        page.goto(f"{origin}/accounts/login/")
        page.click("#passkey_login")
        page.wait_for_url("**/2fa/")
        name = page.request.get(f"{origin}{API}/auth/session").json()["data"]["user"]["username"]
        return name, user.requests[-1]["result"]["clientExtensionResults"]["prf"]["results"]["first"]

    key, spare = make_key(pin="1234"), make_key(pin="5678")
    user = key.install(page.context)
    page.add_init_script(ASK_FOR_PRF)
    for name in ("alice", "bob"):
        log_in(name)
        register()
    user.use(spare)
    register()

    sign_ins = [sign_in()]
    user.use(key)
    for name in ("alice", "bob", "alice"):
        user.choose(name)
        sign_ins.append(sign_in())
    assert [name for name, _ in sign_ins] == ["bob", "alice", "bob", "alice"]
    assert len({secret for _, secret in sign_ins}) == 3 and sign_ins[1] == sign_ins[3]
    assert spare.control("status")["pinChecks"] == 2
