"""Related origins, against a loopback server that a loopback proxy passes off as the rp id's."""

import json

import pytest

from standins.pingam import nodes
from standins.web import Response, WebServer, faults
from standins.web.proxy import Proxy
from support.journeys import ping_fixture, use_key  # noqa: F401
from support.servers import PyWebAuthn

# The name in the stand-in's "wrong-host" certificate.
SITE = "other.example"
SHOP = "https://shop.example"
WELL_KNOWN = "GET /.well-known/webauthn"
LISTING = {"origins": [SHOP]}


class Site(WebServer):
    def handle(self, request):
        return Response.of(LISTING)


@pytest.fixture
def site(keyway, served_key):
    with Site("wrong-host") as server, Proxy(server.port) as proxy:
        keyway.env["https_proxy"] = proxy.url
        server.proxy = proxy
        yield server


@pytest.fixture
def register(keyway, site):
    def run(*arguments, origin=SHOP):
        options = PyWebAuthn(rp_id=SITE).creation_options()
        return keyway("register", "--origin", origin, "--ca-file", site.ca_file, *arguments, input=options)

    return run


def redirect(location, *headers):
    return faults.reply(Response(302, headers=[("Location", location), *headers]))


def typed(content_type):
    return faults.reply(Response(200, json.dumps(LISTING).encode(), [("Content-Type", content_type)]))


def test_a_listed_origin_registers_and_signs_in(keyway, site):
    server = PyWebAuthn(rp_id=SITE, origin=SHOP)
    arguments = ["--origin", SHOP, "--related-origins", "--ca-file", site.ca_file]

    server.register(keyway("register", *arguments, input=server.creation_options()).json())
    server.authenticate(keyway("assert", *arguments, input=server.request_options()).json())

    assert site.proxy.asked == [f"CONNECT {SITE}:443"] * 2
    assert [request.line for request in site.requests] == [WELL_KNOWN] * 2


def test_rpc_fetches_the_list_only_if_asked(site, rpc):
    """The site's certificate is not one that rpc trusts, so the download is as far as it gets."""
    key, options = rpc.key(), PyWebAuthn(rp_id=SITE).creation_options()
    rpc.error(key.send("create", options, origin=SHOP), 2, "related origins")
    assert site.proxy.asked == []
    rpc.error(key.send("create", options, origin=SHOP, relatedOrigins=True), 2, "certificate")
    assert site.proxy.asked == [f"CONNECT {SITE}:443"]


def test_nothing_is_fetched_unasked_or_for_the_origins_own_rp_id(register, site):
    register().fails(2, "--related-origins")
    register("--related-origins", origin=f"https://www.{SITE}").ok()

    assert site.proxy.asked == []


def test_https_redirects_are_followed_with_no_cookie_or_referrer(register, site):
    site.inject(redirect("/moved", ("Set-Cookie", "id=1; Path=/")), WELL_KNOWN)
    site.inject(typed("Application/JSON; charset=utf-8"), "GET /moved")

    register("--related-origins").ok()

    assert not {"cookie", "referer", "authorization"} & set(site.seen("GET /moved")[0].headers)


def test_a_redirect_to_http_is_not_followed_even_on_loopback(register, site):
    with Site(None) as plain:
        site.inject(redirect(plain.url))

        register("--related-origins").fails(2, "not https")

        assert plain.requests == []


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (faults.reply(Response.of(LISTING, 201)), "HTTP 201"),
        (faults.empty(404), "HTTP 404"),
        (typed("text/plain"), "text/plain"),
        (typed("application/jsonp"), "content type"),
        (faults.reply(Response.of([SHOP])), "origins"),
        (faults.reply(Response.of({"origins": [SHOP, 1]})), "array of strings"),
        (faults.reply(Response.of({"origins": [SHOP + ":8443"]})), "does not list"),
        (faults.reply(Response.of({"origins": [*(f"https://{n}.com" for n in "abcde"), SHOP]})), "5 labels"),
        (faults.oversized(2 << 20), "limit of 1 MiB"),
        (faults.endless, "limit of 1 MiB"),
        (faults.hang, "in time"),
        (redirect("/again"), "redirects more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_reply_refuses_the_origin(register, site, fault, words):
    site.inject(fault, times=None)

    result = register("--related-origins", "--json", *(["--timeout", "2"] if fault is faults.hang else []))

    error = json.loads(result.stderr)
    assert (result.returncode, result.stdout, error["exception"]) == (2, "", "SecurityError")
    assert words in error["message"]


def test_an_untrusted_certificate_refuses_the_origin(keyway, site):
    options = PyWebAuthn(rp_id=SITE).creation_options()

    keyway("register", "--origin", SHOP, "--related-origins", input=options).fails(2, "certificate", "--ca-file")


def test_a_file_serves_its_own_rp_id_alone(keyway, register, site):
    (keyway.folder / "a=b.json").write_text("\ufeff" + json.dumps(LISTING) + "\r\n")
    (keyway.folder / "none.json").write_text('{"origins": []}')

    register("--related-origins-file", f"{SITE.upper()}=a=b.json").ok()
    register("--related-origins-file", "example.org=a=b.json").fails(2, "does not belong")
    register("--related-origins", "--related-origins-file", f"{SITE}=none.json").fails(2, "does not list")
    register("--related-origins-file", "none.json").fails(2, "RPID=FILE")

    assert site.proxy.asked == []


def test_a_journey_takes_the_same_options(ping):
    use_key(ping.keyway)
    (ping.keyway.folder / "list.json").write_text(json.dumps(LISTING))
    steps = [nodes.AsUser("alice"), nodes.WebAuthnRegistration(rp_id=SITE, origins=(SHOP,))]

    assert "--related-origins" in ping.login(steps, "--origin", SHOP).stderr
    ping.login(steps, "--origin", SHOP, "--related-origins-file", f"{SITE}=list.json").ok()
