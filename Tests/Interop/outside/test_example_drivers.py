"""The drivers in Examples/check, as they are shipped, against the servers that they are for."""

import pytest

from rigs import sites
from support import PROJECT
from support.reports import check, having

SITES = {"django-allauth": sites.allauth, "flask-security": sites.flask_security, "gitea": sites.gitea}
# A driver that loses its cookies, or reports the wrong status or account, cannot pass all of these.
CASES = ["baseline", "second-credential", "challenge-wrong", "origin-foreign"]
PASSED = {f"{case}/sign-in" for case in CASES} | {"baseline/registration", "second-credential/registration"}


def run(keyway, name, cases=()):
    origin = SITES[name](keyway)
    return check(keyway, [origin], [PROJECT / f"Examples/check/{name}.sh", origin], cases)


@pytest.mark.parametrize("name", ["django-allauth", "flask-security"])
def test_some_cases(keyway, name):
    assert len(passed := having(run(keyway, name, CASES), "pass")) == 2 * len(CASES), passed


@pytest.mark.slow
@pytest.mark.parametrize("name", SITES)
def test_a_whole_run(keyway, name):
    passed = having(run(keyway, name), "pass")
    assert passed.keys() >= PASSED
    assert len(passed) > 50
