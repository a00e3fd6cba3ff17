"""`keyway check` as a command: its options, its reports, and drivers that misbehave."""

import json
import re
import signal
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from standins.relying_party import RelyingParty, Settings, Site
from support import PROJECT, wait_until

ORIGIN = Settings().origin
# Acts on the third finish-sign-in, which is the first after the baseline's two.
WRAPPER = """
for verb; do :; done
if [ "$verb" = finish-sign-in ]; then
    echo >>count
    if [ "$(wc -l <count)" -eq 3 ]; then %s; fi
fi
exec "$@"
"""


@pytest.fixture
def site():
    with Site(RelyingParty()) as site:
        yield site


def arguments(site, *options, once=None):
    wrapper = ["sh", "-c", WRAPPER % once, "wrapper"] if once else []
    return ["check", "--origin", ORIGIN, *options, "--", *wrapper, *site.driver]


def entries(result):
    return {(entry["name"], entry["ceremony"]): entry for entry in json.loads(result.stdout)["cases"]}


def is_running(file):
    return Path(f"/proc/{file.read_text().strip()}").exists()


def test_list_needs_no_server(keyway):
    cases = keyway("check", "--list", "--json").json()["cases"]
    lines = keyway("check", "--list").ok().stdout.splitlines()
    assert [line.split()[0] for line in lines] == [case["name"] for case in cases]
    by_name = {case["name"]: case for case in cases}
    assert len(by_name) == len(cases) > 90
    assert (by_name["replay"]["ceremonies"], by_name["replay"]["due"]) == (["sign-in"], "refuse")


@pytest.mark.parametrize(
    "options, words",
    [
        (["--case", "origin-foriegn"], ["origin-foriegn", "--list"]),
        (["--expect", "nothing=accept"], ["nothing"]),
        (["--expect", "origin-foreign=accept"], ["policy"]),
        (["--expect", "cross-origin=yes"], ["NAME=accept"]),
        (["--expect", "cross-origin=accept", "--expect", "cross-origin=refuse"], ["both"]),
        (["--junit", "missing/report.xml"], ["missing/report.xml"]),
        (["--origin", "example.com"], ["https://"]),
    ],
)
def test_bad_usage_runs_nothing(keyway, options, words):
    keyway("check", "--origin", ORIGIN, *options, "--", "touch", "ran").fails(2, *words)
    assert not (keyway.folder / "ran").exists()


def test_the_origin_and_the_driver_are_needed(keyway):
    keyway("check", "--", "true").fails(2, "--origin")
    keyway("check", "--origin", ORIGIN).fails(2, "DRIVER")


@pytest.mark.parametrize(
    "driver, words",
    [
        (["./missing"], ["cannot run", "no such file", "its mode"]),
        (["true"], ["begin-registration", "options"]),
        (["false"], ["begin-registration", "no options"]),
        (["sh", "-c", "echo rubbish"], ["begin-registration", "JSON"]),
        (["sh", "-c", "head -c 999 /dev/urandom"], ["begin-registration"]),
        (["sh", "-c", "yes"], ["4 MiB"]),
        (["sh", "-c", "yes >&2"], ["timed out"]),
        (["sh", "-c", "kill -SEGV $$"], ["exited with 139"]),
        (["sh", "-c", "kill 0"], ["exited with 143"]),
        (["sh", "-c", "echo connection refused >&2; exit 7"], ["exited with 7", "connection refused"]),
    ],
)
def test_a_broken_driver_gives_no_report(keyway, driver, words):
    timeout = "0.5" if "timed out" in words else "30"
    result = keyway("check", "--origin", ORIGIN, "--timeout", timeout, "--junit", "report.xml", "--", *driver)
    result.fails(1, "proves nothing", *words)
    assert not (keyway.folder / "report.xml").exists()
    assert not list(keyway.folder.glob("keyway-??????"))


