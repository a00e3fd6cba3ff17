"""Child processes whose output can be read while they run."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support import PATIENCE, wait_until


@dataclass
class Result:
    command: list
    returncode: int
    stdout: str
    stderr: str

    def __str__(self):
        command = " ".join(self.command)[:500]
        return f"{command}\nexit {self.returncode}\nstdout: {self.stdout[-4000:]}\nstderr: {self.stderr[-4000:]}"

    def ok(self):
        """Asserts success."""
        assert self.returncode == 0, str(self)
        return self

    def json(self):
        """Asserts success, and parses standard output."""
        return json.loads(self.ok().stdout)

    def fails(self, code, *words):
        """Asserts Keyway's form of failure: this exit code, no output, one error, and each word in the message."""
        assert self.returncode == code, f"expected exit {code}\n{self}"
        assert self.stdout == "", str(self)
        assert self.stderr.count("keyway: error: ") == 1, str(self)
        message = self.stderr[self.stderr.index("keyway: error: ") :].lower()
        for word in words:
            assert word.lower() in message, f"the message lacks {word!r}\n{self}"
        return self


def encode_input(value):
    """Standard input as bytes. Anything but text or bytes is written as JSON."""
    if value is None:
        return b""
    if isinstance(value, bytes):
        return value
    return (value if isinstance(value, str) else json.dumps(value)).encode()


class Job:
    """A command that writes the files `stdout` and `stderr` in `folder`. Subclasses give `poll` and `signal`."""

    def __init__(self, command, folder, input, timeout):
        self.command = [str(part) for part in command]
        self.folder = Path(tempfile.mkdtemp(prefix="job-", dir=folder))
        self.timeout = timeout
        (self.folder / "stdin").write_bytes(encode_input(input))
        (self.folder / "stdout").touch()
        (self.folder / "stderr").touch()

    @property
    def stdout(self):
        return (self.folder / "stdout").read_bytes().decode(errors="replace")

    @property
    def stderr(self):
        return (self.folder / "stderr").read_bytes().decode(errors="replace")

    def result(self):
        return Result(self.command, self.poll(), self.stdout, self.stderr)

    def wait_for(self, text):
        """Waits until `text` is on standard output or standard error."""

        def printed():
            ended = self.poll() is not None
            found = text in self.stdout or text in self.stderr
            assert found or not ended, f"ended without printing {text!r}\n{self.result()}"
            return found

        self._wait_until(printed, repr(text))
        return self

    def wait(self):
        self._wait_until(lambda: self.poll() is not None, "the command to end")
        return self.result()

    def stop(self, number=signal.SIGTERM):
        if self.poll() is None:
            self.signal(number)
        return self.wait()

    def _wait_until(self, condition, what):
        try:
            wait_until(condition, what, self.timeout)
        except TimeoutError as error:
            self.signal(signal.SIGKILL)
            raise TimeoutError(f"{error}\n{self.result()}") from None


class Process(Job):
    """A command on this machine, in a session of its own and so without a controlling terminal."""

    def __init__(self, command, folder, *, env, input=None, timeout=PATIENCE, cwd=None, preexec_fn=None):
        super().__init__(command, folder, input, timeout)
        with (
            open(self.folder / "stdin", "rb") as stdin,
            open(self.folder / "stdout", "wb") as stdout,
            open(self.folder / "stderr", "wb") as stderr,
        ):
            self._child = subprocess.Popen(
                self.command,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                env=env,
                cwd=cwd or folder,
                start_new_session=True,
                preexec_fn=preexec_fn,
            )
        self.pid = self._child.pid

    def poll(self):
        return self._child.poll()

    def signal(self, number):
        """Signals the whole process group, as a terminal would."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, number)
