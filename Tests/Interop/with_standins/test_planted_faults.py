"""`keyway check` against a relying party that was written without sight of it, with one fault planted at a time."""

from fnmatch import fnmatch

import pytest

import keyway_webauthn
from standins.relying_party import FAULTS, Driver, RelyingParty, Settings, Site, keys
from support.cli import BINARY
from support.reports import by_name, check, having

# Right servers that differ in policy.
RIGHT = {
    "usual": Settings(),
    "strict": Settings(
        origins=("https://login.example.com", "https://example.com"),
        rp_id="example.com",
        algorithms=keys.ALGORITHMS,
        user_verification="required",
        resident_key="required",
        attestation="direct",
        same_backup_eligibility=True,
        takes_synced_passkeys=False,
        takes_unasked_extensions=False,
    ),
    "second-factor": Settings(
        ("http://localhost:8000",),
        "localhost",
        algorithms=(-7,),
        user_verification="discouraged",
        resident_key="discouraged",
        usernameless=False,
        most_credentials=1,
    ),
    "framed": Settings(top_origins=("https://shop.example.net",), algorithms=(-8,), named=False, checks_counter=False),
}


@pytest.fixture
def run(request, keyway, monkeypatch):
    """Checks a new server, through the driver object unless the test asks for the shell driver."""
    monkeypatch.setenv("KEYWAY_BINARY", str(BINARY))

    def run(settings, cases=(), expect=None):
        party = RelyingParty(settings)
        if getattr(request, "param", None) == "shell":
            with Site(party) as site:
                return check(keyway, settings.origins, site.driver, cases, expect)
        report = keyway_webauthn.check(Driver(party), origin=settings.origins, cases=cases or None, expect=expect or {})
        return by_name(report.cases)

    return run


def named(entries, cases):
    return [name for name in entries if any(fnmatch(name, case if "/" in case else f"{case}/*") for case in cases)]


def assert_caught(fault, entries):
    for case in fault.meant:
        verdicts = {entries[name]["verdict"] for name in named(entries, [case])}
        assert verdicts == {fault.verdict}, [entries[name] for name in named(entries, [case])]
    allowed = named(entries, fault.meant + fault.related)
    assert {name: text for name, text in having(entries, "fail", "warn").items() if name not in allowed} == {}
    assert fault.verdict == "fail" or having(entries, "fail") == {}


def assert_right(entries):
    assert having(entries, "fail", "warn") == {}
    assert len(having(entries, "pass")) > 70


def own_cases(fault):
    return sorted({case.partition("/")[0] for case in fault.meant})


@pytest.mark.parametrize("policy", RIGHT)
def test_a_right_server_has_no_failure_and_no_warning(run, policy):
    assert_right(run(RIGHT[policy]))


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught_by_its_cases(run, name):
    fault = FAULTS[name]
    assert_caught(fault, run(Settings(fault=name, **fault.settings), own_cases(fault), fault.expect))


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught_by_no_unrelated_case(run, name):
    fault = FAULTS[name]
    assert_caught(fault, run(Settings(fault=name, **fault.settings), expect=fault.expect))


@pytest.mark.parametrize("route", ["registration", "named", "usernameless"])
@pytest.mark.parametrize("name", ["challenge-unchecked", "origin-prefix", "rp-id-unchecked", "verification-unchecked"])
def test_a_fault_in_one_route_is_caught_there(run, name, route):
    """Servers often have one route for a second factor, and another for a passkey."""
    fault, ceremony = FAULTS[name], "registration" if route == "registration" else "sign-in"
    entries = run(Settings(fault=name, fault_only_in=route, **fault.settings), own_cases(fault))
    assert having(entries, "fail").keys() == {case for case in named(entries, fault.meant) if case.endswith(ceremony)}


def test_a_server_that_locks_up_proves_nothing(monkeypatch):
    class Locking(Driver):
        refusals = 0

        def finish_sign_in(self, *arguments):
            name = self.refusals < 15 and super().finish_sign_in(*arguments)
            self.refusals += not name
            return name

    monkeypatch.setenv("KEYWAY_BINARY", str(BINARY))
    with pytest.raises(keyway_webauthn.KeywayError) as raised:
        keyway_webauthn.check(Locking(RelyingParty()), origin=Settings().origin)
    assert raised.value.code == "baselineFailed"


@pytest.mark.parametrize("run", ["shell"], indirect=True)
class TestShellDriver:
    @pytest.mark.slow
    def test_a_right_server(self, run):
        assert_right(run(Settings()))

    # These depend on the visitor's folder, the exit status, and the printed name.
    @pytest.mark.parametrize(
        "name",
        ["challenge-in-cookie", "challenge-global", "json-error-uncaught", "session-set-first", "handle-trusted"],
    )
    def test_a_fault(self, run, name):
        assert_caught(FAULTS[name], run(Settings(fault=name), own_cases(FAULTS[name])))
