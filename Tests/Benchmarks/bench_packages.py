"""`Key.get` from Python and from Node, one call at a time, beside a process for each; and memory over a long run."""

import json
import os
import sys
from pathlib import Path

import pytest
from bench_peers import report
from bench_virtual import PIN, fill

from support.cli import BINARY
from support.package import python_env
from support.servers import ORIGIN, RP_ID

# A fraction of every count, for checking that this runs.
SCALE = float(os.environ.get("KEYWAY_BENCH_SCALE", 1))
CALLS, CEREMONIES, KEYS = (max(int(count * SCALE), 10) for count in (2000, 100_000, 1000))

CLIENTS = {"Python": (sys.executable, "package_client.py"), "Node": ("node", "package_client.mjs")}
every_language = pytest.mark.parametrize("language", CLIENTS)


def client(keyway, language, **job):
    program, script = CLIENTS[language]
    command = [program, Path(__file__).with_name(script), json.dumps(job)]
    return keyway.start_program(*command, env=python_env(), timeout=1800).wait().json()


@every_language
@pytest.mark.parametrize(("pin", "accounts"), [(None, 1), (PIN, 1), (None, 200), (PIN, 200)])
def bench_get_beside_a_process_for_each(keyway, language, pin, accounts):
    """The process uses a served key in memory, which is its fastest way.

    The same client starts the processes between its calls, so that other load on the machine slows both alike.
    """
    case = f"{'a PIN' if pin else 'no PIN'}, {accounts} account{'s' * (accounts > 1)}"
    options = {"challenge": "c2VydmVyLW5vbmNlLTAwMQ", "userVerification": "required" if pin else "discouraged"}
    file = keyway.create_key()
    fill(keyway, file, accounts, lambda _: RP_ID)
    (keyway.folder / "accounts.json").write_text(keyway("virtual", "export", file).ok().stdout)
    settings = ["--import", "accounts.json", *(["--pin", pin] if pin else [])]
    served = keyway.start("virtual", "run", *settings, "--", "sh", "-c", "echo $KEYWAY_DEVICE ready; sleep 1800")
    keyway.env.update(KEYWAY_DEVICE=served.wait_for("ready").stdout.split()[0], KEYWAY_PIN=pin)

    # A key that has not verified its user keeps the accounts' names to itself, so the account is given by its id.
    account = keyway("virtual", "export", file).json()[0]["userHandle"]
    command = [str(BINARY), "assert", "--origin", ORIGIN, f"--account={account}"]
    times = client(
        keyway, language, job="time", pin=pin, accounts=accounts, options=options, calls=CALLS, command=command
    )

    ratio = times["process"] / times["call"]
    figures = f"{times['call']:.2f} ms against {times['process']:.1f}, {ratio:.1f}x"
    report(f"get from {language}, {case}", figures, "10 times a process for each", ratio >= 10)
    assert ratio >= 10


@every_language
@pytest.mark.parametrize("job", [{"ceremonies": CEREMONIES, "keys": 1}, {"ceremonies": 10, "keys": KEYS}], ids=str)
def bench_memory_is_flat(keyway, language, job):
    """From a fifth of the way, when caches and the key's log have filled, to the end."""
    sizes = client(keyway, language, job="memory", **job)
    label = f"{job['ceremonies']:,} ceremonies on each of {job['keys']:,} keys"
    for name, (early, late) in {language: sizes["client"], f"keyway under {language}": sizes["keyway"]}.items():
        report(f"{name}, {label}", f"{early:.1f} to {late:.1f} MB", "under 3 MB more", late - early < 3)
    assert all(late - early < 3 for early, late in sizes.values())
