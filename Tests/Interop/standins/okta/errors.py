"""Okta's errors: as faults for `org.inject`, and as the org's own refusals."""

import math
import time

from ..web import Refusal, Response, faults

# The HTTP status of each code. The summaries are this server's own, so a client cannot lean on their wording.
API = {
    "E0000001": (400, "Validation failed"),
    "E0000003": (400, "Malformed body"),
    "E0000004": (401, "Not authenticated"),
    "E0000006": (403, "Not permitted"),
    "E0000007": (404, "No such resource"),
    "E0000008": (404, "No such path"),
    "E0000009": (500, "Internal error"),
    "E0000010": (503, "Read-only mode"),
    "E0000011": (401, "Bad token"),
    "E0000015": (401, "Feature not enabled"),
    "E0000028": (400, "Missing parameter"),
    "E0000047": (429, "Too many requests"),
    "E0000149": (406, "Not acceptable"),
    "E0000152": (403, "Device status forbids this"),
    "E0000153": (410, "Device is gone"),
    "E0000154": (410, "Factor is no longer active"),
    "E0000155": (423, "User is not active"),
    "E0000156": (410, "User is gone"),
    "E0000158": (400, "User verification key required"),
    "E0000180": (423, "Factor is suspended"),
    "E0000212": (403, "Origin check failed"),
    "E0000214": (400, "No CIBA enrollment"),
    "E0000265": (409, "Device registration under way"),
}


def api_response(code: str, cause: str | None = None, headers=()) -> Response:
    status, summary = API[code]
    body = {"errorCode": code, "errorSummary": summary, "errorLink": code, "errorId": "oae0standin"}
    return Response.of(body | {"errorCauses": [{"errorSummary": cause}] if cause else []}, status, headers)


def oauth_response(error: str, description: str = "The request was refused.") -> Response:
    status = 401 if error in ("invalid_token", "invalid_client") else 400
    return Response.of({"error": error, "error_description": description}, status)


def require(condition, why: str, code: str = "E0000001"):
    """Refuses the request unless `condition` holds. `code` is one of API, or an OAuth error."""
    if not condition:
        raise Refusal(api_response(code, why) if code in API else oauth_response(code, why), f"{code}: {why}")


def api(code: str, cause: str | None = None):
    return faults.reply(api_response(code, cause))


def oauth(error: str):
    return faults.reply(oauth_response(error))


def rate_limited(seconds: float = 1, *, concurrent: bool = False):
    """429, with the limit resetting at least `seconds` after the request."""

    def apply(server, request):
        limits = {"Limit": 0 if concurrent else 600, "Remaining": 0, "Reset": math.ceil(time.time() + seconds)}
        return api_response("E0000047", headers=[(f"X-Rate-Limit-{name}", str(n)) for name, n in limits.items()])

    return apply


def stale_sign_in(server, request):
    """403: the token is more than 15 minutes old."""
    demand = 'Bearer realm="IdpMyAccountAPI", error="insufficient_authentication_context", max_age=900'
    return Response(403, headers=[("WWW-Authenticate", demand)])


def rejected(status: int = 400):
    """A refused answer whose body has no error code. Its real status is unconfirmed."""
    return faults.reply(Response.of({"@type": "FACTOR", "status": "REJECT", "reasons": []}, status))
