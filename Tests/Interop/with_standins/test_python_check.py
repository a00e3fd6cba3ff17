"""`check` from Python, with a driver object."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from keyway_webauthn import KeywayError, check
from standins.relying_party import Driver, RelyingParty, Settings

pytestmark = pytest.mark.usefixtures("make_key")
ORIGIN = Settings().origin


def driver(**settings):
    return Driver(RelyingParty(Settings(**settings)))


def spoiled(method, replacement, at=1):
    """A right driver, but for the `at`th call of one method."""
    result, calls = driver(), []
    right = getattr(result, method)

    def call(*arguments):
        calls.append(arguments)
        return replacement() if len(calls) == at else right(*arguments)

    setattr(result, method, call)
    return result


def failures(report):
    return {(case["name"], case["outcome"]) for case in report.cases if case["verdict"] == "fail"}


def crash():
    raise OSError("no \x1b[2Jroute \udc80")


def test_a_right_server_passes():
    report = check(driver(), origin=ORIGIN, strict=True)
    assert report.ok and report and failures(report) == set()
    assert sum(case["verdict"] == "pass" for case in report.cases) > 70
    assert len(ElementTree.fromstring(report.junit)) == len(report.cases)


def test_a_fault_is_reported():
    report = check(driver(fault="origin-prefix"), origin=ORIGIN)
    assert not report.ok and not report
    assert {name.partition("-")[0] for name, _ in failures(report)} == {"origin"}
    assert str(report).startswith("FAIL origin-") and "To mend: " in str(report)


def test_cases_origins_and_expectations():
    def run(**arguments):
        return check(driver(), **{"origin": ORIGIN, "cases": ["cross-origin"], **arguments})

    assert {case["name"] for case in run().cases} == {"cross-origin"}
    assert run(expect={"cross-origin": "refuse"}).ok and not run(expect={"cross-origin": "accept"}).ok
    assert not run(origin=[ORIGIN, "https://other.example.com"], cases=None).ok
    for arguments, words in [
        ({"cases": ["no-such"]}, "no-such"),
        ({"expect": {"cross-origin": "maybe"}}, '"accept" or "refuse"'),
        ({"expect": {"origin-foreign": "accept"}}, "not a matter of policy"),
        ({"timeout": 0}, "timeout"),
    ]:
        with pytest.raises(KeywayError, match=words):
            run(**arguments)
    with pytest.raises(KeywayError, match="no method begin_registration"):
        check(object(), origin=ORIGIN)


def test_each_driver_runs_on_its_own_caller():
    def run(_):
        watched, threads = driver(), set()
        call = watched._call
        watched._call = lambda *arguments: threads.add(threading.get_ident()) or call(*arguments)
        return check(watched, origin=ORIGIN, cases="origin-foreign").ok, threads == {threading.get_ident()}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(8))) == [(True, True)] * 8


@pytest.mark.parametrize(
    ("method", "replacement", "words"),
    [
        ("begin_registration", crash, "begin_registration raised OSError: no [2Jroute ?"),
        ("begin_registration", object, "returned a object, and not the server's reply"),
        ("begin_registration", lambda: "rubbish", "gave no usable options"),
        ("begin_registration", lambda: {"challenge": object()}, "no JSON form"),
        ("finish_registration", lambda: SimpleNamespace(status_code=400), "a response with status 400"),
        ("finish_sign_in", lambda: True, "returned a bool, and not the account's name"),
        ("finish_registration", lambda: time.sleep(60), "timed out after 1 seconds"),
    ],
)
def test_a_broken_driver_proves_nothing(method, replacement, words):
    with pytest.raises(KeywayError) as raised:
        check(spoiled(method, replacement), origin=ORIGIN, timeout=1)
    assert raised.value.code == "baselineFailed" and words in str(raised.value)
    assert replacement is not crash or isinstance(raised.value.__cause__, OSError)


def test_an_async_driver_is_named():
    async def later():
        return True

    with pytest.raises(KeywayError, match="is async"):
        check(spoiled("finish_registration", later), origin=ORIGIN)


@pytest.mark.parametrize("replacement", [crash, lambda: time.sleep(1.1)])
def test_an_error_or_a_late_answer_is_no_refusal(replacement):
    broken = spoiled("finish_registration", replacement, at=2)
    with ThreadPoolExecutor(1) as pool:
        report = pool.submit(check, broken, origin=ORIGIN, cases=["origin-foreign"], timeout=1).result()
    assert failures(report) == {("origin-foreign", "error")}


def test_a_longer_alarm_is_put_back():
    def ring(*_):
        pytest.fail("too early")

    before = signal.signal(signal.SIGALRM, ring)
    signal.alarm(500)
    try:
        assert check(driver(), origin=ORIGIN, cases=["origin-foreign"]).ok
    finally:
        remaining, handler = signal.alarm(0), signal.signal(signal.SIGALRM, before)
    assert handler is ring and 400 < remaining <= 500


def test_an_interrupt_ends_the_run_and_nothing_else():
    with pytest.raises(KeyboardInterrupt):
        check(spoiled("begin_sign_in", lambda: signal.raise_signal(signal.SIGINT)), origin=ORIGIN)
    assert check(driver(), origin=ORIGIN, cases=["origin-foreign"]).ok
