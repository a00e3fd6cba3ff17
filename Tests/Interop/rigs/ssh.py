"""A real sshd on loopback, with keys and settings of its own, and `ssh -R` through it."""

import os
import pwd
import socket

from rigs import DIE_WITH_PARENT, ROOT, ROOT_ENV, require_unpacked
from support import wait_until

NOBODY = 65534


def forward(keyway, local, remote):
    """Starts sshd and `ssh -R remote:local`, and returns the ssh process once `remote` is there."""
    require_unpacked("ssh")
    folder = keyway.folder / "ssh"
    folder.mkdir()
    for name in ("host", "user"):
        keygen = [ROOT / "usr/bin/ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name]
        keyway.start_program(*keygen, env=ROOT_ENV).wait().ok()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")

    # As root, sshd wants a user and a folder that only its package makes. So it is made to see itself as nobody.
    as_root = os.geteuid() == 0
    demote = ["unshare", f"--map-user={NOBODY}", f"--map-group={NOBODY}"] if as_root else []
    user = pwd.getpwuid(NOBODY if as_root else os.geteuid()).pw_name
    server = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "user.pub",
        "StrictModes": "no",
        "PidFile": "none",
    }
    # OpenSSH 9.8 and later are several programs.
    for name, program in (("SshdSessionPath", "sshd-session"), ("SshdAuthPath", "sshd-auth")):
        if (path := ROOT / "usr/lib/openssh" / program).exists():
            server[name] = path
    sshd = [*DIE_WITH_PARENT, *demote, ROOT / "usr/sbin/sshd", "-D", "-e", "-f", "/dev/null", *_options(server)]
    keyway.start_program(*sshd, env=ROOT_ENV).wait_for("Server listening")

    client = {
        "IdentityFile": folder / "user",
        "IdentitiesOnly": "yes",
        "UserKnownHostsFile": folder / "known_hosts",
        "BatchMode": "yes",
        "ExitOnForwardFailure": "yes",
    }
    command = [ROOT / "usr/bin/ssh", "-F", "none", *_options(client), "-N", "-p", port, "-R", f"{remote}:{local}"]
    ssh = keyway.start_program(*DIE_WITH_PARENT, *command, f"{user}@127.0.0.1", env=ROOT_ENV)
    wait_until(lambda: remote.exists() or ssh.poll() is not None, "the forwarded socket")
    assert remote.exists(), str(ssh.result())
    return ssh


def _options(settings):
    return [f"-o{name}={value}" for name, value in settings.items()]
