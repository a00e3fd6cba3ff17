"""Strict stand-ins for the servers that turn a sign-in into OAuth tokens: PingAM, and both of Okta's pipelines.

    from standins.signin import REDIRECT_URI, OAuthAM, SignInOrg

    with SignInOrg(pipeline="idx") as org:                        # or "v1", for Classic
        org.policy.factors = ["key", "password"]                  # see `Policy` for the other switches
        run("keyway", "virtual", "import", "key.db", input=org.keys.add())
        run("keyway", "okta", "login", "--org", org.url, "--user", org.user.username, "--ca-file", org.ca_file,
            "--client-id", org.oauth.client_id, "--redirect-uri", REDIRECT_URI, "--device", "virtual:key.db",
            env={"KEYWAY_OKTA_PASSWORD": org.password})

        assert org.proved == ["key", "password"]
        assert org.complaints == []

`OAuthAM` is a `standins.pingam.PingAM` and `SignInOrg` a `standins.okta.OktaOrg`. Both also have:
    server.oauth                the OAuth endpoints, with their switches and records; see `Provider`
    server.token_file()         a token file as if the user had signed in
    server.secrets              all that a client must not show: passwords, tokens, sessions, cookies

A request that the protocol does not allow is a complaint. A refusal that a correct client can meet, such as that of a
wrong password, is not. Assertions and attestations are judged by py_webauthn.
"""

from .oauth import AUTHORIZE, DISCOVERY, REDIRECT_URI, REVOKE, TOKEN, USERINFO
from .okta import SignInOrg
from .pingam import OAuthAM

__all__ = ["AUTHORIZE", "DISCOVERY", "REDIRECT_URI", "REVOKE", "TOKEN", "USERINFO", "OAuthAM", "SignInOrg"]
