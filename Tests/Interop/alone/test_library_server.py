"""The small server in docs/library.md, given a socket loop and used as the page says."""

import json
import re
import shlex
import socket
from pathlib import Path

from support import PROJECT, wait_until

PAGE = (PROJECT / "docs/library.md").read_text().partition("## A small server")[2]
SOCKET_LOOP = (PROJECT / "Tests/Interop/support/socket_loop.swift.txt").read_text()
BUILD = PROJECT / ".build/debug"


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


def test_it_registers_and_signs_in_across_restarts(keyway):
    compile_server(keyway)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    keyway.env.update(KEYWAY_DEVICE=f"virtual:{keyway.create_key()}", KEYWAY_ORIGIN=f"http://localhost:{port}")

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def on_a_new_server(*command, **options):
        server = keyway.start_program(keyway.folder / "server", port, cwd=keyway.folder)
        wait_until(is_listening, "the server to listen")
        output = keyway.start_program(*command, **options).wait().ok().stdout
        server.stop()
        return output

    def post(path, body=""):
        return json.loads(on_a_new_server("curl", "-s", f"http://localhost:{port}{path}", "-d", "@-", input=body))

    output = on_a_new_server("sh", "-ec", block("sh").replace("8000", str(port)))
    assert output == '{"registered":"alice"}{"signedIn":"alice"}'

    earlier, later = (keyway("assert", input=post("/sign-in/begin")).json() for _ in range(2))
    assert post("/sign-in/finish", later) == {"signedIn": "alice"}
    assert "unknown challenge" in post("/sign-in/finish", later)["error"]
    assert "counter" in post("/sign-in/finish", earlier)["error"]

    for handle in ("Ym9i", None):
        changed = keyway("assert", input=post("/sign-in/begin")).json()
        changed["response"]["userHandle"] = handle
        assert "user handle" in post("/sign-in/finish", changed)["error"]
