"""What KeywayPhone costs commands that do not use it. The build's objects are linked with it, and again without."""

import statistics
import subprocess
import time
from pathlib import Path

import pytest

from support.cli import BINARY

LIBRARIES = ("libsystemd", "libqrencode", "libcurl")
COMMANDS = [("--version",), ("register", "--rp", "example.com", "--user", "alice", "--device", "virtual")]


def symbols(objects, selection):
    listing = subprocess.check_output(["nm", "--format=just-symbols", "--extern-only", selection, *objects], text=True)
    return set(listing.split())


def link(output, objects):
    options = ["-static-stdlib", "-Xlinker", "--gc-sections", "-Xlinker", "--defsym=main=KeywayCLI_main"]
    # Objects that were compiled for the shared runtime do not name these.
    options += ["-l_FoundationCollections", "-l_FoundationCShims", "-lswiftSynchronization"]
    subprocess.run(["swiftc", *options, "-o", output, *objects], check=True)
    return output


@pytest.fixture(scope="module")
def binaries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linked")
    objects = (BINARY.resolve().parent / "keyway.product/Objects.LinkFileList").read_text().splitlines()
    phone = [each for each in objects if "KeywayPhone.build" in Path(each).parts]
    rest = [each for each in objects if each not in phone]
    # The command line still names a few of the module's functions. Calling one of these stand-ins would crash.
    missing = symbols(rest, "--undefined-only") & symbols(phone, "--defined-only")
    missing -= symbols(rest, "--defined-only")  # Specialised generics, of which both have a copy.
    assert missing
    (folder / "stubs.s").write_text(".data\n" + "".join(f'.globl "{name}"\n"{name}": .quad 0\n' for name in missing))
    subprocess.run(["as", "--noexecstack", "-o", folder / "stubs.o", folder / "stubs.s"], check=True)
    return link(folder / "with", objects), link(folder / "without", [*rest, folder / "stubs.o"])


@pytest.mark.parametrize("arguments", COMMANDS, ids=lambda arguments: arguments[0])
def bench_start_without_the_phone(keyway, binaries, capsys, arguments):
    trace = keyway(*arguments, env={"LD_DEBUG": "files"}).ok().stderr
    assert "file=libfido2" in trace
    assert [name for name in LIBRARIES if f"file={name}" in trace] == []

    def milliseconds(binary):
        start = time.perf_counter()
        subprocess.run([binary, *arguments], env=keyway.env, capture_output=True, check=True, start_new_session=True)
        return (time.perf_counter() - start) * 1000

    # Turn about, and by the quickest tenth: other load only ever adds time, and far more than is being measured.
    pairs = [tuple(map(milliseconds, binaries)) for _ in range(200)]
    linked, unlinked = (statistics.quantiles(times, n=10)[0] for times in zip(*pairs, strict=True))
    cost = linked - unlinked
    with capsys.disabled():
        print(f"\nkeyway {arguments[0]}: {unlinked:.2f} ms without KeywayPhone, which adds {cost:.2f} ms")

    assert cost < 2
