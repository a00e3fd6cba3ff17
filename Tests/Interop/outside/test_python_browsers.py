"""`Key.install` and the `User` that it returns, under each Python driver."""

import asyncio
import os

import pytest
from playwright.async_api import async_playwright

from keyway_webauthn import KeywayError
from rigs.drivers import Workstation, with_selenium
from rigs.drivers.pages import call, serving_pages
from support import wait_until


@pytest.fixture
def origin():
    with serving_pages() as origin:
        yield origin


@pytest.fixture(
    params=["playwright", *(pytest.param(name, marks=pytest.mark.slow) for name in ("chromium", "firefox"))]
)
def browser(request, keyway, origin, monkeypatch):
    """What `install` takes, and a function that calls accounts.js in its open page."""
    if request.param == "playwright":
        page = request.getfixturevalue("page")
        page.goto(origin)
        yield page.context, lambda action: page.evaluate(call("accounts", action)[1])
        return
    for name, value in Workstation(keyway, f"selenium-{request.param}").env.items():
        monkeypatch.setenv(name, str(value))
    os.chown(os.environ["HOME"], os.geteuid(), -1)  # Firefox refuses another user's home.
    with with_selenium.started(request.param) as driver:
        driver.get(origin)
        yield driver, lambda action: driver.execute_script(f"return {call('accounts', action)[1]}")


def test_accounts_autofill_and_a_second_key(browser, make_key, origin):
    target, run = browser
    key, other = make_key(pin="1234"), make_key(pin="5678")
    user = key.install(target)
    ids = [run(f"register('{name}')") for name in ("alice", "bob")]
    assert run("signIn()") == "NotAllowedError"
    assert "several accounts" in user.requests[-1]["error"]["message"]

    user.choose("bob")
    assert run("signIn()") == "id of bob"
    assert run("startAutofill()") == "pending"
    user.autofill("alice")
    assert run("autofilled()") == "id of alice"
    user.autofill("bob")
    run("startAutofill()")
    assert run("autofilled()") == "id of bob"

    assert other.install(target) is user
    run("register('carol')")
    user.use(key)
    assert run("startAutofill()") == "pending"
    other.control("account", "carol")
    user.use(other)
    assert run("autofilled()") == "id of carol"

    requests = user.requests
    methods = " ".join(request["method"] for request in requests)
    assert methods == "create create get get autofill autofill create autofill"
    assert [request["result"]["id"] for request in requests[:2]] == ids
    assert (requests[1]["origin"], requests[1]["options"]["user"]["name"]) == (origin, "bob")


def test_a_fault_reaches_the_page_only_if_unchecked(browser, make_key):
    target, run = browser
    key = make_key(pin="1234")
    key.install(target)
    run("register('alice')")
    for unchecked, outcome in [(True, "id of alice, not verified"), (False, "NotAllowedError")]:
        key.install(target, unchecked=unchecked)
        key.control("fault", "no-verification")
        assert run("signIn()") == outcome


def test_an_attached_key_prompts_and_a_closed_key_refuses(browser, keyway, make_key, capsys):
    target, run = browser
    key = make_key(keyway.serve(pin="1234").device, ask_pin=lambda _: "1234", choose_account=lambda _: "bob")
    user = key.install(target)
    run("register('alice')"), run("register('bob')")
    assert run("signIn()") == "id of bob"
    assert run("startAutofill()") == "pending"
    user.autofill("alice")
    assert run("autofilled()") == "id of alice"

    key.close()
    assert run("signIn()") == "NotAllowedError"
    assert "the key is closed" in capsys.readouterr().err
    with pytest.raises(KeywayError, match="closed"):
        user.use(key)


def test_the_platform_profile_is_a_passkey_provider(page, make_key, origin):
    def run(action):
        return page.evaluate(call("common", action)[1])

    def signal(method, **options):
        page.evaluate(f"(options) => PublicKeyCredential.{method}({{rpId: location.hostname, ...options}})", options)
        return [credential["userName"] for credential in key.control("export", "webdriver")]

    key = make_key(profile="platform")
    user = key.install(page.context)
    page.goto(origin)
    discoverable = "{authenticatorSelection: {residentKey: 'required'}}"
    made = run(f"create({discoverable}, {{mediation: 'conditional'}}).then((made) => made.toJSON())")
    assert key.control("log")[-1]["flags"] == ["BE", "BS", "AT"]

    user_id = user.requests[0]["options"]["user"]["id"]
    assert signal("signalCurrentUserDetails", userId=user_id, name="alicia", displayName="A") == ["alicia"]
    assert signal("signalAllAcceptedCredentials", userId=user_id, allAcceptedCredentialIds=[made["id"]]) == ["alicia"]
    assert signal("signalUnknownCredential", credentialId=made["id"]) == []
    assert [request["method"] for request in user.requests] == ["create", "signal", "signal", "signal"]


def test_install_names_what_it_takes(page, make_key):
    key = make_key()
    with pytest.raises(KeywayError, match="page.context"):
        key.install(page)
    with pytest.raises(KeywayError, match="Playwright context or a Selenium driver"):
        key.install("chromium")


def test_the_async_api(keyway, make_key, origin):
    async def main(key, other, env):
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=env["CHROMIUM"], env=env)
            page = await browser.new_page()
            with pytest.raises(KeywayError, match="install_async"):
                key.install(page.context)
            user = await key.install_async(page.context)
            await page.goto(origin)
            key.control("presence", "wait")
            registration = asyncio.create_task(page.evaluate(call("accounts", "register('alice')")[1]))
            await asyncio.to_thread(wait_until, lambda: key.control("status")["waitingForTouch"], "the key")
            assert await other.install_async(page.context) is user
            return await registration

    key, other = make_key(pin="1234"), make_key(pin="1234")
    env = {name: str(value) for name, value in Workstation(keyway, "playwright-async").env.items()}
    assert [asyncio.run(main(key, other, env))] == [
        each["credentialId"] for each in other.control("export", "webdriver")
    ]
    assert key.control("export", "webdriver") == []
