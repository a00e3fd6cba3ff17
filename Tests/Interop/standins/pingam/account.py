"""The endpoints that need a session: /sessions and a user's devices."""

from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from ..web import Request, Response
from .rest import check_headers, json_object, refusal
from .users import User

_RESOURCE_VERSIONS = {"getSessionInfo": ["2.1"], "validate": ["2.1"], "logout": ["3.1", "2.0"]}


def sessions(am, request: Request) -> Response:
    action = request.query.get("_action")
    if action not in _RESOURCE_VERSIONS:
        raise refusal(501, f"Action {action} not implemented for this resource")
    check_headers(request, *_RESOURCE_VERSIONS[action])
    json_object(request)
    if action == "validate":
        user = am.session_user(request)
        valid = user and {"valid": True, "sessionUid": "5e551011", "uid": user.id, "realm": am.realm_path}
        return Response.of(valid or {"valid": False})
    user = _signed_in(am, request)
    if action == "logout":
        del am.sessions[am.token_of(request)]
        return Response.of({"result": "Successfully logged out"})
    return Response.of(
        {
            "username": user.id,
            "universalId": user.universal_id,
            "realm": am.realm_path,
            "latestAccessTime": _time_in(minutes=0),
            "maxIdleExpirationTime": _time_in(minutes=30),
            "maxSessionExpirationTime": _time_in(minutes=120),
            "properties": {"AMCtxId": "5e551011"},
        }
    )


def devices(am, request: Request, owner: str, kind: str, key: str | None) -> Response:
    check_headers(request, "1.0")
    user = _signed_in(am, request)
    if unquote(owner) not in (user.id, user.universal_id):
        raise refusal(403, "User can only manage their own devices", f"{owner} is not the session's {user.id}")
    stored = user.webauthn_devices if kind == "webauthn" else user.bound_devices
    if key is None:
        return _list(request, stored)
    # A credential id finds a record, but changes need its uuid.
    names = ("uuid", "credentialId") if request.method == "GET" else ("uuid",)
    device = next((device for device in stored if unquote(key) in map(device.record().get, names)), None)
    if device is None:
        raise refusal(404, "Device not found")
    if request.method == "DELETE":
        stored.remove(device)
    elif request.method == "PUT":
        device.name = _new_name(json_object(request), device.record())
    elif request.method != "GET":
        raise refusal(405, f"{request.method} is not supported")
    return Response.of(device.record())


def _list(request: Request, stored: list) -> Response:
    if (request.method, request.query.get("_queryFilter")) != ("GET", "true"):
        raise refusal(400, "A list needs GET and _queryFilter=true")
    result = [device.record() | {"deviceManagementStatus": False} for device in stored]
    paging = {"pagedResultsCookie": None, "totalPagedResultsPolicy": "NONE", "totalPagedResults": -1}
    return Response.of({"result": result, "resultCount": len(result)} | paging)


def _new_name(sent: dict, record: dict) -> str:
    lost = [name for name in record.keys() - {"deviceName", "_rev"} if sent.get(name) != record[name]]
    if lost or not isinstance(sent.get("deviceName"), str):
        raise refusal(400, f"A rename sends the record back with a new deviceName; changed or missing: {lost}")
    return sent["deviceName"]


def _signed_in(am, request: Request) -> User:
    if user := am.session_user(request):
        return user
    raise refusal(401, "Access Denied", f"no valid token in a header or cookie named {am.cookie_name}")


def _time_in(minutes: int) -> str:
    return (datetime.now(UTC) + timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")
