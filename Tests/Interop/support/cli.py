"""Runs the built `keyway` as a user would, but out of reach of the machine's own keys and services."""

import os
import signal
import tempfile
from pathlib import Path

from support import PROJECT
from support.process import Process
from support.served import ServedKey
from support.terminal import Terminal

BINARY = Path(os.environ.get("KEYWAY_BINARY", PROJECT / ".build/release/keyway")).absolute()

# What selects another build of a library, or collects coverage.
INHERITED = ("LD_LIBRARY_PATH", "LLVM_PROFILE_FILE")


class Keyway:
    """`keyway("assert", "--rp", "example.com", input=…, env={…})` runs the command and returns its `Result`.

    `input` is text, bytes or a value to write as JSON. `env` adds to `self.env`; `None` removes a variable.
    Until a test names a device, KEYWAY_DEVICE is a socket that does not exist.
    """

    def __init__(self, folder):
        self.folder = Path(folder)
        self.home = self.folder / "keyway-home"
        self.env = {
            "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "LANG": "C.UTF-8",
            "TERM": "xterm",
            "KEYWAY_HOME": str(self.home),
            "KEYWAY_DEVICE": f"socket:{self.folder}/no-key",
            "PCSCLITE_CSOCK_NAME": f"{self.folder}/no-pcscd",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={self.folder}/no-bus",
            **{name: os.environ[name] for name in INHERITED if name in os.environ},
        }
        self._started = []

    def __call__(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def start(self, *arguments, prefix=(), **options):
        """Starts the command in the background. `prefix` is a program to run it under."""
        return self._launch(Process, [*prefix, BINARY, *arguments], **options)

    def start_program(self, *command, **options):
        """Starts any other program in the same environment."""
        return self._launch(Process, command, **options)

    def on_terminal(self, *arguments, prefix=(), **options):
        """Starts the command with a pseudo-terminal as its /dev/tty."""
        return self._launch(Terminal, [*prefix, BINARY, *arguments], **options)

    def create_key(self, profile=None, pin=None):
        """Makes a virtual key's file, for `--device virtual:FILE` or `serve`."""
        file = Path(tempfile.mkdtemp(prefix="key-", dir=self.folder)) / "key.db"
        self("virtual", "create", file, *(["--profile", profile] if profile else [])).ok()
        if pin:
            self("pin", "set", "--device", f"virtual:{file}", env={"KEYWAY_NEW_PIN": pin}).ok()
        return file

    def serve(self, file=None, *arguments, profile=None, pin=None, prefix=()):
        """Serves a key, by default a new one, on a socket. `arguments` go to `virtual serve`."""
        return ServedKey(self, file or self.create_key(profile, pin), arguments, prefix)

    def close(self):
        for process in self._started:
            process.stop(signal.SIGKILL)
            if isinstance(process, Terminal):
                process.close()

    def _launch(self, kind, command, env=None, **options):
        merged = {name: str(value) for name, value in {**self.env, **(env or {})}.items() if value is not None}
        _refuse_real_keys([str(part) for part in command], merged)
        self._started.append(kind(command, self.folder, env=merged, **options))
        return self._started[-1]


def _refuse_real_keys(command, env):
    """A test could reset or lock a key that is plugged into this machine, so USB is for the guest alone."""
    words = [word for part in command for word in part.split("=", 1)]
    pairs = list(zip(words, words[1:], strict=False))
    devices = [value for option, value in pairs if option == "--device"] or [env.get("KEYWAY_DEVICE") or "auto"]
    devices += [value for option, value in pairs if option == "--fallback"] + [env.get("KEYWAY_FALLBACK", "")]
    for device in devices:
        assert device not in ("auto", "usb") and not device.startswith("/dev/hidraw"), f"{device} needs the guest"
    assert "--usb" not in words, "--usb needs the guest"
    assert env.get("PCSCLITE_CSOCK_NAME"), "the machine's own pcscd is out of bounds"
