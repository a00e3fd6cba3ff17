"""The options of the two logins: where the result goes, what is printed, and related origins."""

import json
import os

import pytest

from standins.pingam import nodes
from standins.signin import SignInOrg
from standins.web import faults
from standins.web.proxy import Proxy
from support.journeys import credentials
from support.signin import OktaSite

pytest_plugins = ["support.signin"]


@pytest.mark.parametrize("exists", [True, False])
def test_an_output_that_is_a_link_stays_a_link(classic, exists):
    link = classic.keyway.folder / "link"
    link.symlink_to("tokens/tokens.json")
    if exists:
        classic.save({"sessionToken": "old"})

    assert classic.login("--output", link).ok().stdout == ""

    assert link.is_symlink()
    classic.check_tokens(classic.saved())


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_an_output_may_be_standard_output(am_site, name):
    am_site.check_tokens(am_site.login("--output", name).json())


def test_an_output_may_be_a_pipe(classic):
    os.mkfifo(classic.file)
    classic.login("--output", classic.file).fails(1, "cannot write")
    assert classic.server.passwords == []

    with open(os.open(classic.file, os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        classic.login("--output", classic.file).ok()
        classic.check_tokens(json.load(pipe))


@pytest.mark.parametrize("name", ["tokens", "absent/tokens.json", "loop"])
def test_an_output_that_cannot_be_written_fails_before_the_password_is_sent(classic, name):
    (classic.keyway.folder / "loop").symlink_to("loop")

    classic.login("--output", name).fails(1, "cannot write", name)

    assert classic.server.passwords == []


@pytest.mark.parametrize(
    "text", ["my notes", '{"User Name": "alice"}', '{"access_token": "x"}', '{"successUrl": "/", "port": 1}', "[]"]
)
def test_an_output_that_no_sign_in_wrote_is_refused_before_the_sign_in(any_site, text):
    any_site.file.write_text(text)
    any_site.file.chmod(0o644)

    any_site.login("--output", any_site.file).fails(2, "tokens.json", "not the result of a sign-in")

    assert (any_site.file.read_text(), any_site.file.stat().st_mode & 0o777) == (text, 0o644)
    assert [request for request in any_site.server.requests if request.method == "POST"] == []


def test_an_output_may_be_empty_or_hold_any_earlier_sign_in(am_site):
    am_site.file.touch()
    os.link(am_site.file, twin := am_site.keyway.folder / "twin")
    for arguments in ["--no-session"], []:
        am_site.client.login([nodes.Login()], "--output", am_site.file, *arguments, answers=credentials()).ok()
    for _ in range(2):
        am_site.login("--output", am_site.file).ok()
    am_site.token("revoke").ok()
    am_site.login("--output", am_site.file).ok()
    am_site.check_tokens(json.loads(twin.read_text()))


def test_a_new_file_that_the_shell_made_for_a_secret_becomes_private(am_site):
    def mode_after(redirection, *arguments):
        script = f'umask 022; "$@" {redirection} out'
        am_site.keyway(*arguments, prefix=["sh", "-c", script, "sh"]).ok()
        mode = (out := am_site.keyway.folder / "out").stat().st_mode & 0o777
        out.unlink()
        return mode

    key = am_site.keyway.create_key()
    am_site.save(am_site.server.token_file(3000))
    assert mode_after(">", *am_site.client.command([nodes.Login()], credentials())) == 0o600
    assert mode_after(">", *am_site.token_command("get")) == 0o600
    assert mode_after(">", "virtual", "export", key) == 0o600
    journey = [nodes.AsUser("alice"), nodes.WebAuthnRegistration(), nodes.RecoveryCodeDisplay("Codes")]
    assert mode_after("2>", *am_site.client.command(journey), "--device", f"virtual:{key}") == 0o600

    assert mode_after(">", "virtual", "list", key) == 0o644
    (am_site.keyway.folder / "out").write_text("a log\n")
    (am_site.keyway.folder / "out").chmod(0o664)
    assert mode_after(">>", *am_site.token_command("get")) == 0o664


def test_quiet_leaves_only_the_result(any_site):
    result = any_site.login("--quiet", verbose=False)

    any_site.check_tokens(result.json())
    assert result.stderr == ""


@pytest.mark.parametrize("source", ["variable", "file", "terminal"])
def test_spaces_around_a_password_are_part_of_it(classic, source):
    password = classic.server.password = "  two words "
    (classic.keyway.folder / "password").write_text(password + "\r\n")
    if source == "terminal":
        terminal = classic.keyway.on_terminal(*classic.command, env={"KEYWAY_OKTA_PASSWORD": None})
        terminal.send_secret(password, "password").wait().ok()
    elif source == "file":
        classic.login("--password-file", "password").ok()
    else:
        classic.login(env={"KEYWAY_OKTA_PASSWORD": password}).ok()

    assert classic.server.passwords == [password]


def test_an_org_may_use_an_rp_id_that_lists_it_as_related(keyway):
    def name_another(reply):
        reply["currentAuthenticator"]["value"]["contextualData"]["challengeData"]["rpId"] = "acme.example"

    # localhost cannot be a related origin, so a loopback proxy passes the org off under its certificate's name.
    with SignInOrg(pipeline="idx", certificate="wrong-host") as org, Proxy(org.port) as proxy:
        keyway.env["https_proxy"], org.url = proxy.url, "https://other.example"
        site = OktaSite(keyway, org)
        org.policy.factors = ["key"]
        site.hold(org.keys.add(rp_id="acme.example"))
        org.inject(faults.edited(name_another), "POST /idp/idx/challenge", times=None)
        (keyway.folder / "list.json").write_text(json.dumps({"origins": [org.url]}))

        site.login().fails(2, "acme.example", "--related-origins")
        site.check_tokens(site.login("--related-origins-file", "acme.example=list.json").json())
        site.check_server()
