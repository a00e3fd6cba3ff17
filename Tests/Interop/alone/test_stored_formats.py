"""Files that earlier releases wrote, in Tests/Fixtures, which every later one must open and use.

Run as a program with a name, it saves a new set, made by today's binary.
"""

import dataclasses
import json
import os
import shutil
import sys
import tempfile

import pytest
import webauthn

from standins.okta import OktaOrg
from standins.okta.records import Device, Enrollment
from standins.pingam import PingAM
from standins.pingam.users import BoundDevice
from standins.signin import OAuthAM
from standins.web import Response, WebServer, faults
from support import PROJECT, b64url, unb64url
from support.attestations import AAGUID
from support.bindings import APP_PIN, APPLICATION, binding, signing
from support.cli import Keyway
from support.credentials import prf, serving
from support.journeys import PIN, Client, ping_fixture  # noqa: F401
from support.metadata import MetadataService, blob
from support.okta import Okta, okta, org  # noqa: F401
from support.servers import ORIGIN, RP_ID
from support.signin import PingSite

FIXTURES = PROJECT / "Tests/Fixtures"
UNLOCKING = {"KEYWAY_DEVICE": "virtual", "KEYWAY_PIN": PIN, "KEYWAY_APP_PIN": APP_PIN}
CREDENTIALS = {"alice": (-7, "required"), "bob": (-8, "required"), "carol": (-7, "discouraged")}
BINDINGS = {"nora": "NONE", "pia": "APPLICATION_PIN", "kim": "BIOMETRIC_ALLOW_FALLBACK"}
CHALLENGE = b"stored formats"


@pytest.fixture(params=sorted(folder.name for folder in FIXTURES.iterdir() if folder.is_dir()))
def servers(request, keyway):
    """Makes a copy of one set the data folder, and gives what the servers knew of it."""
    shutil.copytree(FIXTURES / request.param, keyway.home)
    keyway.env.update(UNLOCKING)
    return json.loads((keyway.home / "servers.json").read_text())


def test_a_virtual_key(keyway, servers):
    keyway("credentials", "list", env={"KEYWAY_PIN": "000000"}).fails(5)
    for name, known in servers["credentials"].items():
        is_discoverable = CREDENTIALS[name][1] == "required"
        options = {"challenge": b64url(CHALLENGE), "allowCredentials": [] if is_discoverable else [{"id": known["id"]}]}
        signed = keyway("assert", "--origin", ORIGIN, *(["--account", name] * is_discoverable), input=options).json()
        webauthn.verify_authentication_response(
            credential=signed,
            credential_public_key=unb64url(known["publicKey"]),
            credential_current_sign_count=known["signCount"],
            **expectations(),
        )
    keyway("register", "--rp", RP_ID, "--user", "dave", "--discoverable").ok()


# What the samples first gave for the prf input "salt", without user verification and with it.
PRF_RESULTS = {
    "0.1.0": {
        "alice": ["kImw4F1DGjSV_02kdbcICazl_cIfRfP8d_bFAD4lnKI", "9PMJ4k_yDCNvqAKnm3Jdg_L2lluwlblsHfYGr1KAbjM"],
        "bob": ["SD6KiDyPw4kEca_4cU3Qbw4PRYAVpJatlqYS_KQRQJE", "k7D_chrtXZv183piYgvy7UAEs8HtibN0aTTHyDlPbew"],
        "carol": ["ZcdPIrucIAQ4q5_TayiOXjrKSrVPeCNvurksoJXVigM", "K9EX92qsyj7rccfDZqOBpZKDA7BWkeV30SAOYLq4qPQ"],
    },
    "0.2.0": {
        "alice": ["IdNDuM6brxgevmwmZQnFlgqlBZ3-Awg8p_jd1oDAMso", "gh2_v1Mt5oE6oOk4uz-qsuY07pCbysugYCsBpnlasKc"],
        "bob": ["LI9zrZYijN_L6oNdOEZWOJtQ3h29r_ZOjbLdFVkdfXk", "3c4STAPInv0MXFhM73ORkrWxBJkumFeZOkH3ed2KCdk"],
        "carol": ["Qcu3vlf4pSFxABCi6uJsYwkT84Z8m5rv9fpyw-lXOAg", "S63uYOPdnyhCPrhqmLrDav6I0XGnSS6i0d5eaWUtGgQ"],
    },
    "0.3.0": {
        "alice": ["FfqdRjLodA9ew3uE-ransT3VB6xv93gHm0hLOFNgCOg", "CocFZ-rlsUVmZFaJcPDdQ-oR8jxebuajOkGi8W-OuB4"],
        "bob": ["gCRPPbz8yOjCC7aHh9JSwa90qxWLASdFAsvGzccWBfk", "6lpte2K7WcLnOTFFR8zGcylB1_6AzWpjbVQ136L46Eg"],
        "carol": ["FLFTM-YeaWeo1zbPzI-TgK2Mb3QgoHMerXVL6VfBw0E", "B-VvKQAB867svqEUtkOd0_2laz7RamrpzSQJJQPaX2U"],
    },
}


