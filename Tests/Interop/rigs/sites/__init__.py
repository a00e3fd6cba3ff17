"""Other projects' WebAuthn servers on loopback, each with the user alice, and a client that keeps their cookies."""

import json
import socket
import sys
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from rigs import UNPACKED, require_unpacked
from support import PATIENCE, PROJECT, rig_unavailable

PASSWORD = "correct horse battery"

GITEA_SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DOMAIN = localhost
ROOT_URL = http://localhost:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
"""


def allauth(keyway):
    """Starts django-allauth, and returns its origin."""
    return _python_site(keyway, "allauth_site.py")


def flask_security(keyway):
    """Starts Flask-Security, and returns its origin."""
    return _python_site(keyway, "flask_site.py")


def django_plugin(keyway, plugin):
    """Starts Django with mfa, two_factor, passkeys or kagi, and returns its origin."""
    environment = PROJECT / ".build/sites" / ("kagi" if plugin == "kagi" else "plugins")
    if not (environment / "ready").exists():
        rig_unavailable(f"{environment} is missing; `make test-slow` makes it")
    return _python_site(keyway, "plugin_site.py", plugin, python=environment / "bin/python")


def gitea(keyway):
    """Starts Gitea, and returns its origin."""
    require_unpacked("gitea")
    # Gitea must know its address beforehand.
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    settings = keyway.folder / "gitea.ini"
    settings.write_text(GITEA_SETTINGS.format(port=port))
    program = [UNPACKED / "gitea/bin/gitea", "--work-path", keyway.folder / "gitea", "--config", settings]
    user = ["--username", "alice", "--password", PASSWORD, "--email", "alice@example.com"]
    keyway.start_program(*program, "migrate").wait().ok()
    keyway.start_program(*program, "admin", "user", "create", *user, "--must-change-password=false").wait().ok()
    keyway.start_program(*program, "web").wait_for("Starting new Web server")
    return f"http://localhost:{port}"


def _python_site(keyway, file, *arguments, python=sys.executable):
    return keyway.start_program(python, Path(__file__).parent / file, *arguments).wait_for(" ready").stdout.split()[0]


class Visitor:
    """One user's HTTP session. A call returns the reply's text as it came, and fails unless the status is `expect`."""

    def __init__(self, origin):
        self.origin = origin
        self._jar = urllib.request.HTTPCookieProcessor()
        self._opener = urllib.request.build_opener(self._jar, urllib.request.ProxyHandler({}))

    def cookie(self, name):
        return next((cookie.value for cookie in self._jar.cookiejar if cookie.name == name), "")

    def __call__(self, path, body=None, *, form=None, expect=200):
        """GET, or POST with a `form` or a JSON `body`, which is a value or its text."""
        headers = {"Accept": "application/json", "X-CSRFToken": self.cookie("csrftoken")}
        headers["X-Csrf-Token"] = self.cookie("_csrf")
        data = urllib.parse.urlencode(form).encode() if form else None
        if body is not None:
            headers["Content-Type"] = "application/json"
            data = (body if isinstance(body, str) else json.dumps(body)).encode()
        try:
            reply = self._opener.open(urllib.request.Request(self.origin + path, data, headers), timeout=PATIENCE)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            text = reply.read().decode()
        assert reply.status == expect, f"{path}: {reply.status} {text[:2000]}"
        return text
