"""A `keyway rpc` process, and the lines that go to it and come from it."""

from __future__ import annotations

import atexit
import contextlib
import io
import os
import select
import subprocess
from collections.abc import Callable, Mapping

from ._errors import KeywayError

# Keeps these frames, whose lines may hold a PIN or a prf secret, out of pytest's reports.
__tracebackhide__ = True

LONGEST_LINE = 4 << 20

_running: set[Process] = set()


class Process:
    """It ends when its input closes, so it cannot outlive this interpreter, however that ends.

    The pipes never block, and every wait is in `select.poll`, which gevent can patch. KeyboardInterrupt may come
    between any two steps, so bytes move to and from the pipes only in C code that also notes what has moved.
    """

    def __init__(self, command: str, env: Mapping[str, str] | None) -> None:
        self.failure: KeywayError | None = None
        self._unread: list[bytes] = []
        self._child: subprocess.Popen[bytes] | None = None
        their_input, output = os.pipe()
        self._descriptor, their_output = os.pipe()
        os.set_blocking(output, False)
        os.set_blocking(self._descriptor, False)
        self._input = io.FileIO(self._descriptor)
        self._output = io.BufferedWriter(io.FileIO(output, "w"), LONGEST_LINE + 1)
        _running.add(self)
        try:
            # In a session of its own, so that Ctrl-C reaches only the interpreter, whose teardown still needs the keys.
            self._child = subprocess.Popen(
                [command, "rpc"], stdin=their_input, stdout=their_output, env=env, start_new_session=True
            )
        except OSError as error:
            hint = "install the keyway-webauthn wheel, or name the command in KEYWAY_BINARY"
            raise self.stop(f"cannot run {command}: {error.strerror}", hint) from None
        finally:
            os.close(their_input)
            os.close(their_output)

    def is_running(self) -> bool:
        return self.failure is None and self._child is not None and self._child.poll() is None

    def write(self, line: bytes) -> None:
        """Sends the rest of any line that was interrupted, and then this one. One thread at a time may write."""
        try:
            self._flush()
            self._output.write(line)
            self._flush()
        except BrokenPipeError:
            raise self.stop() from None
        except ValueError:
            if self._output.closed:
                raise self.stop() from None
            raise

    def read(self, deliver: Callable[[bytes], None]) -> None:
        """Waits a while for input, and passes on each whole line. One thread at a time may read."""
        chunks = self._unread
        if not chunks or b"\n" not in chunks[-1]:
            self._wait(self._descriptor, select.POLLIN)
            try:
                chunks.extend(map(os.read, (self._descriptor,), (65536,)))
            except BlockingIOError:
                return
            if not chunks[-1]:
                raise self.stop()
        if b"\n" in chunks[-1]:
            *lines, rest = b"".join(chunks).split(b"\n")
            for line in lines:
                deliver(line)
            chunks[:] = [rest]

    def stop(self, cause: str | None = None, hint: str | None = None, code: str = "disconnected") -> KeywayError:
        """Ends the process if it still runs, and returns the error for every call from now on."""
        if cause and not self.failure:
            self.failure = KeywayError(cause, code, "UnknownError", hint)
        self._output.raw.close()
        status = None
        if self._child and self in _running:
            try:
                status = self._child.wait(2)
            except subprocess.TimeoutExpired:
                self._child.kill()
                status = self._child.wait()
        if not self.failure:
            how = f"was killed by signal {-status}" if status and status < 0 else f"ended with status {status}"
            hint = "any message of its own is on standard error; its keys are gone, and a new Key starts it again"
            self.failure = KeywayError(f"keyway rpc {how}", "disconnected", "UnknownError", hint)
        _running.discard(self)
        return KeywayError(self.failure.message, self.failure.code, self.failure.name, self.failure.hint)

    def disown(self) -> None:
        """Lets go of the parent's process, in a forked child."""
        _running.discard(self)
        self.stop("this key belongs to the process that made it, before a fork", "make a new Key after the fork")
        self._input.close()
        if self._child:
            self._child.returncode = 0  # Not this process's child, so there is nothing to wait for or warn of.

    def __del__(self) -> None:
        # Only now, since a thread may be polling the descriptor for as long as anything refers to this object.
        with contextlib.suppress(AttributeError):
            self._input.close()

    def _flush(self) -> None:
        while True:
            try:
                return self._output.flush()
            except BlockingIOError:
                self._wait(self._output.fileno(), select.POLLOUT)

    def _wait(self, pipe: int, event: int) -> None:
        poll = select.poll()
        poll.register(pipe, event)
        # A process that inherited the other end of the pipe would hide the child's death.
        if not poll.poll(1000) and not self.is_running():
            raise self.stop()


def _stop_all() -> None:
    for process in list(_running):
        process.stop("the interpreter is exiting", code="cancelled")


def _disown_all() -> None:
    for process in list(_running):
        process.disown()


atexit.register(_stop_all)
os.register_at_fork(after_in_child=_disown_all)
