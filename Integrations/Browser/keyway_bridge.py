import json
import os
import subprocess
import threading
from collections.abc import Callable, Mapping
from typing import Any

# `keyway virtual browser` puts the text of page.js here.
_PAGE_SCRIPT = "@page.js@"

_COMMAND = ["keyway", "virtual", "browser", "answer"]
_Environment = Mapping[str, str]


class _Bridge:
    """Runs a `keyway` process for each request of the page script, and ends those that are no longer wanted."""

    def __init__(self, env: _Environment | None) -> None:
        """Fails now, and not in some page later, unless `keyway` runs and its key is virtual."""
        self._env = dict(env or {})
        self._frame_of: dict[subprocess.Popen[bytes], Any] = {}
        question = _input(json.dumps({"method": "isPlatformKey"}), [])
        check = subprocess.run(_COMMAND, input=question, env=self._environment(), capture_output=True, check=False)
        if check.returncode != 0:
            raise RuntimeError(check.stderr.decode(errors="replace").strip())

    def ask(self, frame: Any, urls: list[str], request: str, reply: Callable[[str], object]) -> None:
        """Returns at once. `reply` gets the answer later, on another thread; it is empty if there is none."""
        process = subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self._environment())
        self._frame_of[process] = frame

        def wait() -> None:
            output, _ = process.communicate(_input(request, urls))
            del self._frame_of[process]
            reply(output.decode())

        threading.Thread(target=wait, daemon=True).start()

    def cancel(self, *frames: Any) -> None:
        """Ends the requests of these frames, which frees the key."""
        for process, frame in self._frame_of.copy().items():
            if frame in frames:
                process.terminate()

    def waiting_frames(self) -> list[Any]:
        """The frames that have a request under way."""
        return list(self._frame_of.copy().values())

    def _environment(self) -> dict[str, str]:
        return {**os.environ, **self._env}


def _input(request: str, urls: list[str]) -> bytes:
    return json.dumps({"request": request, "frames": urls}).encode()
