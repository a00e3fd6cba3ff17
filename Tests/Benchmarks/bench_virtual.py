import os

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support import b64url
from support.servers import ORIGIN, RP_ID, PyWebAuthn, register


def fill(keyway, file, count, site):
    """Adds discoverable credentials, a thousand to a document."""
    key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    credentials = [
        {
            "credentialId": b64url(os.urandom(32)),
            "isResidentCredential": True,
            "rpId": site(number),
            "privateKey": b64url(key),
            "userHandle": b64url(os.urandom(16)),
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
