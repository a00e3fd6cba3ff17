"""The relying party as `keyway check` meets it: as a driver object, and over HTTP behind a shell driver."""

import json
from pathlib import Path

from standins.web import Response, WebServer

from .party import RelyingParty


class Driver:
    def __init__(self, party: RelyingParty):
        self.party = party

    def begin_registration(self, visitor, account):
        return self._options(self._call("begin-registration", visitor, account))

    def finish_registration(self, visitor, account, response):
        return self._call("finish-registration", visitor, response).status == 200

    def begin_sign_in(self, visitor, account):
        return self._options(self._call("begin-sign-in", visitor, account))

    def finish_sign_in(self, visitor, account, response):
        return self._call("finish-sign-in", visitor, response).signed_in

    def _options(self, reply):
        return reply.body if reply.status == 200 else None

    def _call(self, verb, visitor, body):
        reply = self.party.call(verb, visitor.get("cookie"), body)
        visitor["cookie"] = reply.cookie
        if reply.status == 500:
            raise RuntimeError(f"500: {reply.body['error']}")
        return reply


class Site(WebServer):
    """POST /VERB?account=NAME. Every answer to /finish-sign-in is the name of the account that is now signed in."""

    def __init__(self, party: RelyingParty):
        super().__init__(certificate=None)
        self.party = party

    @property
    def driver(self):
        """The command to give to `keyway check`."""
        return ["sh", Path(__file__).with_name("driver.sh"), f"http://127.0.0.1:{self.port}"]

    def handle(self, request):
        verb = request.path[1:]
        body = request.query["account"] if verb.startswith("begin") else request.json()
        reply = self.party.call(verb, request.cookies.get("session"), body)
        text = (reply.signed_in or "") if verb == "finish-sign-in" else json.dumps(reply.body)
        return Response(reply.status, text.encode(), [("Set-Cookie", f"session={reply.cookie}; HttpOnly")])
