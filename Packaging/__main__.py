"""Builds the wheel, the npm tarball and the archive. Each holds the same command and libraries."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import archives
import elf
from libraries import FOLDER, Libraries
from tools import PROJECT, output

NEWEST_GLIBC = (2, 35)  # Ubuntu 22.04's
LARGEST_WHEEL = 15_000_000


def lay_out(binary: Path, tree: Path, conda: Path | None) -> None:
    """Installs the command under `tree`, with the libraries that it carries and their licences."""
    output(PROJECT / "scripts/install-files", binary, tree)
    # Not in lib, which `pip install --target` drops.
    (tree / FOLDER).parent.mkdir()
    (tree / "lib/keyway").rename(tree / FOLDER)
    output("strip", tree / "bin/keyway", tree / FOLDER / "libkeyway-hid.so")
    Libraries(tree, conda).carry()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 Packaging", description=__doc__)
    parser.add_argument("binary", type=Path, help="the built command")
    parser.add_argument("folder", type=Path, help="where to write the three files")
    parser.add_argument(
        "--portable",
        type=Path,
        metavar="CONDA_PREFIX",
        help="take libfido2 and libxml2 from there, and refuse a result that is not fit to publish",
    )
    arguments = parser.parse_args()
    binary = arguments.binary.absolute()
    version = output(binary, "--version").split()[1]

    with tempfile.TemporaryDirectory() as scratch:
        tree, built = Path(scratch, "tree"), Path(scratch, "built")
        built.mkdir()
        lay_out(binary, tree, arguments.portable)
        programs = [tree / "bin/keyway", *sorted((tree / FOLDER).iterdir())]
        if arguments.portable and (faults := [fault for file in programs for fault in elf.faults(file, NEWEST_GLIBC)]):
            sys.exit("\n".join([*faults, "Build a release with `make dist` on Debian 12."]))
        glibc = max(elf.newest_version(file, "GLIBC") for file in programs)

        wheel = archives.wheel(tree, version, glibc, built)
        if arguments.portable and wheel.stat().st_size > LARGEST_WHEEL:
            sys.exit(f"The wheel has {wheel.stat().st_size:,} bytes, and the limit is {LARGEST_WHEEL:,}.")
        archives.npm_tarball(tree, version, built)
        archives.relocatable(tree, version, built)
        shutil.copytree(built, arguments.folder, dirs_exist_ok=True)
        for file in sorted(built.iterdir()):
            print(f"{arguments.folder / file.name}: {file.stat().st_size / 1e6:.1f} MB")


main()
