"""Programs that know nothing of Keyway take its virtual key for a real one."""

import sys

import pytest

from rigs import SCRIPTS, require_unpacked
from support.servers import PyWebAuthn

SSH_SIGN = """
ssh-keygen -q -t "$1" -N '' -f id
echo message >file
ssh-keygen -Y sign -f id -n file file
echo "alice $(cat id.pub)" >signers
ssh-keygen -Y verify -f signers -I alice -n file -s file.sig <file
"""

PAM_SET_UP = """
pamu2fcfg --username=root --origin=pam://guest >/run/test/keys
echo 'auth required pam_u2f.so authfile=/run/test/keys origin=pam://guest' >/etc/pam.d/keyway-test
"""


@pytest.mark.parametrize("kind", ["ecdsa-sk", "ed25519-sk"])
def test_ssh_keygen_makes_a_key_and_signs(guest, kind):
    guest.serve()

    assert f'Good "file" signature for alice with {kind.upper()} key' in guest.sh(SSH_SIGN, kind).ok().stdout


def test_pam_u2f_authenticates_only_with_a_touch(guest):
    guest.serve()
    guest.sh(PAM_SET_UP).ok()
    authenticate = ["pamtester", "keyway-test", "root", "authenticate"]

    assert "successfully authenticated" in guest(*authenticate).ok().stdout
    guest.control("presence", "deny")
    assert "Authentication failure" in guest(*authenticate).stderr


@pytest.mark.slow
def test_chromium_registers_and_signs_in(guest):
    require_unpacked("browser")
    guest.serve()
    server = PyWebAuthn(rp_id="localhost", origin="http://localhost:8000")

    def in_browser(options):
        return guest(sys.executable, SCRIPTS / "browser.py", input=options, timeout=600).json()

    server.register(in_browser(server.creation_options(attestation="none")))
    assert server.authenticate(in_browser(server.request_options())).new_sign_count > 0
