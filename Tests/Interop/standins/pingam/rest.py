"""What AM's REST endpoints have in common: the error body and the headers that they insist on."""

from http import HTTPStatus

from ..web import Refusal, Request, Response


def error(status: int, message: str, detail: dict | None = None) -> Response:
    body = {"code": status, "reason": HTTPStatus(status).phrase, "message": message}
    return Response.of(body | ({"detail": detail} if detail else {}), status)


def refusal(status: int, message: str, why: str | None = None) -> Refusal:
    return Refusal(error(status, message), why or message)


def check_headers(request: Request, *resource_versions: str):
    accepted = request.headers.get("accept-api-version", "")
    parts = {part.strip() for part in accepted.split(",")} - {"protocol=1.0"}
    if not any(parts == {f"resource={version}"} for version in resource_versions):
        raise refusal(400, f"Accept-API-Version is {accepted!r}; expected resource={resource_versions[0]}")
    if request.method in ("POST", "PUT") and request.media_type != "application/json":
        raise refusal(415, f"Content-Type is {request.media_type!r}; expected application/json")


def json_object(request: Request) -> dict:
    """The request's body, where none counts as `{}`."""
    try:
        document = request.json() if request.body else {}
    except ValueError as problem:
        raise refusal(400, f"The request could not be processed: {problem}") from None
    if not isinstance(document, dict):
        raise refusal(400, "The request body is not a JSON object")
    return document
