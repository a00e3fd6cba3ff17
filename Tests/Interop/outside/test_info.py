"""`info`, `list`, `decode` and `credentials list` say what python-fido2 and the metadata say."""

import re
import uuid

import pytest
from fido2 import cbor
from fido2.cose import CoseKey
from fido2.webauthn import AuthenticatorData

from support import unb64url
from support.clients import PIN, KeywayClient, creation_options, new_key
from support.managers import info
from support.metadata import MetadataService, blob, entry

VIRTUAL_AAGUID = str(uuid.UUID(bytes=b"keyway-virtual-1"))


def test_the_members_that_ctap_2_2_adds(keyway):
    key = new_key(keyway, "ctap2.2")
    theirs = vars(info(key))

    ours = keyway("info", "--json", "--device", key.device).json()

    assert ours["attestationFormats"] == theirs["attestation_formats"]
    assert ours["maxPINLength"] == theirs["max_pin_length"]
    assert ours["longTouchForReset"] == theirs["long_touch_for_reset"]
    assert ours["pinComplexityPolicy"] == theirs["pin_complexity_policy"]
    assert ours["authenticatorConfigCommands"] == theirs["authenticator_config_commands"]
    assert ours["encIdentifier"] is True and theirs["enc_identifier"]


@pytest.mark.parametrize(
    ("profile", "lines"),
    [
        ("standard", ["PIN +not set", "passkeys +can be stored", r"derive secrets for encryption \(prf\)"]),
        ("fingerprint", ["fingerprint +enrolled", "always verifies +no"]),
        ("u2f", ["PIN +not supported", "passkeys +cannot be stored"]),
    ],
)
def test_the_text_needs_no_knowledge_of_ctap(keyway, profile, lines):
    text = keyway("info", "--device", f"virtual:{keyway.create_key(profile)}").ok().stdout

    assert all(re.search(line, text) for line in lines), text
    assert not re.search(r"\b(rk|uv|clientPin|credMgmt|alwaysUv)\b", text)


@pytest.mark.parametrize("status", ["FIDO_CERTIFIED_L1", "REVOKED"])
def test_the_model_is_named_and_a_revoked_one_gets_a_warning(keyway, served_key, status):
    registration = KeywayClient(keyway, served_key).create(creation_options())
    with MetadataService() as service:
        service.update(keyway, blob(entry("Acme Key 9", reports=[status], aaguid=VIRTUAL_AAGUID))).ok()

    for command in ("list", "info", "decode"):
        result = keyway(command, input=registration).ok()
        assert "Acme Key 9" in result.stdout
        assert ("keyway: warning:" in result.stderr) == (status == "REVOKED")
    assert keyway("list", "--json").json()[0]["model"] == keyway("info", "--json").json()["model"] == "Acme Key 9"


def test_a_listed_credential_has_the_public_key_that_was_registered(keyway):
    client = KeywayClient(keyway, new_key(keyway, pin=PIN), PIN)
    registration = client.create(creation_options(resident="required"))

    [listed] = client("credentials", "list", "--json").json()

    registered = AuthenticatorData(unb64url(registration["response"]["authenticatorData"])).credential_data
    assert CoseKey.parse(cbor.decode(unb64url(listed["publicKey"]))) == registered.public_key
