"""`keyway virtual run --hid`, installed outside the source tree, with other projects' programs as an ordinary user."""

import json
import os
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import rigs
from support import PROJECT
from support.cli import BINARY, Keyway

NOBODY = 65534
PACKAGES = sysconfig.get_path("purelib")


def is_public(path):
    return Path(path).exists() and all(folder.stat().st_mode & 1 for folder in Path(path).resolve().parents)


# Root becomes an ordinary user, unless that user could not reach the test's own programs.
PYTHON = next(filter(is_public, (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}")), sys.executable)
AS_USER = []
if os.geteuid() == 0 and all(map(is_public, (rigs.ROOT, PACKAGES, PYTHON))):
    AS_USER = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]

MAKE_KEY = "ssh-keygen -q -t ed25519-sk -N '' -f id"
FIDO2_CRED = r"""printf '%s\n' "$(head -c 32 /dev/zero | base64)" example.com alice AQID |
    fido2-cred -M /dev/hidraw99 | fido2-cred -V"""
COMMIT = """git init -q repo && cd repo && git -c user.name=Test -c user.email=test@example.com -c gpg.format=ssh \
    -c user.signingKey="$HOME/id" commit -qS --allow-empty -m Signed"""


@pytest.fixture(scope="module")
def installed():
    """The program as `make install` lays it out, under a path that LD_PRELOAD cannot hold as it is."""
    with tempfile.TemporaryDirectory(prefix="keyway installed: ") as prefix:
        os.chmod(prefix, 0o755)
        Keyway(prefix).start_program(PROJECT / "scripts/install-files", BINARY, prefix).wait().ok()
        yield Path(prefix) / "bin/keyway"


@pytest.fixture
def shell(keyway, installed):
    """Runs a script under `--hid`, always with the same key."""
    rigs.require_unpacked("usb")
    if AS_USER:
        os.chown(keyway.folder, NOBODY, NOBODY)
    (keyway.folder / "bin").mkdir()
    (keyway.folder / "bin/keyway").symlink_to(installed)
    env = {
        "PATH": f"{keyway.folder}/bin:{rigs.ROOT_ENV['PATH']}",
        "SSH_SK_HELPER": rigs.ROOT / "usr/lib/openssh/ssh-sk-helper",
    }

    def run(script, *options):
        command = [installed, "virtual", "run", "--hid", "--file", "key.db", *options, "--", "sh", "-ec", script]
        return keyway.start_program(*AS_USER, *command, env=env).wait()

    return run


def python(source):
    return f"PYTHONPATH={PACKAGES} {PYTHON} - <<'END'\n{source}\nEND"


def test_ssh_signs_and_git_commits(shell):
    shell(f'{MAKE_KEY}; echo "test@example.com $(cat id.pub)" >signers; echo text >message').ok()

    result = shell(f"""
        ssh-keygen -q -Y sign -f id -n file message
        ssh-keygen -Y verify -f signers -I test@example.com -n file -s message.sig <message
        {COMMIT}
        git -c gpg.ssh.allowedSignersFile="$HOME/signers" verify-commit HEAD 2>&1
    """).ok()

    assert [line.split(" with ")[0] for line in result.stdout.splitlines()] == [
        'Good "file" signature for test@example.com',
        'Good "git" signature for test@example.com',
    ]
    assert result.stdout.count("ED25519-SK") == 2


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("ssh-keygen -q -t ed25519-sk -N '' -f other", "makeCredential"),
        ("ssh-keygen -Y sign -f id -n file id.pub", "getAssertion"),
        (COMMIT, "getAssertion"),
        (FIDO2_CRED, "makeCredential"),
    ],
    ids=["keygen", "sign", "commit", "fido2-cred"],
)
def test_user_refuses(shell, script, command):
    result = shell(f"""
        {MAKE_KEY}; keyway virtual control presence deny
        if ({script}) >&2; then exit 1; fi
        keyway virtual control log --json
    """)

    last = result.json()[-1]
    assert (last["command"], last["statusName"]) == (command, "OPERATION_DENIED")


def test_libfido2_lists_the_key_and_registers(shell):
    result = shell(f"fido2-token -L; {FIDO2_CRED}; keyway virtual list").ok()

    listed, credential_id, *_, held = result.stdout.splitlines()
    assert listed == "/dev/hidraw99: vendor=0x1209, product=0x0001 (Keyway virtual key)"
    assert held.split() == [credential_id.rstrip("=").translate(str.maketrans("+/", "-_")), "example.com"]


def test_python_fido2_lists_the_key_and_each_opener_gets_its_own_replies(shell):
    result = shell(
        python("""
from concurrent.futures import ThreadPoolExecutor
from fido2.hid import CtapHidDevice
devices = [device for _ in range(2) for device in CtapHidDevice.list_devices()]
def echoes(number):
    return all(devices[number].ping(bytes([number]) * 3000) == bytes([number]) * 3000 for _ in range(20))
found = devices[0].descriptor
print(found.path, found.vid, found.pid, found.product_name, *ThreadPoolExecutor().map(echoes, range(len(devices))))
""")
    )

    assert result.ok().stdout == f"/dev/hidraw99 {0x1209} 1 Keyway virtual key True True\n"


