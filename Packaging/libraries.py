"""Carries the libraries that a system may lack, with their licences.

The loader gives a library that is already loaded to whoever asks for its name. So each copy gets a name of its own, and
a system library gets the system's copy whether it is loaded before ours or after.
"""

import json
import platform
import re
import shutil
from pathlib import Path
from urllib.parse import quote

import elf
from tools import PROJECT, output

FOLDER = "libexec/keyway"
LICENSES = "share/keyway/licenses"

# What these need is carried too. Those that talk to a service, libpcsclite and libsystemd, must be the system's.
LINKED = ["libfido2.so.1", "libudev.so.1", "libsqlite3.so.0"]
LOADED_BY_NAME = ["libpsl.so.5", "libidn2.so.0"]
# Debian's libfido2 needs glibc 2.36, and its libxml2 needs 30 MB of ICU, so only a release carries libxml2.
LOADED_FROM_CONDA = ["libxml2.so.16"]
# Each library's package there, and its source.
CONDA = {
    "libfido2.so.1": ("libfido2", "https://github.com/Yubico/libfido2/archive/{}.tar.gz"),
    "libcbor.so.0.10": ("libcbor", "https://github.com/PJK/libcbor/archive/v{}.tar.gz"),
    "libxml2.so.16": ("libxml2-16", "https://gitlab.gnome.org/GNOME/libxml2/-/tree/v{}"),
    "libiconv.so.2": ("libiconv", "https://ftp.gnu.org/pub/gnu/libiconv/libiconv-{}.tar.gz"),
}

NOTICE = f"""\
Keyway is under the MIT licence: see keyway.txt. It comes with the software below.

Each library in {FOLDER} is its distributor's build. Only its name, the names of the libraries that it needs and
its search path were changed, with patchelf. You may replace it with your own build, under the same file name.
Where a licence refers to a file in /usr/share/common-licenses, that file is in this folder.
"""


class Libraries:
    def __init__(self, tree: Path, conda: Path | None) -> None:
        self.tree = tree
        self.conda = conda
        self.licenses = tree / LICENSES
        self.notices: list[str] = []

    def carry(self) -> None:
        self.licenses.mkdir(parents=True)
        shutil.copyfile(PROJECT / "LICENSE", self.licenses / "keyway.txt")
        for name in LINKED + LOADED_BY_NAME + (LOADED_FROM_CONDA if self.conda else []):
            self._copy(name)
        command = self.tree / "bin/keyway"
        # A debug build names the toolchain's folder, for the Swift runtime.
        toolchain = [path for path in output("patchelf", "--print-rpath", command).split(":") if path.startswith("/")]
        self._relink(command, LINKED, ":".join([f"$ORIGIN/../{FOLDER}", *toolchain]))
        self._credit_what_is_compiled_in()
        (self.licenses / "NOTICE.txt").write_text("\n".join([NOTICE, *sorted(self.notices)]))

    def _copy(self, name: str) -> None:
        copy = self.tree / FOLDER / (elf.PRIVATE + name)
        if copy.exists():
            return
        if self.conda and name in CONDA:
            package, upstream = CONDA[name]
            version, folder = conda_package(self.conda, package)
            source = folder / "lib" / name
            (licence,) = (folder / "info/licenses").iterdir()
            where = f"{upstream.format(version)}, with the recipe of conda-forge's {folder.name}"
            self._credit(f"{copy.name}, from {package} {version}", package, licence.read_text(), where)
        else:
            source = system_library(name)
            self._credit_debian(copy.name, owner(source))
        shutil.copyfile(source, copy)
        others = [other for other in elf.needed(copy) if not elf.SYSTEM.fullmatch(other)]
        output("patchelf", "--set-soname", copy.name, copy)
        self._relink(copy, others, "$ORIGIN")
        for other in others:
            self._copy(other)

    @staticmethod
    def _relink(file: Path, names: list[str], search_path: str) -> None:
        if names:
            renames = [word for name in names for word in ("--replace-needed", name, elf.PRIVATE + name)]
            output("patchelf", *renames, file)
            output("patchelf", "--set-rpath", search_path, file)

    def _credit_what_is_compiled_in(self) -> None:
        swift = Path(json.loads(output("swiftc", "-print-target-info"))["paths"]["runtimeResourcePath"])
        self._credit(
            "In the command: the Swift runtime, Foundation, swift-collections and libdispatch",
            "swift",
            (swift / "../../share/swift/LICENSE.txt").read_text(),
            "https://github.com/swiftlang and https://github.com/apple/swift-collections",
        )
        self._credit_debian("In the command: libstdc++", owner(system_library("libstdc++.so.6")))
        self._credit(
            "In libpsl: the Public Suffix List",
            "public-suffix-list",
            Path("/usr/share/common-licenses/MPL-2.0").read_text(),
            "https://publicsuffix.org/list/",
        )

    def _credit_debian(self, what: str, package: str) -> None:
        fields = "${Package} ${source:Package} ${source:Version}"
        name, source, version = output("dpkg-query", "--show", "--showformat", fields, package).split()
        text = Path("/usr/share/doc", name, "copyright").read_text()
        for common in Path("/usr/share/common-licenses").iterdir():
            if re.search(rf"{re.escape(str(common))}(?![\w-]|\.\d)", text):
                shutil.copyfile(common, self.licenses / common.name)
        where = f"https://snapshot.debian.org/package/{source}/{quote(version)}/"
        if platform.freedesktop_os_release()["ID"] != "debian":
            where = f"apt-get source {source}={version}"
        self._credit(f"{what}, from {source} {version}", name, text, where)

    def _credit(self, what: str, name: str, licence: str, source: str) -> None:
        (self.licenses / f"{name}.txt").write_text(licence)
        self.notices.append(f"{what}\n  Licence: {name}.txt\n  Source: {source}\n")


def conda_package(prefix: Path, name: str) -> tuple[str, Path]:
    """Its version, and where it was unpacked. The copy in the prefix has had the prefix's path written into it."""
    (file,) = (prefix / "conda-meta").glob(f"{name}-[0-9]*.json")
    record = json.loads(file.read_text())
    return record["version"], Path(record["extracted_package_dir"])


def system_library(name: str) -> Path:
    return Path(output("cc", f"-print-file-name={name}")).resolve(strict=True)


def owner(library: Path) -> str:
    """The package that installed a library, which it may list under /lib or under /usr/lib."""
    return output("dpkg-query", "--search", f"*/{library.parent.name}/{library.name}").partition(": ")[0]
