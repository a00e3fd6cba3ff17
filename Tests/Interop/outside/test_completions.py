"""The completion scripts, run by the shells that they are for."""

import pytest

CASES = [
    ("keyway cred", ["credentials"]),
    ("keyway --json pin ", ["change", "set", "status", "verify"]),
    ("keyway journey devices re", ["rename"]),
    ("keyway assert --ori", ["--origin"]),
    ("keyway register --verification pre", ["preferred"]),
    ("keyway info --device v", ["virtual"]),
    ("keyway info --device /dev/", ["/dev/hidraw7"]),
]

# Each prints the offers for the command line in $LINE, from the script in $SCRIPT.
DRIVERS = {
    "bash": """
        source "$SCRIPT"; read -ra COMP_WORDS <<<"$LINE"; [[ $LINE != *' ' ]] || COMP_WORDS+=('')
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _keyway; printf '%s\\n' "${COMPREPLY[@]}"
    """,
    "zsh": """
        words=("${(@s: :)LINE}"); CURRENT=$#words
        compadd() { shift; print -l -- ${(M)@:#$words[CURRENT]*} }
        source $SCRIPT
    """,
    "fish": "source $SCRIPT; complete -C $LINE | cut -f1",
}


@pytest.mark.parametrize("shell", ["bash", *(pytest.param(name, marks=pytest.mark.slow) for name in ("zsh", "fish"))])
def test_the_shell_offers_commands_options_and_values(keyway, shell):
    script = keyway.folder / "completions"
    script.write_text(keyway("completions", shell).ok().stdout)
    # The scripts ask `keyway list` for the attached keys.
    (stand_in := keyway.folder / "keyway").write_text("#!/bin/sh\necho '/dev/hidraw7  A key'\n")
    stand_in.chmod(0o755)
    env = {"SCRIPT": script, "PATH": f"{keyway.folder}:{keyway.env['PATH']}"}
    for line, expected in CASES:
        result = keyway.start_program(shell, "-c", DRIVERS[shell], env={**env, "LINE": line}).wait().ok()
        assert sorted(result.stdout.split()) == expected, line