def test_unplugged_key_is_gone_and_its_open_node_fails(shell):
    result = shell(
        python("""
import errno, glob, os, signal, subprocess
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
def look():
    listed = subprocess.run(["fido2-token", "-L"], capture_output=True, check=True).stdout
    print(glob.glob("/dev/hidraw*"), os.listdir("/sys/class/hidraw"), os.path.exists("/dev/hidraw99"), bool(listed))
node = os.open("/dev/hidraw99", os.O_RDWR)
subprocess.run(["keyway", "virtual", "control", "unplug"], check=True)
look()
for use in (lambda: os.read(node, 64), lambda: os.write(node, bytes(65))):
    try:
        use()
    except OSError:
        print("failed")
subprocess.run(["keyway", "virtual", "control", "plug"], check=True)
look()
""")
    )

    assert result.ok().stdout.splitlines() == [
        "[] [] False False",
        "failed",
        "failed",
        "['/dev/hidraw99'] ['hidraw99'] True True",
    ]


def test_one_key_serves_hid_and_its_socket_with_one_pin(shell):
    # Under --hid no real key is listed, and this names the virtual one's node.
    result = shell(
        """
        keyway register --rp example.com --user alice --verification required >made.json
        keyway assert --rp example.com --credential made.json --verification required --device /dev/hidraw99 >/dev/null
        keyway virtual list --json
        """,
        "--pin",
        "4711",
    )

    assert [entry["signCount"] > 1 for entry in result.json()] == [True]


def test_rest_of_the_machine_is_unchanged_and_nothing_is_left(keyway, shell):
    look = "ls /dev /sys/class /sys/devices/system/cpu | grep -v hidraw; umask 027; touch new; stat -c %a new; rm new"

    assert shell(look).ok().stdout == keyway.start_program("sh", "-c", look).wait().ok().stdout
    assert shell("test -c /dev/hidraw99; ls -l /dev/hidraw*").ok().stdout.startswith("crw-------")
    assert not list(keyway.folder.glob("keyway-??????"))


def test_build_folder_has_the_library_and_other_preloads_stay(keyway, installed):
    script = python("import json, os; print(json.dumps([os.environ['LD_PRELOAD'], os.listdir('/sys/class/hidraw')]))")

    result = keyway("virtual", "run", "--hid", "--", "sh", "-c", script, env={"LD_PRELOAD": "libm.so.6"})

    assert json.loads(result.ok().stdout) == [f"libm.so.6:{BINARY.resolve().parent}/libkeyway-hid.so", ["hidraw99"]]


def test_missing_library_is_named(keyway):
    alone = shutil.copy(BINARY, keyway.folder)

    result = keyway.start_program(alone, "virtual", "run", "--hid", "--file", "key.db", "--", "touch", "ran").wait()

    result.fails(1, "libkeyway-hid.so", "make install")
    assert not (keyway.folder / "ran").exists() and not (keyway.folder / "key.db").exists()


def test_every_call_is_wrapped_in_its_checked_form_too(keyway):
    def exported(library):
        symbols = keyway.start_program("nm", "--dynamic", "--defined-only", library).wait().ok().stdout
        return {line.split()[-1].partition("@")[0] for line in symbols.splitlines()}

    libc = next(word for word in Path("/proc/self/maps").read_text().split() if word.endswith("/libc.so.6"))
    wrapped = exported(BINARY.with_name("libkeyway-hid.so"))
    checked = {f"__{name}_{suffix}" for name in wrapped for suffix in ("chk", "2")} & exported(libc)

    assert "__readlinkat_chk" in checked
    assert checked - wrapped == set()


def test_a_fortified_program_follows_the_keys_links_and_sees_it_unplugged(shell):
    result = shell(
        python("""
import ctypes, errno, os, subprocess
libc, target = ctypes.CDLL(None, use_errno=True), ctypes.create_string_buffer(256)
size, link = ctypes.c_size_t(256), b"/sys/class/hidraw/hidraw99"
for call in (libc.__readlink_chk, lambda *rest: libc.__readlinkat_chk(-100, *rest)):  # AT_FDCWD
    print(call(link, target, size, size) == len(target.value) and target.value == os.readlink(link))
node = os.open("/dev/hidraw99", os.O_RDWR)
subprocess.run(["keyway", "virtual", "control", "unplug"], check=True)
print(libc.__read_chk(node, target, size, size), errno.errorcode.get(ctypes.get_errno()))
""")
    ).ok()

    assert result.stdout.split() == ["True", "True", "-1", "EIO"]
