"""Credentials move both ways between a virtual key and the browser tools' own authenticators, counters included."""

import hashlib
import http.server
import json
import os
import threading

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from playwright.sync_api import sync_playwright
from selenium import webdriver
from selenium.webdriver.common.virtual_authenticator import VirtualAuthenticatorOptions

from rigs import LIBRARIES, ROOT, require_unpacked
from support import b64url, unb64url

CHROMIUM = str(ROOT / "usr/lib/chromium/chromium")
FLAGS = ["--no-sandbox", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost"]

CREATE = """navigator.credentials.create({publicKey: {
    rp: {name: "Test"}, user: {id: new Uint8Array([251, 255]), name: "bob", displayName: "Bob"},
    challenge: new Uint8Array(32), pubKeyCredParams: [{type: "public-key", alg: -7}],
    authenticatorSelection: {residentKey: "required"}}}).then(credential => credential.id)"""
GET = """navigator.credentials.get({publicKey: {challenge: new Uint8Array(32)}}).then(({id, response}) => ({
    id, response: Object.fromEntries(["authenticatorData", "clientDataJSON", "signature", "userHandle"].map(name =>
        [name, btoa(String.fromCharCode(...new Uint8Array(response[name])))]))}))"""


class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://localhost:{server.server_port}"
        server.shutdown()


@pytest.fixture
def browser_env(keyway):
    require_unpacked("browser")
    libraries = f"{LIBRARIES}:{LIBRARIES}/pulseaudio"
    return {"PATH": os.environ["PATH"], "HOME": str(keyway.folder), "LD_LIBRARY_PATH": libraries}


@pytest.fixture
def chromium(browser_env):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS, env=browser_env)


# Each of these starts an authenticator that holds an export, and gives a way to run a script and a way to save again.


@pytest.fixture
def with_playwright(chromium, site, keyway):
    def start(exported):
        (keyway.folder / "state.json").write_text(json.dumps(exported))
        context = chromium.new_context(storage_state=keyway.folder / "state.json")
        context.credentials.install()
        page = context.new_page()
        page.goto(site)
        return page.evaluate, lambda: context.storage_state(credentials=True)

    return start


@pytest.fixture
def with_devtools(chromium, site):
    def start(exported):
        page = chromium.new_page()
        page.goto(site)
        session = page.context.new_cdp_session(page)
        session.send("WebAuthn.enable")
        options = {"protocol": "ctap2", "transport": "usb", "hasResidentKey": True}
        options |= {"hasUserVerification": True, "isUserVerified": True}
        key = session.send("WebAuthn.addVirtualAuthenticator", {"options": options})
        for credential in exported:
            session.send("WebAuthn.addCredential", {**key, "credential": credential})
        return page.evaluate, lambda: session.send("WebAuthn.getCredentials", key)

    return start


@pytest.fixture
def with_webdriver(browser_env, site, monkeypatch):
    require_unpacked("selenium")
    monkeypatch.setenv("SE_OFFLINE", "true")
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    for flag in ("--headless", *FLAGS):
        options.add_argument(flag)
    service = webdriver.ChromeService(str(ROOT / "usr/lib/chromium/chromedriver"), env=browser_env)

    def start(exported):
        driver.get(site)
        driver.add_virtual_authenticator(
            VirtualAuthenticatorOptions(has_resident_key=True, has_user_verification=True, is_user_verified=True)
        )
        key = {"authenticatorId": driver.virtual_authenticator_id}
        for credential in exported:
            driver.execute("addCredential", {**key, **credential})
        return lambda script: driver.execute_script(f"return {script}"), lambda: driver.execute("getCredentials", key)

    with webdriver.Chrome(options, service) as driver:
        yield start


def check(assertion, public_key):
    """Verifies the signature, and gives the credential's id, the user's id and the counter."""
    response = {name: unb64url(value.rstrip("=")) for name, value in assertion["response"].items()}
    signed = response["authenticatorData"] + hashlib.sha256(response["clientDataJSON"]).digest()
    public_key.verify(response["signature"], signed, ec.ECDSA(hashes.SHA256()))
    return assertion["id"], response["userHandle"], int.from_bytes(response["authenticatorData"][33:37])


FORMS = ["playwright", "devtools", pytest.param("webdriver", marks=pytest.mark.slow)]


@pytest.mark.parametrize("form", FORMS)
def test_credentials_go_to_the_browser_and_come_back(keyway, request, site, form):
    at_site = ["--rp", "localhost", "--origin", site, "--device", f"virtual:{keyway.create_key()}"]
    made = keyway("register", *at_site, "--user", "alice", "--discoverable").json()
    public_key = serialization.load_der_public_key(unb64url(made["response"]["publicKey"]))
    credential_id, user_id, count = check(keyway("assert", *at_site).json(), public_key)

    exported = keyway("virtual", "export", at_site[-1].removeprefix("virtual:"), "--format", form).json()
    run, save = request.getfixturevalue(f"with_{form}")(exported)

    assert check(run(GET), public_key) == (credential_id, user_id, count + 1)

    browsers_own = run(CREATE)
    keyway("virtual", "import", "other.db", input=save()).ok()

    def sign_in(account):
        return keyway("assert", *at_site[:-1], "virtual:other.db", f"--account={account}").json()

    assert check(sign_in(b64url(user_id)), public_key) == (credential_id, user_id, count + 2)
    assert sign_in(b64url(bytes([251, 255])))["id"] == browsers_own


def test_devtools_takes_a_credential_without_a_counter(keyway, site, with_devtools):
    file = keyway.create_key("platform")
    at_site = ["--rp", "localhost", "--origin", site, "--device", f"virtual:{file}"]
    made = keyway("register", *at_site, "--user", "alice", "--discoverable").json()
    public_key = serialization.load_der_public_key(unb64url(made["response"]["publicKey"]))

    run, _ = with_devtools(keyway("virtual", "export", file, "--format", "devtools").json())

    assert [check(run(GET), public_key)[2] for _ in range(2)] == [0, 0]