def test_a_refused_baseline_gives_the_servers_reason(keyway, site):
    result = keyway("check", "--origin", "https://eu.login.example.com", "--", *site.driver)
    result.fails(1, "a right registration failed", "origin")


@pytest.mark.parametrize("name", ["", "kw*"])
def test_rubbish_is_not_taken_for_a_missing_sign_in(keyway, site, name):
    script = f'case $4:$KEYWAY_ACCOUNT in begin-sign-in:{name}) echo rubbish ;; *) exec "$@" ;; esac'
    keyway("check", "--origin", ORIGIN, "--", "sh", "-c", script, "sh", *site.driver).fails(1, "begin-sign-in")


def test_an_error_on_a_refused_credential_is_one_failure_and_no_pass(keyway):
    with Site(RelyingParty(Settings(fault="lookup-uncaught"))) as site:
        alone = entries(keyway(*arguments(site, "--json", "--case", "cbor-truncated")))
        both = entries(keyway(*arguments(site, "--json", "--case", "cbor-truncated", "--case", "refused-not-stored")))
    assert [entry["outcome"] for entry in (*alone.values(), *both.values())] == ["error", "skipped", "error"]


def test_a_server_that_locks_up_proves_nothing(keyway, site):
    keyway(*arguments(site, "--case", "signature-wrong", once="sed -i 1d count; exit 1")).fails(1, "right sign-in")


def test_a_hang_fails_its_case_and_is_ended(keyway, site):
    once = "sleep 600 & echo $! >child; wait"
    result = keyway(*arguments(site, "--json", "--timeout", "3", "--case", "signature-wrong", once=once))
    [entry] = entries(result).values()
    assert (result.returncode, entry["outcome"], entry["verdict"]) == (8, "error", "fail")
    assert "timed out" in entry["detail"]
    assert not is_running(keyway.folder / "child")


def test_an_interrupt_ends_the_driver_and_removes_the_visitors(keyway, site):
    once = 'stat -c %a "$KEYWAY_VISITOR" >mode; sleep 600 & echo $! >child; wait'
    process = keyway.start(*arguments(site, "--case", "signature-wrong", once=once))
    child = keyway.folder / "child"
    wait_until(lambda: child.exists() and child.read_text(), "the driver to hang")
    process.signal(signal.SIGINT)
    process.wait().fails(130, "interrupted")
    assert (keyway.folder / "mode").read_text() == "700\n"
    assert not is_running(child)
    assert not list(keyway.folder.glob("keyway-??????"))


@pytest.mark.parametrize("as_json", [False, True])
def test_a_servers_text_stays_text(keyway, site, as_json):
    (keyway.folder / "words").write_bytes(
        '\x1b[2J]]></failure><b a="&">\u202e\uffff\x00\nFAIL forged'.encode() + b"\xff"
    )
    options = ["--case", "signature-wrong", "--junit", "report.xml", *(["--json"] if as_json else [])]
    result = keyway(*arguments(site, *options, once="cat words; exit 2"))
    assert result.returncode == 8
    assert not set("\x1b\u202e\x00") & set(result.stdout) and "\nFAIL forged" not in result.stdout
    text = entries(result)["signature-wrong", "sign-in"]["detail"] if as_json else result.stdout
    text = text.replace("\n    ", " ")  # Long lines are wrapped.
    [failure] = ElementTree.parse(keyway.folder / "report.xml").iter("failure")
    assert '</failure><b a="&">' in text and '</failure><b a="&">' in failure.get("message")


def test_a_refusal_that_signs_in_counts_as_accepted(keyway, site):
    result = keyway(*arguments(site, "--json", "--case", "signature-wrong", once="echo $KEYWAY_ACCOUNT; exit 1"))
    assert entries(result)["signature-wrong", "sign-in"]["outcome"] == "accepted"


