"""Finds the `keyway` command."""

import os
from pathlib import Path


def command() -> str:
    """KEYWAY_BINARY if it is set, or else the command that was installed with this package, or else the one on PATH."""
    if chosen := os.environ.get("KEYWAY_BINARY"):
        return chosen
    # The wheel's bin folder is beside lib/pythonX.Y/site-packages, or with `pip install --target` beside the package.
    site = Path(__file__).absolute().parents[1]
    prefix = site.parent.parent.parent if site.name in ("site-packages", "dist-packages") else site
    carried = [folder / "bin/keyway" for folder in (site, prefix)]
    return next((str(path) for path in carried if path.is_file()), "keyway")
