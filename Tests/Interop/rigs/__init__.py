"""Real USB and NFC paths without hardware, made of programs that scripts/unpack-rigs unpacked."""

import os
import sysconfig
from pathlib import Path

from support import PROJECT, rig_unavailable

SCRIPTS = Path(__file__).parent
UNPACKED = Path(os.environ.get("KEYWAY_RIGS", PROJECT / ".build/rigs")).resolve()
ROOT = UNPACKED / "root"
LIBRARIES = ROOT / "usr/lib" / sysconfig.get_config_var("MULTIARCH")

# For running the unpacked programs on this machine.
ROOT_ENV = {"PATH": f"{ROOT}/usr/bin:{ROOT}/usr/sbin:/usr/bin:/usr/sbin:/bin:/sbin", "LD_LIBRARY_PATH": str(LIBRARIES)}

# A prefix that ends a rig even when pytest is killed.
DIE_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL"]


def require_unpacked(rig):
    if not (UNPACKED / f"{rig}.ready").exists():
        rig_unavailable(f"the {rig} rig is not unpacked; see `scripts/unpack-rigs .build/rigs {rig}`")
