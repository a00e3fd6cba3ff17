"""The ways to get a `manage` token."""

import re
import socket
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import pytest

from standins.okta import ENROLL, TOKEN, errors
from standins.web import faults

pytest_plugins = ["support.okta"]


def start_enrolling(okta, *arguments):
    return okta.start("enroll", *okta.naming_the_org, "--platform", "ios", *arguments)


def printed_url(process):
    return re.search(r"https://\S+/authorize\S+", process.wait_for("code_challenge_method").stderr)[0]


def test_the_device_grant_waits_and_slows_down(okta, org):
    org.sign_in.device_errors = ["authorization_pending", "slow_down"]

    result = start_enrolling(okta).wait().ok()

    assert f"{org.url}/activate?user_code={org.sign_in.user_code}" in result.stderr
    assert (len(org.seen(TOKEN)), len(org.enrollments), org.complaints) == (3, 1, [])
    assert not any(token in result.stdout + result.stderr for token in org.tokens)


def test_the_device_grant_outlasts_a_failing_server(okta, org):
    org.inject(faults.html_page(502), TOKEN)
    start_enrolling(okta, "--authorization-server", "default").wait().ok()
    assert {request.path for request in org.seen(TOKEN)} == {"/oauth2/default/v1/token"}


@pytest.mark.parametrize(("error", "words"), [("access_denied", "refused"), ("expired_token", "in time")])
def test_the_device_grant_stops(okta, org, error, words):
    org.sign_in.device_errors = [error]
    start_enrolling(okta).wait().fails(8, words)
    assert org.seen(ENROLL) == []


def test_an_app_without_the_device_grant_is_pointed_to_the_redirect(okta, org):
    org.sign_in.grants = {"authorization_code"}
    start_enrolling(okta).wait().fails(8, "--redirect-uri")


def test_pkce_takes_only_its_own_redirect(okta, org):
    redirect = org.sign_in.redirect_uri
    process = start_enrolling(okta, "--redirect-uri", redirect)
    url = printed_url(process)

    with socket.create_connection(("127.0.0.1", urlsplit(redirect).port)):  # Idle, as a browser's spare one is.
        with pytest.raises(urllib.error.HTTPError, match="400"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{redirect}?code=x&state=other")
        assert "close this page" in org.sign_in.browse(url)

    process.wait().ok()
    assert (len(org.enrollments), org.complaints) == (1, [])


@pytest.mark.parametrize("issuer", ["own", "other", "none"])
def test_pkce_needs_the_issuer_that_discovery_promises(okta, org, issuer):
    promise = faults.edited(lambda reply: reply.update(authorization_response_iss_parameter_supported=True))
    org.inject(promise, "GET .*/openid-configuration")
    process = start_enrolling(okta, "--redirect-uri", org.sign_in.redirect_uri)
    more = {"own": f"&iss={org.url}", "other": "&iss=https://other.example", "none": ""}[issuer]
    location = org.sign_in.redirect_for(printed_url(process)) + more
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(location).close()
    if issuer == "own":
        process.wait().ok()
    else:
        process.wait().fails(8, "issuer")
        assert org.seen(TOKEN) == []


def test_pkce_reports_a_refusal(okta, org):
    org.sign_in.denies = True
    process = start_enrolling(okta, "--redirect-uri", org.sign_in.redirect_uri)
    org.sign_in.browse(printed_url(process))
    process.wait().fails(8, "access_denied")


def test_pkce_needs_a_loopback_redirect(okta):
    start_enrolling(okta, "--redirect-uri", "com.example.app:/callback").wait().fails(2, "loopback")


def test_a_token_comes_from_a_file(okta, org, keyway):
    file = keyway.folder / "token"
    file.write_text(org.access_token(okta.ada) + "\n")
    start_enrolling(okta, "--token-file", file).wait().ok()
    assert (org.seen(TOKEN), len(org.enrollments)) == ([], 1)


def test_too_old_a_sign_in_is_repeated(okta, org):
    org.inject(errors.stale_sign_in, ENROLL, times=2)
    okta.try_to_enroll().fails(8, "too old", "sign in again")

    start_enrolling(okta).wait().ok()
    assert (len(org.seen(TOKEN)), len(org.enrollments)) == (2, 1)


def test_delete_signs_in(okta):
    enrollment = okta.enroll()
    okta("delete", "--yes").ok()
    assert enrollment.status == "DELETED"


def test_a_malformed_token_is_neither_sent_nor_shown(okta, org):
    result = okta.try_to_enroll(env={"KEYWAY_OKTA_TOKEN": "secret\r\nCookie: a"}).fails(2, "control character")
    assert "secret" not in result.stderr
    assert ("may have enrolled" in result.stderr, org.seen(ENROLL)) == (False, [])


@pytest.mark.parametrize("redirect", [False, True])
def test_a_sign_in_times_out(okta, org, redirect):
    org.sign_in.device_errors = ["authorization_pending"] * 10
    flow = ["--redirect-uri", org.sign_in.redirect_uri] if redirect else []
    start_enrolling(okta, "--timeout", "0.5", *flow).wait().fails(6, "not finished in time")
