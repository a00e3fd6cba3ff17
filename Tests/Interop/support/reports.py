"""Running `keyway check`, and reading its report."""

import json


def check(keyway, origins, driver, cases=(), expect=None):
    """The report's entries by NAME/CEREMONY. Asserts that the exit status agrees with them."""
    arguments = [word for origin in origins for word in ("--origin", origin)]
    arguments += [word for case in cases for word in ("--case", case)]
    arguments += [word for case, outcome in (expect or {}).items() for word in ("--expect", f"{case}={outcome}")]
    result = keyway("check", "--json", *arguments, "--", *driver, timeout=900)
    assert result.returncode in (0, 8), str(result)
    entries = by_name(json.loads(result.stdout)["cases"])
    assert (result.returncode == 8) == bool(having(entries, "fail")), str(result)
    return entries


def by_name(cases):
    return {f"{case['name']}/{case['ceremony']}": case for case in cases}


def having(entries, *verdicts):
    """What the entries with these verdicts say, by name."""
    return {
        name: f"{case['outcome']}: {case['detail']}" for name, case in entries.items() if case["verdict"] in verdicts
    }
