"""Signs for bench_passkey.py with Keyway or with soft-webauthn, each in its own Python: JSON text in and out.

Each line of input names a way to sign, and is answered with the microseconds that one assertion took.
"""

import base64
import json
import os
import sys
import time

ORIGIN = "https://login.example.com"


def text(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def data(text):
    return base64.urlsafe_b64decode(text + "==")


def request_options(credential_id):
    """As py_webauthn writes them."""
    allowed = [{"id": credential_id, "type": "public-key"}]
    options = {"challenge": text(os.urandom(64)), "timeout": 60000, "rpId": "example.com", "allowCredentials": allowed}
    return json.dumps({**options, "userVerification": "preferred"})


class Keyway:
    def __init__(self):
        from keyway_webauthn import Passkey

        self.Passkey = Passkey

    def create(self):
        options = {
            "challenge": text(os.urandom(32)),
            "rp": {"id": "example.com", "name": "Example"},
            "user": {"id": text(os.urandom(16)), "name": "alice"},
            "pubKeyCredParams": [{"type": "public-key", "alg": -7}],
        }
        passkey, credential = self.Passkey.create(options, origin=ORIGIN)
        return passkey, credential["id"]

    def get(self, requests):
        return [json.dumps(passkey.get(options, origin=ORIGIN)) for passkey, options in requests]

    def get_many(self, requests):
        return [json.dumps(assertion) for assertion in self.Passkey.get_many(requests, origin=ORIGIN)]


class SoftWebauthn:
    def create(self):
        from soft_webauthn import SoftWebauthnDevice

        device = SoftWebauthnDevice()
        device.cred_init("example.com", os.urandom(16))
        return device, text(device.credential_id)

    def get(self, requests):
        return [self.sign(device, options) for device, options in requests]

    def sign(self, device, options):
        options = json.loads(options)
        options["challenge"] = data(options["challenge"])
        assertion = device.get({"publicKey": options}, ORIGIN)
        assertion["id"] = assertion["rawId"] = text(assertion["rawId"])
        assertion["response"] = {name: text(value) for name, value in assertion["response"].items()}
        return json.dumps(assertion)


def main(library, passkeys, assertions):
    signer = {"keyway": Keyway, "soft-webauthn": SoftWebauthn}[library]()
    made = [signer.create() for _ in range(int(passkeys))]
    picked = (made[index % len(made)] for index in range(int(assertions)))
    requests = [(passkey, request_options(credential_id)) for passkey, credential_id in picked]
    for line in sys.stdin:
        start = time.perf_counter()
        results = getattr(signer, line.strip())(requests)
        elapsed = time.perf_counter() - start
        assert len(set(results)) == len(requests)
        print(elapsed * 1e6 / len(requests), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
