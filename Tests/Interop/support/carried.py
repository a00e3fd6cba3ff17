"""What a command from the wheel, the npm tarball or the archive must do, wherever it is installed.

`start` is like `Keyway.start_program`, and `command` is the installed command's path.
"""

import re
from pathlib import Path

from standins.web import Response, WebServer
from standins.web.proxy import Proxy
from support import b64url
from support.servers import PyWebAuthn

# A host that needs libidn2, under an rp id that needs libpsl.
ORIGIN, ASCII_ORIGIN, RP = "https://bücher.example.co.uk", "https://xn--bcher-kva.example.co.uk", "example.co.uk"

CARRIED = "/libexec/keyway/"

# CTAPHID_INIT with a nonce, then authenticatorGetInfo. Perl, because the smallest Debian has it.
HID_CLIENT = r"""
sysopen(my $key, "/dev/hidraw99", 2) or die $!;
sub ask { syswrite($key, pack("x a64", shift)) or die $!; sysread($key, my $reply, 64) or die $!; $reply }
my ($nonce, $channel) = unpack("x7 a8 a4", ask("\xff\xff\xff\xff\x86\x00\x08my nonce"));
print $nonce, ask("$channel\x90\x00\x01\x04");
"""


def signs_in(start, command):
    """Registers, asserts and verifies with a key in a file, which needs SQLite. py_webauthn is the judge."""
    server = PyWebAuthn(rp_id=RP, origin=ASCII_ORIGIN)
    key = ["--origin", ORIGIN, "--device", "virtual:key.db"]

    registration = start(command, "register", *key, input=server.creation_options()).wait().json()
    server.register(registration)
    options = server.request_options()
    assertion = start(command, "assert", *key, input=options).wait().json()
    server.authenticate(assertion)

    start("tee", "registration.json", input=registration).wait().ok()
    verify = [command, "verify", "--rp", RP, "--origin", ASCII_ORIGIN, "--registration", "registration.json"]
    start(*verify, f"--challenge={options['challenge']}", input=assertion).wait().ok()
    start(*verify, f"--challenge={b64url(bytes(32))}", input=assertion).wait().fails(8, "challenge")
    start(command, "register", *key, "--rp", "co.uk", "--user", "alice").wait().fails(2, "public suffix")


def reads_a_page(start, command):
    page = """<p>Grüße<form data-options='{&quot;challenge&quot;: "AAECAwQFBgcICQoLDA0ODw", "rpId": "page.example"}'>"""
    assert "page.example" in start(command, "decode", input="<!doctype html>" + page).wait().ok().stdout


def serves_hid(start, command):
    """A program finds the key, and gets no carried library along with the preloaded one."""
    reply = start(command, "virtual", "run", "--hid", "--", "perl", "-e", HID_CLIENT).wait().ok().stdout
    assert reply.startswith("my nonce") and "FIDO_2_0" in reply
    maps = start(command, "virtual", "run", "--hid", "--", "cat", "/proc/self/maps").wait().ok().stdout
    assert set(re.findall(f"{CARRIED}(.*)", maps)) == {"libkeyway-hid.so"}


class Site(WebServer):
    def handle(self, request):
        return Response.of({"origins": [ASCII_ORIGIN]})


def fetches_with_the_systems_libraries(start, command):
    """Fetches related origins over HTTPS. The loader says whom it binds to what, with libcurl loaded last and first."""
    for order in {}, {"LD_PRELOAD": "libcurl.so.4"}:
        server = PyWebAuthn(rp_id="other.example", origin=ASCII_ORIGIN)
        with Site("wrong-host") as site, Proxy(site.port) as proxy:
            start("tee", "ca.pem", input=Path(site.ca_file).read_bytes()).wait().ok()
            variables = {"https_proxy": proxy.url, "LD_DEBUG": "bindings", "LD_BIND_NOW": "1", **order}
            run = ["env", *(f"{name}={value}" for name, value in variables.items()), command, "register"]
            related = ["--origin", ORIGIN, "--related-origins", "--ca-file", "ca.pem", "--device", "virtual"]
            result = start(*run, *related, input=server.creation_options()).wait()
            server.register(result.json())
            assert [request.line for request in site.requests] == ["GET /.well-known/webauthn"]

        bindings = set(re.findall(r"binding file (.*) \[\d+\] to (.*) \[\d+\]", result.stderr))
        assert ("libcurl.so.4", "libpsl.so.5") in {(Path(user).name, Path(to).name) for user, to in bindings}
        assert {user for user, to in bindings if CARRIED in to and CARRIED not in user} == {str(command)}
