"""HTTP requests and responses as plain values."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Response:
    status: int = 200
    body: bytes | Iterable[bytes] = b""  # Anything but bytes is sent in chunks, with no length announced.
    headers: list[tuple[str, str]] = field(default_factory=list)
    cut_at: int | None = None  # The connection closes after this many bytes of the body.

    @classmethod
    def of(cls, document, status=200, headers=()):
        return cls(status, json.dumps(document).encode(), [("Content-Type", "application/json"), *headers])

    def json(self):
        return json.loads(self.body)


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str] = field(default_factory=dict)  # Names are in lower case.
    body: bytes = b""
    response: Response | None = None  # None until answered, and for good if the connection was dropped.
    time: float = field(default_factory=time.time)

    @property
    def path(self) -> str:
        """Still percent-encoded."""
        return urlsplit(self.target).path

    @property
    def line(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(errors="replace"), keep_blank_values=True))

    @property
    def cookies(self) -> dict[str, str]:
        pairs = (cookie.strip().partition("=") for cookie in self.headers.get("cookie", "").split(";"))
        return {name: value for name, _, value in pairs if name}

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    def json(self):
        return json.loads(self.body)


class Refusal(Exception):
    """Raised while handling a request, to answer it with `response` and record `why` as a complaint."""

    def __init__(self, response: Response, why: str):
        super().__init__(why)
        self.response = response
