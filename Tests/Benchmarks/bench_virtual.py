import os

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support import b64url
from support.servers import ORIGIN, RP_ID, PyWebAuthn, register

PIN = "4711"


def new_private_key():
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def fill(keyway, file, count, site):
    """Adds discoverable credentials, each with a key of its own, a thousand to a document."""
    credentials = [
        {
            "credentialId": b64url(os.urandom(32)),
            "isResidentCredential": True,
            "rpId": site(number),
            "privateKey": b64url(new_private_key()),
            "userHandle": b64url(os.urandom(16)),
            "userName": f"user{number}",
        }
        for number in range(count)
    ]
    for start in range(0, count, 1000):
        keyway("virtual", "import", file, input=credentials[start : start + 1000]).ok()


@pytest.mark.parametrize("listed", [True, False])
def bench_assert_among_ten_thousand_credentials(keyway, measure, listed):
    """With an allow list, the others are accounts of the same site. Without one, they are other sites'."""
    times = {}
    for count in (10, 10_000):
        file = keyway.create_key()
        device, server = ["--device", f"virtual:{file}"], PyWebAuthn(discoverable=True)
        fill(keyway, file, count - 1, lambda number: RP_ID if listed else f"site{number}.example")
        register(keyway, server, *device)
        server.discoverable = not listed

        label = f"assert among {count:,} credentials, {'listed' if listed else 'discovered'}"
        times[count] = measure(label, "assert", "--origin", ORIGIN, *device, input=server.request_options())

    assert times[10_000].milliseconds <= 2 * times[10].milliseconds


def bench_choosing_an_account_among_two_thousand(keyway, measure):
    """CTAP has the key sign for every account of the site before the client can pick one."""
    keyway.env["KEYWAY_PIN"] = PIN
    options = {"challenge": b64url(os.urandom(32)), "userVerification": "required"}
    times = {}
    for count in (10, 2000):
        file = keyway.create_key(pin=PIN)
        fill(keyway, file, count, lambda _: RP_ID)

        arguments = ["assert", "--origin", ORIGIN, "--device", f"virtual:{file}", "--account", "user0"]
        times[count] = measure(f"assert --account among {count:,} accounts", *arguments, input=options, runs=20)

    assert times[2000].milliseconds <= 25 * times[10].milliseconds


def bench_listing_a_thousand_sites(keyway, measure):
    keyway.env["KEYWAY_PIN"] = PIN
    times = []
    for label, site in [("one site", lambda _: RP_ID), ("1,000 sites", lambda number: f"site{number}.example")]:
        file = keyway.create_key(pin=PIN)
        fill(keyway, file, 1000, site)

        arguments = ["credentials", "list", "--json", "--device", f"virtual:{file}"]
        assert len(keyway(*arguments).json()) == 1000
        times.append(measure(f"list 1,000 credentials of {label}", *arguments, runs=20))

    assert times[1].milliseconds <= 3 * times[0].milliseconds
