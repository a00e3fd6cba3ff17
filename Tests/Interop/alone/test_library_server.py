"""The small server in docs/library.md, given a socket loop and used as the page says."""

import json
import re
import shlex
import socket
from pathlib import Path

import pytest

from support import PROJECT, wait_until
from support.reports import check, having

PAGE = (PROJECT / "docs/library.md").read_text().partition("## A small server")[2]
SOCKET_LOOP = (PROJECT / "Tests/Interop/support/socket_loop.swift.txt").read_text()
BUILD = PROJECT / ".build/debug"
DRIVER = """
cd "$KEYWAY_VISITOR"
post() { curl -sS --fail-with-body -b jar -c jar -H Expect: -d "$2" "$site$1" || exit $(($? == 22 ? 1 : 2)); }
site=$1
case $2 in
begin-registration) post /register/begin "$KEYWAY_ACCOUNT" ;;
finish-registration) post /register/finish @- ;;
begin-sign-in) [ -z "$KEYWAY_ACCOUNT" ] && post /sign-in/begin ;;
finish-sign-in) reply=$(post /sign-in/finish @-) && echo "$reply" | cut -d'"' -f4 ;;
esac
"""


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def compile_server(keyway):
    """Links against the objects of the debug build, which is far quicker than building a package that depends on it."""
    (keyway.folder / "main.swift").write_text("import Glibc\n" + block("swift") + SOCKET_LOOP)
    linked = shlex.split((BUILD / "keyway.product/Objects.LinkFileList").read_text())
    objects = [file for file in linked if Path(file).parent.name in ("KeywayCore.build", "KeywayWebAuthn.build")]
    search = [f"-I{folder}" for folder in (BUILD / "Modules", *(PROJECT / "Sources/System").iterdir())]
    flags = ["-swift-version", "6", "-warnings-as-errors", "-module-cache-path", PROJECT / ".build/docs-cache"]
    command = ["swiftc", *flags, *search, "main.swift", *objects, "-o", "server"]
    keyway.start_program(*command, cwd=keyway.folder, timeout=300).wait().ok()


@pytest.fixture
def start(keyway):
    """Starts the server at KEYWAY_ORIGIN."""
    compile_server(keyway)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    keyway.env["KEYWAY_ORIGIN"] = f"http://localhost:{port}"

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def start():
        server = keyway.start_program(keyway.folder / "server", port, cwd=keyway.folder)
        wait_until(is_listening, "the server to listen")
        return server

    return start


def test_it_registers_and_signs_in_across_restarts(keyway, start):
    origin = keyway.env["KEYWAY_ORIGIN"]
    keyway.env["KEYWAY_DEVICE"] = f"virtual:{keyway.create_key()}"

    def on_a_new_server(*command, **options):
        server = start()
        output = keyway.start_program(*command, cwd=keyway.folder, **options).wait().ok().stdout
        server.stop()
        return output

    def post(jar, path, body=""):
        return json.loads(on_a_new_server("curl", "-s", "-b", jar, "-c", jar, origin + path, "-d", "@-", input=body))

    output = on_a_new_server("sh", "-ec", block("sh").replace("http://localhost:8000", origin))
    assert output == '{"registered":"alice"}{"signedIn":"alice"}'
    assert "taken" in post("stranger", "/register/begin", "alice")["error"]

    earlier, later = (keyway("assert", input=post(jar, "/sign-in/begin")).json() for jar in ("one", "two"))
    assert "no sign-in" in post("stranger", "/sign-in/finish", later)["error"]
    assert post("two", "/sign-in/finish", later) == {"signedIn": "alice"}
    assert "no sign-in" in post("two", "/sign-in/finish", later)["error"]
    assert "counter" in post("one", "/sign-in/finish", earlier)["error"]

    # Two visitors want the same new name, and the first to finish has it.
    made = {jar: keyway("register", input=post(jar, "/register/begin", "bob")).json() for jar in ("one", "two")}
    assert post("one", "/register/finish", made["one"]) == {"registered": "bob"}
    assert "taken" in post("two", "/register/finish", made["two"])["error"]


def test_check_finds_no_fault_in_it(keyway, start):
    start()
    origin = keyway.env["KEYWAY_ORIGIN"]
    entries = check(keyway, [origin], ["sh", "-c", DRIVER, "driver", origin])
    assert having(entries, "fail", "warn") == {}
    assert len(having(entries, "pass")) > 70
