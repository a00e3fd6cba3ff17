"""A real Linux kernel with uhid, hidraw and udev, under QEMU. Tests run here and send commands there."""

import os
import shlex
import signal
import subprocess
import sys

from rigs import DIE_WITH_PARENT, LIBRARIES, ROOT, ROOT_ENV, SCRIPTS, require_unpacked
from rigs.boot import make_initramfs, make_kernel
from support import PATIENCE, wait_until
from support.cli import BINARY
from support.process import Job

# Emulation is about ten times slower than this machine.
GUEST_PATIENCE = 3 * PATIENCE
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534"]

# The copy of keyway is for ordinary users, who may be unable to enter the folder that it was built in.
# The shadow files go because QEMU, run by an ordinary user, cannot read them, and groupadd would stop at that.
SET_UP = """
install -D "$1" /usr/local/bin/keyway
rm -f /etc/udev/rules.d/* /etc/shadow* /etc/gshadow* /etc/.pwd.lock
/usr/lib/systemd/systemd-udevd --daemon
udevadm trigger --settle --action=add /sys/class/misc/uhid
"""

# Undoes whatever a test changed, its processes having ended.
RESET = """
rm -rf /run/test
mkdir -m 1777 /run/test
if rm /etc/udev/rules.d/* 2>/dev/null; then udevadm control --reload; fi
"""


class Machine:
    """The emulator. It has no network, and none of this machine's devices."""

    def __init__(self, folder):
        require_unpacked("usb")
        self.share = folder / "share"
        self.share.mkdir()
        self._console = folder / "console"
        self._console.touch()
        firmware = ["-L", ROOT / "usr/share/qemu", "-L", ROOT / "usr/share/seabios"]
        hardware = ["-accel", "tcg", "-cpu", "Westmere", "-smp", "1", "-m", "3072", "-nodefaults", "-nic", "none"]
        ports = ["-display", "none", "-no-reboot", "-serial", f"file:{self._console}", "-serial", "stdio"]
        boot = ["-kernel", make_kernel(folder), "-initrd", make_initramfs(folder)]
        boot += ["-append", f"console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests share={self.share}"]
        folders = [*_export("host", "/"), *_export("unpacked", ROOT), *_export("share", self.share, readonly="off")]
        with open(self._console, "ab") as log:
            self._qemu = subprocess.Popen(
                [*DIE_WITH_PARENT, ROOT / "usr/bin/qemu-system-x86_64", *firmware, *hardware, *ports, *boot, *folders],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=log,
                env={**ROOT_ENV, "QEMU_MODULE_DIR": str(LIBRARIES / "qemu")},
            )
        wait_until(lambda: self.check_alive() or "guest ready" in self.console, "the guest to boot", GUEST_PATIENCE)
        GuestJob(self, ["sh", "-ec", SET_UP, "sh", BINARY]).wait().ok()

    @property
    def console(self):
        return self._console.read_text(errors="replace")

    def check_alive(self):
        assert self._qemu.poll() is None, f"the guest stopped:\n{self.console[-4000:]}"

    def submit(self, script):
        os.write(self._qemu.stdin.fileno(), f"{script}\n".encode())

    def close(self):
        self._qemu.kill()
        self._qemu.communicate()


def _export(tag, path, readonly="on"):
    return ["-virtfs", f"local,path={path},mount_tag={tag},security_model=none,readonly={readonly},multidevs=remap"]


class GuestJob(Job):
    """A command in the guest. It runs as root in /run/test, with no terminal."""

    def __init__(self, machine, command, *, input=None, env=None, timeout=GUEST_PATIENCE):
        super().__init__(command, machine.share, input, timeout)
        self._machine = machine
        env = {
            "PATH": "/usr/local/bin:/usr/sbin:/usr/bin",
            "HOME": "/run/test",
            "TMPDIR": "/run/test",
            "LANG": "C.UTF-8",
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
            **(env or {}),
        }
        exports = shlex.join(f"{name}={value}" for name, value in env.items())
        here = shlex.quote(str(self.folder))
        (self.folder / "status").touch()
        # The trap keeps the shell alive, to report the status, when its process group is signalled.
        (self.folder / "run").write_text(
            f"trap : INT TERM; export {exports}; cd /run/test 2>/dev/null; echo $$ >{here}/group\n"
            f"({shlex.join(self.command)}) <{here}/stdin >{here}/stdout 2>{here}/stderr\n"
            f"echo $? >{here}/status\n"
        )
        machine.submit(self.folder / "run")

    def poll(self):
        self._machine.check_alive()
        status = (self.folder / "status").read_text()
        return int(status) if status.endswith("\n") else None

    def signal(self, number):
        group = shlex.quote(str(self.folder / "group"))
        script = f"until [ -s {group} ]; do sleep 0.1; done; kill -{int(number)} -$(cat {group})\n"
        if number == signal.SIGKILL:
            script += f"echo 137 >{shlex.quote(str(self.folder / 'status'))}\n"
        (self.folder / f"signal-{int(number)}").write_text(script)
        self._machine.submit(self.folder / f"signal-{int(number)}")


class Guest:
    """One test's use of the machine. `guest("keyway", "list")` runs a command there and returns its `Result`."""

    def __init__(self, machine):
        self._machine = machine
        self._started = []
        self.sh(RESET).ok()

    def __call__(self, *command, **options):
        return self.start(*command, **options).wait()

    def start(self, *command, **options):
        self._started.append(GuestJob(self._machine, command, **options))
        return self._started[-1]

    def sh(self, script, *arguments, **options):
        return self("sh", "-ec", script, "sh", *arguments, **options)

    def serve(self, *arguments, name="key", profile=None):
        """Plugs in a new virtual key as a USB device. Its file is `name`.db, and its control socket `name`.control."""
        self("keyway", "virtual", "create", f"{name}.db", *(["--profile", profile] if profile else [])).ok()
        serve = ["keyway", "virtual", "serve", f"{name}.db", "--usb", "--control", f"{name}.control"]
        return self._plug(*serve, *arguments)

    def serve_foreign(self):
        """Plugs in foreign_key.py as a USB device."""
        return self._plug(sys.executable, SCRIPTS / "foreign_key.py", "--usb")

    def control(self, *action, name="key"):
        return self("keyway", "virtual", "control", "--control", f"{name}.control", *action).ok()

    def close(self):
        for job in reversed(self._started):
            job.stop(signal.SIGKILL)
        self.sh("while [ -e /dev/hidraw0 ] || [ -e /dev/hidraw1 ]; do sleep 0.1; done").ok()

    def _plug(self, *command):
        server = self.start(*command).wait_for("ready")
        self.sh("until [ -e /dev/hidraw0 ]; do sleep 0.1; done; udevadm settle").ok()
        return server
