"""What a newcomer does with the source: depend on it, and install it."""

import json
import os
import re
import shutil
import subprocess

from support import PROJECT
from support.cli import BINARY
from support.servers import PyWebAuthn

MANIFEST = """// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "Example",
    dependencies: [.package(url: "%s", from: "0.1.0")],
    targets: [.executableTarget(name: "Example", dependencies: %s.map { .product(name: $0, package: "keyway") })]
)
"""


def publish(folder):
    """Makes a tagged git repository of the working tree, and returns its URL."""
    shutil.copytree(PROJECT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in ("init -q", "add .", "commit -qm Release", "tag 0.1.0"):
        subprocess.run([*git, *command.split()], cwd=folder, env={"PATH": os.environ["PATH"]}, check=True)
    return folder.as_uri()


def readme_example():
    """The README's first program, on a virtual key, with a server's options where it leaves them to the reader."""
    blocks = re.findall(r"```swift\n(.*?)```", (PROJECT / "README.md").read_text(), re.DOTALL)
    source = next(block for block in blocks if "import Keyway" in block)
    source = re.sub(r'(WebAuthnClient\(origin: "[^"]*")\)', r"\1, sources: [.virtual(VirtualKey())])", source)
    assert source.count("WebAuthnClient(") == source.count("sources: [.virtual("), "the example could reach a real key"

    server = PyWebAuthn(discoverable=True)
    prelude = "import FoundationEssentials\nimport KeywayVirtual\n"
    for name, options in (
        ("optionsFromServer", server.creation_options),
        ("challengeFromServer", server.request_options),
    ):
        if name in source and f"let {name}" not in source:
            prelude += f'let {name} = Data(#"{json.dumps(options())}"#.utf8)\n'
    return prelude + source


def test_new_package_builds_without_warnings_and_runs_the_readme_example(keyway):
    source = readme_example()
    products = sorted(set(re.findall(r"^import (Keyway\w*)", source, re.MULTILINE)))
    package = keyway.folder / "example"
    (package / "Sources/Example").mkdir(parents=True)
    (package / "Sources/Example/main.swift").write_text(source + '\nprint("the example ended")\n')
    (package / "Package.swift").write_text(MANIFEST % (publish(keyway.folder / "keyway"), json.dumps(products)))

    build = ["swift", "build", "--disable-index-store", "-debug-info-format", "none"]
    built = keyway.start_program(*build, cwd=package, env=os.environ, timeout=900).wait().ok()

    assert "warning" not in built.stdout + built.stderr, str(built)
    assert "the example ended" in keyway.start_program(package / ".build/debug/Example").wait().ok().stdout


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