@pytest.mark.parametrize("servers", PRF_RESULTS, indirect=True)
def test_a_virtual_key_that_cannot_be_written_is_read_and_left_as_it_is(keyway, servers):
    file = keyway.home / "virtual.db"
    before = file.read_bytes()
    # In a user namespace of its own, even root is bound by a file's mode.
    powerless = ["unshare", "--user"] if os.geteuid() == 0 else []
    file.chmod(0o400)

    listed = keyway("virtual", "list", file, "--json", prefix=powerless).json()
    keyway("register", "--rp", "example.com", "--user", "new", "--device", "virtual", prefix=powerless).fails(
        1, "write"
    )

    assert file.read_bytes() == before
    file.chmod(0o600)
    assert listed == keyway("virtual", "list", file, "--json").json() != []


def test_a_virtual_key_and_its_copy_give_the_same_prf_results(keyway, servers, request):
    expected, file = PRF_RESULTS[request.node.callspec.params["servers"]], keyway.home / "virtual.db"
    ids = {name: known["id"] for name, known in servers["credentials"].items()}
    keyway("virtual", "run", "--file", file, "--profile", "standard", "--pin", PIN, "true").ok()
    keyway("virtual", "create", "copy.db", "--pin", PIN).ok()
    keyway("virtual", "import", "copy.db", input=keyway("virtual", "export", file).json()).ok()

    for key in (file, "copy.db"):
        with serving(keyway, key) as ctap:
            for name, credential_id in ids.items():
                assert [prf(ctap, credential_id, how, PIN) for how in ("discouraged", "required")] == expected[name]


def test_a_binding_vault(ping, servers):
    for name, device in servers["bindings"].items():
        ping.am.add_user(name).bound_devices.append(BoundDevice(**device))
        assert ping.user_of(ping.login(signing(name))) == name
    assert {key["username"]: key["authType"] for key in ping.keyway("binding", "list", "--json").json()} == BINDINGS


def test_an_okta_vault(okta, servers):  # noqa: F811
    known, stand_in = servers["okta"], okta.org
    stand_in.id, stand_in.client_id, okta.ada.id = known["orgId"], known["clientId"], known["userId"]
    device = Device(**known["device"])
    enrollment = Enrollment(okta.ada, device, **known["enrollment"])
    stand_in.devices.append(device)
    stand_in.enrollments.append(enrollment)
    # The org listens on another port each time.
    with okta.database() as database:
        moving = "id = replace(id, ?1, ?2), metadata = CAST(replace(CAST(metadata AS TEXT), ?1, ?2) AS BLOB)"
        database.execute(f"UPDATE records SET {moving}", (known["url"], stand_in.url))

    challenge = stand_in.challenge(enrollment, user_verification="REQUIRED")
    okta("approve", challenge.id).ok()
    assert challenge.answer.consent == "APPROVED_USER_VERIFICATION"
    # The device's own key is used only when it enrolls again.
    okta(
        "enroll", "--org", stand_in.url, "--client-id", stand_in.client_id, "--platform", "ios", token_of=okta.ada
    ).ok()
    assert okta.ada.enrollment.device is device and stand_in.complaints == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's files")
