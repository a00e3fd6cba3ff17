"""--rp makes options up, so a server's options on standard input are a mistake. Other input is not Keyway's."""

import json

import pytest

from support.clients import creation_options, request_options

ASSERT = "keyway assert --rp example.com"


@pytest.fixture
def shell(keyway, served_key):
    made = keyway("register", "--rp", "example.com", "--user", "alice", "--discoverable").ok()
    (keyway.folder / "alice.json").write_text(made.stdout)
    (keyway.folder / "get.json").write_text(json.dumps(request_options()))
    (keyway.folder / "create.json").write_text(json.dumps(creation_options()))
    return lambda script: keyway.start_program("bash", "-ec", script).wait()


@pytest.mark.parametrize(
    "script",
    [
        f"{ASSERT} < get.json",
        f"cat get.json | {ASSERT}",
        f"(sleep 0.2; cat get.json) | {ASSERT}",
        f"iconv -t utf-16 get.json | {ASSERT}",
        f"echo '<html>Sign in first</html>' | {ASSERT}",
        "cat create.json | keyway register --rp example.com --user bob",
    ],
)
def test_a_servers_reply_is_refused(shell, script):
    shell(script).fails(2, "--rp", "--origin")


@pytest.mark.parametrize(
    "script",
    [
        f"{ASSERT} < /dev/null",
        f"{ASSERT} <&-",
        f"echo | {ASSERT}",
        f"mkfifo idle; {ASSERT} <> idle",
        f"{ASSERT} < <(exec sleep 600 2> /dev/null)",
        f"{ASSERT} --credential - < alice.json",
        f"{ASSERT} --credential /dev/stdin < alice.json",
    ],
)
def test_input_that_is_empty_closed_idle_or_in_use_is_fine(shell, script):
    assert "signature" in shell(script).json()["response"]


@pytest.mark.parametrize("loop", ["cat names | {}", "{} < names"])
def test_a_loop_keeps_its_input(shell, loop):
    lines = r"""printf '{"name": "%s"}\n' a b c > names; """
    body = 'while read -r name; do keyway register --rp example.com --user "$name"; done'

    assert len(shell(lines + loop.format(body)).ok().stdout.splitlines()) == 3
