"""A person at a terminal."""

import fcntl
import os
import select
import struct
import termios

from support import wait_until
from support.process import Process


class Terminal(Process):
    """A command whose /dev/tty is a pseudo-terminal, while its standard streams stay redirected."""

    def __init__(self, command, folder, *, rows=80, columns=200, **options):
        self._keyboard, self._tty = os.openpty()
        fcntl.ioctl(self._tty, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self._shown = b""
        self._cursor = 0
        super().__init__(command, folder, preexec_fn=lambda: fcntl.ioctl(self._tty, termios.TIOCSCTTY, 0), **options)

    @property
    def screen(self):
        """Everything that the terminal has shown, echoed typing included."""
        self._drain()
        return self._shown.decode(errors="replace")

    @property
    def echoes(self):
        return bool(termios.tcgetattr(self._tty)[3] & termios.ECHO)

    def poll(self):
        self._drain()  # A full terminal buffer would block the command.
        return super().poll()

    def expect(self, text):
        """Waits for `text`, in any case, to be shown after the previous match."""

        def shown():
            ended = self.poll() is not None
            position = self.screen.lower().find(text.lower(), self._cursor)
            assert position >= 0 or not ended, f"never showed {text!r}\nscreen: {self.screen}\n{self.result()}"
            return position + len(text) if position >= 0 else None

        self._cursor = wait_until(shown, f"{text!r} on the terminal", self.timeout)
        return self

    def send(self, keys):
        """Types `keys`: end a line with "\\n"; "\\x03" is Control-C."""
        os.write(self._keyboard, keys.encode())
        return self

    def send_secret(self, secret, prompt="PIN"):
        """Waits for a prompt with echo off, then types a line."""
        self.expect(prompt)
        wait_until(lambda: not self.echoes, "echo to be turned off", self.timeout)
        self.send(secret + "\n")
        self._cursor = len(self._shown.decode(errors="replace"))
        return self.expect("\n")

    def close(self):
        os.close(self._keyboard)
        os.close(self._tty)

    def _drain(self):
        while select.select([self._keyboard], [], [], 0)[0]:
            self._shown += os.read(self._keyboard, 65536)
