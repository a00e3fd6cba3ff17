"""The loopback HTTP server under the stand-ins, and the faults that any of them can be given.

    from standins.web import faults

    peer.inject(faults.html_page(502))                           # the next request only
    peer.inject(faults.drop_after_effect, "POST .*/verify")      # the next one whose "METHOD /path" matches
    peer.inject(faults.empty(503), skip=1, times=3)              # the second to the fourth; times=None is for ever
    peer.inject(faults.redirect(peer.elsewhere.url))             # `elsewhere` is a second server, another origin
    ...
    assert peer.elsewhere.requests == []
    assert len(peer.seen("POST .*/verify")) == 1

Every request is kept in `peer.requests`, with the `response` that it got. `peer.complaints` says why the peer refused
whatever it refused; each complaint is also logged, so pytest shows it beside a failure.
"""

from . import faults
from .messages import Refusal, Request, Response
from .server import WebServer

__all__ = ["Refusal", "Request", "Response", "WebServer", "faults"]