def test_a_vault_and_its_lock_belong_to_the_data_folders_owner(keyway, okta):  # noqa: F811
    keyway.home.mkdir(exist_ok=True)
    os.chown(keyway.home, 4711, 4712)

    okta.enroll()
    okta("update", "--ciba", token_of=okta.ada).ok()

    assert {path.name: path.stat().st_uid for path in keyway.home.iterdir()} == {"okta.db": 4711, "okta.lock": 4711}


def samples(name):
    """Every release's file of this name. Not every release had each format."""
    return pytest.mark.parametrize("sample", sorted(FIXTURES.glob(f"*/{name}")), ids=lambda path: path.parent.name)


@samples("metadata.db")
def test_kept_metadata(keyway, sample):
    shutil.copytree(sample.parent, keyway.home)

    assert "Test Key 1" in keyway("metadata", "show", AAGUID).ok().stdout


@samples("tokens.json")
def test_a_token_file_is_refreshed(keyway, sample):
    known = json.loads(sample.read_text())
    with WebServer() as issuer:
        endpoints = {"issuer": issuer.url, "token_endpoint": f"{issuer.url}/token"}
        issuer.inject(faults.reply(Response.of(endpoints)), "GET .*")
        issuer.inject(faults.reply(Response.of({"access_token": "fresh", "expires_in": 60})), "POST /token")
        # The issuer listens on another port each time, and the sample was still valid when it was made.
        (keyway.folder / "tokens.json").write_text(json.dumps(known | {"issuer": issuer.url, "expires_at": 1}))

        assert keyway("token", "get", "tokens.json", "--ca-file", issuer.ca_file).ok().stdout == "fresh\n"

    form = issuer.requests[-1].form
    assert (form["refresh_token"], form["client_id"]) == (known["refresh_token"], known["client_id"])


def expectations():
    return {"expected_challenge": CHALLENGE, "expected_rp_id": RP_ID, "expected_origin": ORIGIN}


def make_credential(keyway, name):
    algorithm, resident_key = CREDENTIALS[name]
    options = {
        "rp": {"name": "Example"},
        "user": {"id": b64url(name.encode()), "name": name},
        "challenge": b64url(CHALLENGE),
        "pubKeyCredParams": [{"alg": algorithm}],
        "authenticatorSelection": {"residentKey": resident_key},
    }
    response = keyway("register", "--origin", ORIGIN, input=options).json()
    made = webauthn.verify_registration_response(credential=response, **expectations())
    return {"id": response["id"], "publicKey": b64url(made.credential_public_key), "signCount": made.sign_count}


def make_binding(ping, name):
    user = ping.am.add_user(name)
    ping.login(binding(BINDINGS[name], name), *APPLICATION, "--device-name", "Fixture").ok()
    return dataclasses.asdict(user.bound_devices[0]) | {"device_id": "fixture"}


def make_enrollment(client):
    enrollment = dict(vars(client.enroll("--user-verification", "pin")))
    user, device = enrollment.pop("user"), enrollment.pop("device")
    ids = {"url": client.org.url, "orgId": client.org.id, "clientId": client.org.client_id, "userId": user.id}
    return ids | {"device": vars(device) | {"signals": {"platform": "IOS"}}, "enrollment": enrollment}


def make_metadata_and_tokens(keyway):
    with MetadataService() as service, OAuthAM() as am:
        service.update(keyway, blob()).ok()
        PingSite(keyway, am).login("--output", keyway.home / "tokens.json").ok()


def save(name):
    with tempfile.TemporaryDirectory() as folder, PingAM() as am, OktaOrg() as stand_in:
        keyway = Keyway(folder)
        keyway.env.update(UNLOCKING)
        keyway("pin", "set", env={"KEYWAY_NEW_PIN": PIN}).ok()
        ping = Client(keyway, am)
        known = {
            "credentials": {user: make_credential(keyway, user) for user in CREDENTIALS},
            "bindings": {user: make_binding(ping, user) for user in BINDINGS},
            "okta": make_enrollment(Okta(keyway, stand_in)),
        }
        make_metadata_and_tokens(keyway)
        (keyway.home / "servers.json").write_text(json.dumps(known, indent=2) + "\n")
        shutil.copytree(keyway.home, FIXTURES / name)


if __name__ == "__main__":
    save(*sys.argv[1:])
