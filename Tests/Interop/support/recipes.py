"""Runs the blocks of docs/recipes.md as they are printed."""

import re

from support import PROJECT

INTRODUCTION, *SECTIONS = (PROJECT / "docs/recipes.md").read_text().split("\n## ")


def _blocks(text):
    return re.findall(r"```sh\n(.*?)```", text, re.DOTALL)


class Recipe:
    """The recipe whose heading ends with `server`, for the site at `origin`. It runs in the folder of `keyway`."""

    def __init__(self, keyway, server, origin):
        (section,) = [section for section in SECTIONS if section.split("\n")[0].endswith(server)]
        self._registration, self._sign_in = _blocks(section)
        self._keyway = keyway
        self._origin = origin

    def run(self, script):
        """Runs shell lines after those that every recipe starts with, and returns their output."""
        (start,) = _blocks(INTRODUCTION)
        env = {"site": self._origin, "address": f"{self._origin}/finish"}
        return self._keyway.start_program("sh", "-c", start + script, env=env).wait().ok().stdout

    def register(self):
        return self.run(self._registration)

    def sign_in(self):
        return self.run(self._sign_in)

    def forget_session(self):
        (self._keyway.folder / "cookies").unlink()
