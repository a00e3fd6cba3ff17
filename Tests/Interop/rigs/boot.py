"""Makes what QEMU boots from the unpacked kernel package."""

import lzma
import re
import shutil
import subprocess

from rigs import ROOT, SCRIPTS

MODULES = ["virtio_pci", "9pnet_virtio", "9p", "overlay", "uhid", "hid_generic"]
XZ_MAGIC = b"\xfd7zXZ\x00"


def make_kernel(folder):
    """An xz kernel is decompressed here, which takes the emulator four times as long."""
    (image,) = (ROOT / "boot").glob("vmlinuz-*")
    contents = image.read_bytes()
    if 0 <= (start := contents.find(XZ_MAGIC)) < 0x10000:
        contents = lzma.LZMADecompressor().decompress(contents[start:])
    (folder / "kernel").write_bytes(contents)
    return folder / "kernel"


def make_initramfs(folder):
    tree = folder / "initramfs"
    tree.mkdir()
    shutil.copy(ROOT / "usr/bin/busybox", tree)
    shutil.copy(SCRIPTS / "guest-init.sh", tree / "init")
    (tree / "init").chmod(0o755)
    for position, module in enumerate(_modules_in_load_order()):
        (tree / f"{position:02}.ko").write_bytes(module)
    names = "\n".join(path.name for path in tree.iterdir()).encode()
    cpio = [tree / "busybox", "cpio", "-o", "-H", "newc"]
    archive = subprocess.run(cpio, input=names, cwd=tree, capture_output=True, check=True).stdout
    (folder / "initrd").write_bytes(archive)
    return folder / "initrd"


def _modules_in_load_order():
    files = {path.name.split(".")[0].replace("-", "_"): path for path in (ROOT / "usr/lib/modules").rglob("*.ko*")}
    ordered = {}

    def add(name):
        if name in files and name not in ordered:  # A module without a file is built into the kernel.
            contents = _decompress(files[name])
            for dependency in re.search(rb"depends=([\w,-]*)\0", contents)[1].decode().split(","):
                add(dependency.replace("-", "_"))
            ordered[name] = contents

    for name in MODULES:
        add(name)
    return ordered.values()


def _decompress(path):
    if path.suffix == ".ko":
        return path.read_bytes()
    tool = {".xz": "xz", ".zst": "zstd"}[path.suffix]
    return subprocess.run([tool, "-dc", path], capture_output=True, check=True).stdout
