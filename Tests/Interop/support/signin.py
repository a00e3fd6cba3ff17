"""The two logins and `keyway token`, against the stand-ins that give OAuth tokens.

Every command runs with --verbose, and must show no secret. Every test must end with no complaint from the server, and
no request to the other origin.
"""

import json
import stat
import time

import pytest

from standins.pingam import nodes
from standins.signin import REDIRECT_URI, OAuthAM, SignInOrg
from support.journeys import Client, credentials

PIPELINES = ["v1", "idx"]


class Site:
    """`keyway` pointed at `server`. `file` is where a test keeps its tokens."""

    def __init__(self, keyway, server):
        self.keyway, self.server, self.oauth = keyway, server, server.oauth
        self.file = keyway.folder / "tokens" / "tokens.json"
        self.file.parent.mkdir()
        self.app = ["--client-id", self.oauth.client_id, "--redirect-uri", REDIRECT_URI]

    def run(self, *arguments, verbose=True, **options):
        result = self.keyway(*arguments, *["--verbose"] * verbose, **options)
        assert [secret for secret in self.server.secrets if secret in result.stderr] == [], str(result)
        return result

    def token_command(self, action, file=None):
        return ["token", action, file or self.file, "--ca-file", self.server.ca_file]

    def token(self, action, file=None, **options):
        return self.run(*self.token_command(action, file), **options)

    def save(self, tokens):
        """Writes a token file. A member whose value is `...` is left out."""
        self.file.write_text(json.dumps({name: value for name, value in tokens.items() if value is not ...}))
        return tokens

    def saved(self):
        assert stat.S_IMODE(self.file.stat().st_mode) == 0o600
        return json.loads(self.file.read_text())

    def check_tokens(self, tokens):
        """Asserts that `tokens` is a token file of the server's latest response."""
        expected = self.oauth.issued[-1] | {"issuer": self.oauth.grants[-1].issuer, "client_id": self.oauth.client_id}
        assert {name: tokens.get(name) for name in expected} == expected
        assert tokens["expires_at"] == pytest.approx(time.time() + 3600, abs=120)

    def check_server(self):
        assert self.server.complaints == []
        assert "elsewhere" not in vars(self.server) or self.server.elsewhere.connections == 0


class OktaSite(Site):
    def __init__(self, keyway, org):
        super().__init__(keyway, org)
        self.user = org.user.username
        self.key_file = keyway.folder / "key.db"
        keyway.env.update(KEYWAY_DEVICE=f"virtual:{self.key_file}", KEYWAY_OKTA_PASSWORD=org.password)

    @property
    def command(self):
        return ["okta", "login", "--org", self.server.url, "--user", self.user, "--ca-file", self.server.ca_file]

    def hold(self, *held):
        """Puts these credentials on the user's security key."""
        self.keyway("virtual", "import", self.key_file, input=held).ok()

    def set_pin(self):
        self.keyway("pin", "set", env={"KEYWAY_NEW_PIN": "246810"}).ok()
        self.keyway.env["KEYWAY_PIN"] = "246810"

    def login(self, *arguments, **options):
        return self.run(*self.command, *self.app, *arguments, **options)


class PingSite(Site):
    def __init__(self, keyway, am):
        super().__init__(keyway, am)
        self.client = Client(keyway, am)

    def login(self, *arguments, journey=None, **options):
        command = self.client.command(journey or [nodes.Login()], credentials())
        return self.run(*command, *self.app, *arguments, **options)


def explains(result, cause, remedy, code=8):
    """Asserts a failure whose error line holds `cause`, and whose hint holds `remedy`."""
    result.fails(code)
    error, _, hint = result.stderr.partition("keyway: error: ")[2].lower().partition("keyway: hint: ")
    assert cause.lower() in error and hint and remedy.lower() in hint, f"wanted {cause!r}, then {remedy!r}\n{result}"


def rejects(result, *words):
    """Asserts a failure for a reply that cannot be used, which has no exit code of its own."""
    assert result.returncode in (1, 2, 8), str(result)
    result.fails(result.returncode, *words)


def _open(keyway, kind, **options):
    if kind == "ping":
        with OAuthAM(**options) as am:
            yield (site := PingSite(keyway, am))
    else:
        with SignInOrg(pipeline=kind, **options) as org:
            org.policy.factors = ["password"]
            yield (site := OktaSite(keyway, org))
    site.check_server()


@pytest.fixture
def am_site(keyway, request):
    """An indirect parameter names the realm."""
    yield from _open(keyway, "ping", realm=getattr(request, "param", "alpha"))


@pytest.fixture
def classic(keyway):
    yield from _open(keyway, "v1")


@pytest.fixture
def engine(keyway):
    yield from _open(keyway, "idx")


@pytest.fixture(params=PIPELINES)
def okta_site(keyway, request):
    """Each pipeline in turn. As with `classic` and `engine`, the org at first wants only a password."""
    yield from _open(keyway, request.param)


@pytest.fixture(params=["ping", *PIPELINES])
def any_site(keyway, request):
    yield from _open(keyway, request.param)
