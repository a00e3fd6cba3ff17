"""django-allauth's own pages register and sign in through each adapter, with the key that `keyway assert` then uses."""

import json

from rigs import sites
from rigs.drivers import Workstation, every_driver
from support import unb64url

SUBMIT = "form button[type=submit]"
SIGNED_IN = "a[href='/accounts/logout/']"


def counter(assertion):
    return int.from_bytes(unb64url(assertion["response"]["authenticatorData"])[33:37])


@every_driver
def test_allauth_pages(keyway, driver):
    station, origin = Workstation(keyway, driver), sites.allauth(keyway)
    steps = [
        ["goto", f"{origin}/accounts/login/"],
        ["fill", "#id_login", "alice"],
        ["fill", "#id_password", sites.PASSWORD],
        ["click", SUBMIT],
        ["wait", SIGNED_IN],
        ["goto", f"{origin}/accounts/2fa/webauthn/add/"],
        ["fill", "#id_password", sites.PASSWORD],
        ["click", SUBMIT],
        ["click", "#id_passwordless"],
        ["click", "#mfa_webauthn_add"],
        ["wait", "a[href='/accounts/2fa/webauthn/']"],
        ["click", SIGNED_IN],
        ["click", SUBMIT],
        ["click", "#passkey_login"],
        ["wait", SIGNED_IN],
        ["evaluate", "fetch('/_allauth/browser/v1/auth/session').then((reply) => reply.json())"],
    ]
    [session] = station.drive(steps, "--file", "key.db").json()
    assert session["data"]["user"]["username"] == "alice"
    assert [(method["type"], method["passwordless"]) for method in session["data"]["methods"]] == [("webauthn", True)]

    [saved] = station.run("keyway", "virtual", "export", "key.db").json()
    visit, login = sites.Visitor(origin), "/_allauth/browser/v1/auth/webauthn/login"
    command = ["keyway", "assert", "--origin", origin, "--device", "virtual:key.db"]
    options = json.loads(visit(login))["data"]["request_options"]
    assertion = station.run(*command, input=options, env={"KEYWAY_PIN": "1234"}).json()
    assert json.loads(visit(login, {"credential": assertion}))["data"]["user"]["username"] == "alice"
    assert counter(assertion) > saved["signCount"] > 0
