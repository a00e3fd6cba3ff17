"""The Python programs in Examples and in checking-a-server.md, as they are shipped."""

import re
import socket
import sys

import pytest

from standins.relying_party import Driver, RelyingParty, Settings, Site
from support import PROJECT
from support.package import python_env, start_python
from support.servers import ORIGIN, PyWebAuthn

CASES = ["baseline", "challenge-wrong", "origin-foreign", "second-credential"]


@pytest.mark.usefixtures("make_key")
def test_the_manual():
    server = PyWebAuthn()
    names = {"driver": Driver(RelyingParty(Settings((ORIGIN,), "example.com"))), "origin": ORIGIN}
    names |= {"creation_options": server.creation_options(), "request_options": server.request_options()}
    for example in re.findall(r"```python\n(.*?)```", (PROJECT / "docs/checking-a-server.md").read_text(), re.DOTALL):
        exec(example, names)
    assert names["report"].ok and names["elsewhere"].to_json()["signCount"] == 1003


@pytest.mark.parametrize("cases", [CASES, pytest.param(None, marks=pytest.mark.slow)], ids=["some", "all"])
def test_check_through_the_test_client_of_django(keyway, cases):
    """The database is in memory, so a driver on another thread would find no table. A socket ends the process."""
    script = f"""
        import json, logging
        from rigs.sites import allauth_site
        from django.core.management import call_command
        from django.db import connection
        sys.path.append({str(PROJECT / "Examples/check")!r})
        from django_allauth import AllauthDriver

        logging.disable()
        connection.settings_dict["NAME"] = ":memory:"
        call_command("migrate", verbosity=0)
        sys.addaudithook(lambda event, _: event in ("socket.bind", "socket.connect") and os._exit(9))
        print(json.dumps(keyway.check(AllauthDriver(), origin="https://localhost", cases={cases}).cases))
    """
    entries = start_python(keyway, script).wait().ok().json()
    passed = [entry["name"] for entry in entries if entry["verdict"] == "pass"]
    assert all(passed.count(name) == 2 for name in CASES), entries
    assert cases or len(passed) > 50


@pytest.mark.slow
def test_locust_with_a_master_and_two_workers(keyway):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = str(spare.getsockname()[1])

    def locust(*arguments):
        file = PROJECT / "Examples/load/locustfile.py"
        return keyway.start_program(
            sys.executable, "-m", "locust", "-f", file, *arguments, env=python_env(ACCOUNTS="30")
        )

    with Site(None) as site:
        site.party = RelyingParty(Settings((site.url,), "localhost"))
        run = ["--headless", "--host", site.url, "--users=20", "--spawn-rate=20", "--run-time=6s", "--expect-workers=2"]
        master = locust("--master", "--master-bind-host=127.0.0.1", "--master-bind-port", port, *run)
        workers = [locust("--worker", "--master-host=127.0.0.1", "--master-port", port) for _ in range(2)]
        for process in (master, *workers):
            assert "Traceback" not in process.wait().ok().stderr

    # The server checks signatures and counters. Each account was on one worker, so both took part.
    sign_ins = site.seen("POST /finish-sign-in")
    assert {request.response.status for request in site.requests} == {200}
    assert len({request.json()["id"] for request in sign_ins}) == 30 and len(sign_ins) > 60
