"""A library that is there but will not load is not called missing: the loader's own words name the cause."""

import pytest

COMMANDS = {
    "libcurl.so.4": (["journey", "login", "--server", "http://127.0.0.1:1/am"], 1),
    "libpcsclite.so.1": (["register", "--rp", "example.com", "--user", "alice", "--device", "nfc"], 3),
    "libidn2.so.0": (["register", "--rp", "bücher.example", "--user", "alice", "--device", "virtual"], 1),
}


@pytest.mark.parametrize("library", COMMANDS)
def test_a_damaged_library(keyway, library):
    (keyway.folder / library).write_bytes(b"no ELF" * 100)
    arguments, status = COMMANDS[library]
    search = ":".join([str(keyway.folder), keyway.env.get("LD_LIBRARY_PATH", "")])

    result = keyway(*arguments, env={"LD_LIBRARY_PATH": search}).fails(status, library, "invalid ELF header")

    assert "not installed" not in result.stderr


def test_a_library_whose_own_dependency_is_missing(keyway):
    build = "cc -shared -x c /dev/null -o libgone.so; cc -shared -Wl,--no-as-needed -L. -lgone -o libcurl.so.4"
    keyway.start_program("sh", "-ec", f"{build}; rm libgone.so").wait().ok()
    search = ":".join([str(keyway.folder), keyway.env.get("LD_LIBRARY_PATH", "")])

    keyway(*COMMANDS["libcurl.so.4"][0], env={"LD_LIBRARY_PATH": search}).fails(1, "cannot be loaded", "libgone.so")
