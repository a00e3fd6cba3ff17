"""Packs the tree. Order, times, owners and modes are fixed, so the same input gives the same bytes."""

import base64
import gzip
import hashlib
import io
import json
import platform
import stat
import tarfile
import time
import zipfile
from pathlib import Path

from libraries import FOLDER, LICENSES
from tools import PROJECT

Files = dict[str, bytes]

TIME = 946684800  # 2000-01-01; a zip file has no date before 1980.
MACHINE = platform.machine()
NODE_CPU = {"x86_64": "x64", "aarch64": "arm64"}

METADATA = """\
Metadata-Version: 2.1
Name: keyway-webauthn
Version: {version}
Summary: Virtual and real security keys for WebAuthn tests
License: MIT; what it carries is listed in licenses/NOTICE.txt
Classifier: Framework :: Pytest
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.9
Description-Content-Type: text/markdown

"""


def wheel(tree: Path, version: str, glibc: tuple[int, ...], folder: Path) -> Path:
    """The command itself is the wheel's script, so that no interpreter starts before it."""
    name, tag = f"keyway_webauthn-{version}", f"py3-none-manylinux_{glibc[0]}_{glibc[1]}_{MACHINE}"
    info = f"{name}.dist-info"
    files = {
        **read(PROJECT / "Integrations/python/keyway_webauthn", "keyway_webauthn"),
        **read(tree / "bin", f"{name}.data/scripts"),
        **read(tree / FOLDER, f"{name}.data/data/{FOLDER}"),
        **read(tree / LICENSES, f"{info}/licenses"),
        f"{info}/METADATA": METADATA.format(version=version).encode() + (PROJECT / "README.md").read_bytes(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: keyway\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
        f"{info}/entry_points.txt": b"[pytest11]\nkeyway = keyway_webauthn.pytest_plugin\n",
    }
    record = [f"{path},sha256={digest(data)},{len(data)}\n" for path, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    target = folder / f"{name}-{tag}.whl"
    with zipfile.ZipFile(target, "w") as archive:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path, time.gmtime(TIME)[:6])
            entry.external_attr = (stat.S_IFREG | mode(data)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return target


def npm_tarball(tree: Path, version: str, folder: Path) -> None:
    files = read(PROJECT / "Integrations/node", "package")
    for part in "bin", FOLDER:
        files |= read(tree / part, f"package/{part}")
    files |= read(tree / LICENSES, "package/licenses")
    files["package/README.md"] = (PROJECT / "README.md").read_bytes()
    manifest = json.loads(files["package/package.json"])
    manifest.update(version=version, bin={"keyway": "bin/keyway"}, os=["linux"], cpu=[NODE_CPU[MACHINE]])
    files["package/package.json"] = json.dumps(manifest, indent=2).encode() + b"\n"
    write_tar(files, folder / f"keyway-webauthn-{version}.tgz")


def relocatable(tree: Path, version: str, folder: Path) -> None:
    name = f"keyway-{version}-linux-{MACHINE}"
    write_tar(read(tree, name), folder / f"{name}.tar.gz")


def read(folder: Path, under: str) -> Files:
    """The files in `folder`, by their paths in an archive. Caches and hidden files are left out."""
    paths = sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return {
        f"{under}/{path}": (folder / path).read_bytes()
        for path in paths
        if not any(part.startswith(".") or part in ("__pycache__", "node_modules") for part in path.parts)
    }


def write_tar(files: Files, target: Path) -> None:
    with (
        gzip.GzipFile(target, "wb", compresslevel=6, mtime=TIME) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for path, data in files.items():
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode, entry.mtime = len(data), mode(data), TIME
            archive.addfile(entry, io.BytesIO(data))


def mode(data: bytes) -> int:
    return 0o755 if data.startswith(b"\x7fELF") else 0o644


def digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
