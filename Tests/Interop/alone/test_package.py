"""What a newcomer does with the source: depend on it, and install it."""

import os
import re
import shlex
import shutil

import pytest

from standins.relying_party import RelyingParty, Settings, Site
from support import PROJECT
from support.cli import BINARY


def readme_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (PROJECT / "README.md").read_text(), re.DOTALL)


def test_the_readmes_package_builds_without_warnings_and_prints_what_it_shows(keyway):
    manifest, source = readme_blocks("swift")
    assert source.count("ContinueNode(") == source.count("keys: keys") == source.count("sources: [.virtual("), (
        "the example could reach a real key"
    )
    # A clone has no tag, and its folder may have any name.
    shutil.copytree(PROJECT, keyway.folder / "my-clone", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    package = keyway.folder / "example"
    (package / "Sources/Example").mkdir(parents=True)
    (package / "Sources/Example/main.swift").write_text(source)
    (package / "Package.swift").write_text(manifest.replace("../keyway", "../my-clone"))

    build = ["swift", "build", "--disable-index-store", "-debug-info-format", "none"]
    built = keyway.start_program(*build, cwd=package, env=os.environ, timeout=900).wait().ok()

    assert "warning" not in built.stdout + built.stderr, str(built)
    assert [keyway.start_program(package / ".build/debug/Example").wait().ok().stdout] == readme_blocks("text")


@pytest.mark.parametrize("transcript", readme_blocks("console"), ids=["shell", "check"])
def test_the_readmes_commands_print_what_it_shows(keyway, transcript):
    lines = transcript.splitlines(keepends=True)
    script = "exec 2>&1\n" + "".join(line[2:] for line in lines if line.startswith("$ "))
    shown = "".join(line for line in lines if not line.startswith("$ "))

    with Site(RelyingParty(Settings(fault="challenge-kept"))) as site:
        (keyway.folder / "driver.sh").write_text(f'#!/bin/sh\nexec {shlex.join(map(str, site.driver))} "$@"\n')
        (keyway.folder / "driver.sh").chmod(0o755)
        printed = keyway.start_program("sh", "-c", script, env={"KEYWAY_DEVICE": "virtual"}).wait().stdout

    assert printed == shown


def test_make_install_stages_under_destdir_and_switches_nothing_on(keyway):
    stage = keyway.folder / "stage"
    make = ["make", "-C", PROJECT, f"--old-file={BINARY}", f"BINARY={BINARY}", f"DESTDIR={stage}", "PREFIX=/opt/k"]

    def staged():
        return {str(path.relative_to(stage / "opt/k")) for path in stage.rglob("*") if path.is_file()}

    keyway.start_program(*make, "install").wait().ok()
    assert staged() >= {"bin/keyway", "share/keyway/udev/70-keyway.rules"}
    keyway.start_program(stage / "opt/k/bin/keyway", "--version").wait().ok()

    keyway.start_program(*make, "uninstall").wait().ok()
    assert staged() == set()