def test_the_text_lists_acceptances_before_refusals_and_says_how_to_mend(keyway):
    with Site(RelyingParty(Settings(fault="signature-unchecked"))) as site:
        cases = ["--case", "cross-origin", "--case", "signature-wrong", "--case", "signature-raw"]
        result = keyway(*arguments(site, *cases, "--expect", "cross-origin=accept"))
    headings = [line.split(" (")[0] for line in result.stdout.splitlines() if line[:4] in ("FAIL", "WARN")]
    assert headings == [
        "FAIL signature-wrong, sign-in: accepted",
        "FAIL cross-origin, registration: refused",
        "FAIL cross-origin, sign-in: refused",
        "WARN signature-raw, sign-in: accepted",
    ]
    assert (result.returncode, result.stdout.count("To mend: "), result.stderr) == (8, 4, "")
    assert max(map(len, result.stdout.splitlines())) <= 100


def test_strict_makes_warnings_fail_in_every_form(keyway):
    with Site(RelyingParty(Settings(fault="trailing-ignored"))) as site:
        options = ["--json", "--case", "auth-data-trailing", "--case", "origin-second", "--junit", "report.xml"]
        for extra, status, verdict, failures in (([], 0, "warn", "0"), (["--strict"], 8, "fail", "2")):
            result = keyway(*arguments(site, *options, *extra))
            assert (result.returncode, entries(result)["auth-data-trailing", "sign-in"]["verdict"]) == (status, verdict)
            suite = ElementTree.parse(keyway.folder / "report.xml").getroot()
            assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["4", failures, "2"]


def test_a_terminal_shows_progress(keyway, site):
    command = keyway.on_terminal(
        *arguments(site, "--case", "type-swapped"), prefix=["sh", "-c", '"$@" 2>/dev/tty', "sh"]
    )
    command.expect("Checking case 2 of 2")
    assert "Checking" not in command.wait().ok().stdout


def test_the_manuals_driver_on_localhost(keyway):
    script = re.search(r"```sh\n(#!.*?)```", (PROJECT / "docs/checking-a-server.md").read_text(), re.DOTALL)[1]
    origin = "http://localhost:8000"
    with Site(RelyingParty(Settings(origins=(origin,), rp_id="localhost"))) as site:
        driver = ["sh", "-c", script.replace("localhost:8000", f"127.0.0.1:{site.port}"), "driver"]
        cases = ["--case=origin-http", "--case=origin-lookalike", "--case=rp-id-neighbour", "--case=replay"]
        found = entries(keyway("check", "--json", "--origin", origin, *cases, "--", *driver).ok())
    verdicts = {name: entry["verdict"] for (name, _), entry in found.items()}
    assert verdicts == {"origin-http": "skip", "origin-lookalike": "pass", "rp-id-neighbour": "pass", "replay": "pass"}


def test_a_server_that_sets_no_cookie_has_no_other_visitor(keyway, site):
    # The session is kept outside the visitor, in which curl leaves a jar with no cookie.
    script = 'echo "# Netscape HTTP Cookie File" >"$KEYWAY_VISITOR/jar"; mkdir -p "sessions$KEYWAY_VISITOR"\n'
    script += 'KEYWAY_VISITOR=sessions$KEYWAY_VISITOR exec "$@"'
    options = ["--json", "--origin", ORIGIN, "--case", "challenge-other-visitor"]
    found = entries(keyway("check", *options, "--", "sh", "-c", script, "sh", *site.driver).ok())
    assert [entry["verdict"] for entry in found.values()] == ["skip", "skip"]


@pytest.mark.slow
def test_a_late_answer_is_sent_only_when_it_is_named(keyway, site, monkeypatch):
    monkeypatch.setattr("standins.relying_party.party.TIMEOUT", 1)
    found = entries(keyway(*arguments(site, "--json", "--case", "challenge-late", "--expect=challenge-late=refuse")))
    assert [(entry["outcome"], entry["verdict"]) for entry in found.values()] == [("refused", "pass")] * 2
