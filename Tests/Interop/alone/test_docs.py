"""The manual agrees with the product."""

import itertools
import re
import shlex

import pytest

from support import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]

# What the examples leave to the reader.
GIVEN = """
import FoundationEssentials
func given<Value>() -> Value { fatalError() }
var optionsFromServer: Data { given() }
var challengeFromServer: Data { given() }
"""
GIVEN_ON_PAGE = {
    "checking-a-server.md": """
import KeywayCheck
var driver: any CheckDriver { given() }
""",
    "device-binding.md": """
import KeywayBinding
var callback: Callback { given() }
var step: ContinueNode { given() }
var node: any Node { get { given() } set {} }
""",
    "extensions.md": """
import Keyway
var client: WebAuthnClient { given() }
""",
    "okta.md": """
import KeywayOkta
var accessToken: String { given() }
var clientID: String { given() }
var orgURL: URL { given() }
func askUser(about: Any) -> Bool { given() }
""",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


def test_the_command_reference_is_current(keyway):
    written = (PROJECT / "docs/commands.md").read_text()
    assert keyway("manual", "--format", "markdown").ok().stdout == written, "write it again, as its first lines say"


@pages_with("swift")
def test_swift_examples_compile(keyway, page):
    programs = [block for block in blocks(page, "swift") if "import PackageDescription" not in block]
    (keyway.folder / "main.swift").write_text("\n".join(programs))
    (keyway.folder / "given.swift").write_text(GIVEN + GIVEN_ON_PAGE.get(page.name, ""))
    search = [PROJECT / ".build/debug/Modules", *(PROJECT / "Sources/System").iterdir()]
    flags = ["-swift-version", "6", "-warnings-as-errors", "-module-cache-path", PROJECT / ".build/docs-cache"]
    command = ["swiftc", "-typecheck", *flags, *(f"-I{folder}" for folder in search), "main.swift", "given.swift"]
    keyway.start_program(*command, cwd=keyway.folder, timeout=300).wait().ok()


@pages_with("sh")
def test_shell_examples_name_real_commands_and_options(keyway, page):
    text = "\n".join(blocks(page, "sh")).replace("\\\n", " ")
    for line in re.findall(r"(?:^|[ (])keyway ([a-z].*?)(?= -- |[|>#)]|$)", text, re.MULTILINE):
        words = shlex.split(line, posix=False)
        path = itertools.takewhile(re.compile("[a-z][a-z-]*").fullmatch, words)
        usage = keyway(*path, "--help").ok().stdout
        for option in (word for word in words if word.startswith("--")):
            assert option in usage.split(), line


def test_signing_in_with_no_server_runs(keyway):
    script = blocks(PROJECT / "docs/signing-in.md", "sh")[1]
    result = keyway.start_program("sh", "-ec", script, cwd=keyway.folder, env={"KEYWAY_DEVICE": "virtual"}).wait().ok()
    assert re.findall(r"valid +(\w+)", result.stdout) == ["registration", "assertion"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
