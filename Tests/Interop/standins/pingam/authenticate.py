"""The /authenticate endpoint: start, continue and resume."""

import secrets

from ..web import Refusal, Request, Response
from .journey import Ended, Run, timed_out
from .rest import check_headers, error, json_object, refusal

BALANCER_COOKIE, BALANCER_VALUE = "amlbcookie", "01"


def authenticate(am, request: Request) -> Response:
    check_headers(request, "2.1")
    body, query = json_object(request), request.query
    if am.session_user(request) and query.get("ForceAuth") != "true":
        return Response.of({"tokenId": ""} | _success(am))
    if body:
        return _continue(am, request, body)
    if "suspendedId" in query:
        run = am.suspended.pop(query["suspendedId"], None)
        if run is None:
            return error(401, "org.forgerock.openam.auth.nodes.framework.token.SuspendedAuthSessionException: expired")
        return _advance(am, run, request, [{}])
    return _advance(am, Run(am, _chosen_journey(am, query)), request, None)


def _chosen_journey(am, query: dict) -> list:
    kind, name = query.get("authIndexType"), query.get("authIndexValue")
    if (kind, name) == (None, None):
        kind, name = "service", next(iter(am.journeys), None)
    if kind != "service" or name not in am.journeys:
        raise refusal(400, "No configuration found", f"no journey for {query}")
    return am.journeys[name]


def _continue(am, request: Request, body: dict) -> Response:
    if am.sticky and request.cookies.get(BALANCER_COOKIE) != BALANCER_VALUE:
        raise Refusal(timed_out(), f"without {BALANCER_COOKIE} the step reached a server that does not know it")
    run = am.waiting.pop(str(body.get("authId")), None)
    if run is None:
        raise Refusal(timed_out(), "the authId has expired, or is not the latest step's")
    return _advance(am, run, request, run.step.answers(body))


def _advance(am, run: Run, request: Request, answers: list[dict] | None) -> Response:
    try:
        step = run.advance(request, answers)
    except Ended as end:
        return end.failure or _finish(am, run, request)
    auth_id = ".".join(secrets.token_urlsafe(length) for length in (27, 1500, 32))
    am.waiting[auth_id] = run
    return Response.of(step.body(auth_id), headers=[_cookie(BALANCER_COOKIE, BALANCER_VALUE)])


def _finish(am, run: Run, request: Request) -> Response:
    if request.query.get("noSession") == "true":
        return Response.of(_success(am))
    token = am.open_session(run.user or am.anonymous)
    return Response.of({"tokenId": token} | _success(am), headers=[_cookie(am.cookie_name, token)])


def _success(am) -> dict:
    return {"successUrl": "/am/console", "realm": am.realm_path}


def _cookie(name: str, value: str) -> tuple[str, str]:
    return "Set-Cookie", f"{name}={value}; Path=/; HttpOnly"
