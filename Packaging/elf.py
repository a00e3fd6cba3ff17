"""What a program or library asks of the system that it runs on."""

import re
from collections.abc import Iterator
from pathlib import Path

from tools import output

# Starts the name of each carried library. SharedLibrary.swift tries such a name when the system's is missing.
PRIVATE = "keyway-"

# Never carried. Every manylinux system has all but libcrypto, which must be the one that the system's libcurl uses.
SYSTEM = re.compile(r"(libc|libm|libpthread|libdl|librt|libgcc_s|libz|libcrypto|ld-linux[\w-]*)\.so\.\d+")

# The newest symbol versions that manylinux_2_35 allows, and OpenSSL 3's first.
NEWEST = {"GCC": (12, 0, 0), "ZLIB": (1, 2, 9), "OPENSSL": (3, 0, 0)}


def needed(file: Path) -> list[str]:
    return output("patchelf", "--print-needed", file).split()


def newest_version(file: Path, family: str) -> tuple[int, ...]:
    """The newest symbol version of a family, such as GLIBC, that `file` requires."""
    required = output("readelf", "--version-info", "--wide", file).partition("Version needs section")[2]
    # Packed relocations have a version with no number; glibc reads them from 2.36.
    versions = re.findall(rf"Name: {family}_([\d.]+) ", required.replace("GLIBC_ABI_DT_RELR", "GLIBC_2.36"))
    return max((tuple(map(int, version.split("."))) for version in versions), default=())


def faults(file: Path, glibc: tuple[int, ...]) -> Iterator[str]:
    """Why `file` would not load on a system that has only that glibc and OpenSSL 3.0."""
    for name in needed(file):
        if not name.startswith(PRIVATE) and not SYSTEM.fullmatch(name):
            yield f"{file.name} needs {name}, which is neither carried nor on every system."
    for family, limit in {"GLIBC": glibc, **NEWEST}.items():
        if (version := newest_version(file, family)) > limit:
            yield f"{file.name} needs {family}_{'.'.join(map(str, version))}, which older systems lack."
