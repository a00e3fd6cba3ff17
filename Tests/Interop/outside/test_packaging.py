"""The wheel, the npm tarball and the archive, installed in the ways that people install them."""

import filecmp
import functools
import json
import re
import sys
import tarfile

import pytest

from support import PROJECT, carried
from support.cli import BINARY
from support.installed import Packages, run

WHERE = "from keyway_webauthn._binary import command; print(command())"


@pytest.fixture
def start(keyway):
    return functools.partial(keyway.start_program, cwd=keyway.folder)


@pytest.fixture(scope="module")
def unpacked(packages, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive") / "my tools"
    folder.mkdir()
    run("tar", "-x", "--strip-components=1", "-C", folder, "-f", packages.archive)
    return folder


def works(start, command):
    carried.signs_in(start, command)
    carried.serves_hid(start, command)


def test_in_a_virtual_environment(start, installed_wheel):
    command = installed_wheel / "bin/keyway"
    assert command.read_bytes().startswith(b"\x7fELF"), "a shim would start Python before each command"
    works(start, command)
    python = installed_wheel / "bin/python"
    assert start(python, "-c", WHERE).wait().ok().stdout == f"{command}\n"
    assert start(python, "-c", WHERE, env={"KEYWAY_BINARY": "/my/own"}).wait().ok().stdout == "/my/own\n"


def test_through_a_link_as_pipx_and_uv_make(keyway, start, installed_wheel):
    (link := keyway.folder / "keyway").symlink_to(installed_wheel / "bin/keyway")
    works(start, link)


def test_for_one_user(keyway, start, packages):
    python = f"{sys.base_prefix}/bin/python3"
    packages.pip_install("--user", "--break-system-packages", python=python, env=keyway.env)
    command = keyway.folder / ".local/bin/keyway"
    assert start(python, "-c", WHERE).wait().ok().stdout == f"{command}\n"
    works(start, command)


def test_in_a_target_folder(keyway, start, packages):
    target = keyway.folder / "vendor"
    packages.pip_install("--target", target)
    command = target / "bin/keyway"
    assert start(sys.executable, "-c", WHERE, env={"PYTHONPATH": target}).wait().ok().stdout == f"{command}\n"
    works(start, command)


def test_through_npms_link(start, installed_tarball):
    works(start, installed_tarball / "node_modules/.bin/keyway")
    package = installed_tarball / "node_modules/keyway-webauthn"
    script = f"import({json.dumps((package / 'binary.js').as_uri())}).then((module) => console.log(module.command()))"
    assert start("node", "-e", script).wait().ok().stdout == f"{package}/bin/keyway\n"


def test_from_the_archive(start, unpacked):
    works(start, unpacked / "bin/keyway")


def test_the_spares_serve_when_the_systems_libraries_do_not(keyway, start, unpacked):
    for name in "libpsl.so.5", "libidn2.so.0", "libunistring.so.2", "libfido2.so.1", "libsqlite3.so.0", "libudev.so.1":
        (keyway.folder / name).write_text("no ELF")
    keyway.env["LD_LIBRARY_PATH"] = keyway.folder
    carried.signs_in(start, unpacked / "bin/keyway")


def test_nothing_carried_shadows_a_system_library(start, unpacked):
    carried.fetches_with_the_systems_libraries(start, unpacked / "bin/keyway")


def test_each_carried_library_has_its_licence_and_source(unpacked):
    folder = unpacked / "share/keyway/licenses"
    entries = re.findall(r"(.*)\n  Licence: (.*)\n  Source: \S+", (folder / "NOTICE.txt").read_text())
    licences = {what.split(",")[0]: (folder / file).read_text() for what, file in entries}
    assert {file.name for file in (unpacked / "libexec/keyway").glob("keyway-*")} <= set(licences)
    assert "Runtime Library Exception" in licences["In the command: the Swift runtime"]
    for name, text in ("keyway-libudev.so.1", "LGPL-2.1"), ("keyway-libidn2.so.0", "LGPL-3"):
        assert text in licences[name] and "LESSER GENERAL PUBLIC LICENSE" in (folder / text).read_text()


def test_the_version_and_the_tag_are_true(keyway, packages, unpacked):
    version = keyway("--version", "--json").json()["version"]
    # It checks each hash in RECORD.
    run(sys.executable, "-m", "wheel", "unpack", "--dest", keyway.folder, packages.wheel)
    (metadata,) = keyway.folder.glob("*/*.dist-info/METADATA")
    assert f"\nVersion: {version}\n" in metadata.read_text()
    with tarfile.open(packages.tarball) as tarball:
        assert json.load(tarball.extractfile("package/package.json"))["version"] == version
    assert packages.archive.name.startswith(f"keyway-{version}-linux-")

    symbols = run("objdump", "--dynamic-syms", unpacked / "bin/keyway", *(unpacked / "libexec/keyway").iterdir())
    glibc = max(map(int, re.findall(r"GLIBC_2\.(\d+)", symbols)))
    assert packages.wheel.name.startswith(f"keyway_webauthn-{version}-py3-none-manylinux_2_{glibc}_")


def test_another_build_gives_the_same_bytes(packages, tmp_path):
    again = Packages.build(tmp_path, umask=0o077, cwd="/")
    for kind in "wheel", "tarball", "archive":
        assert filecmp.cmp(getattr(packages, kind), getattr(again, kind), shallow=False), kind


def test_a_release_that_needs_too_much_is_refused(keyway, start):
    """In place of conda-forge's libraries are ones that call arc4random_buf, as Debian's libfido2 does."""
    prefix = keyway.folder / "conda"
    for folder in "lib", "conda-meta", "info/licenses":
        (prefix / folder).mkdir(parents=True)
    (prefix / "info/licenses/LICENSE").touch()
    record = {"version": "1", "extracted_package_dir": str(prefix)}
    source = "#include <stdlib.h>\nvoid fill(void *bytes) { arc4random_buf(bytes, 1); }"
    for package, library in ("libfido2", "libfido2.so.1"), ("libxml2-16", "libxml2.so.16"):
        (prefix / f"conda-meta/{package}-1.json").write_text(json.dumps(record))
        start("cc", "-shared", "-fPIC", "-xc", "-", "-o", prefix / "lib" / library, input=source).wait().ok()

    result = start(sys.executable, PROJECT / "Packaging", BINARY, "dist", "--portable", prefix).wait()

    assert result.returncode == 1 and "keyway-libfido2.so.1 needs GLIBC_2.36" in result.stderr, str(result)
    assert not (keyway.folder / "dist").exists()
