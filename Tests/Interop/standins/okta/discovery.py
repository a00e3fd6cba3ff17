"""The documents that anyone may read."""

from ..web import Request, Response
from .errors import require
from .records import AUTHENTICATORS


def organization(org, request: Request) -> Response:
    links = {"organization": {"href": org.url}}
    if org.custom_domain:
        links["alternate"] = {"href": org.link_origin}
    return Response.of({"id": org.id, "pipeline": org.pipeline, "_links": links})


def authenticators(org, request: Request) -> Response:
    require(request.query.get("oauthClientId"), "oauthClientId is missing", "E0000028")
    settings = {"algorithms": ["RS256", "ES256"], "keyProtection": org.key_protection}
    settings["transactionTypes"] = ["LOGIN", "CIBA"] if org.ciba else ["LOGIN"]
    authenticator = {
        "authenticatorId": org.authenticator_id,
        "orgId": org.id,
        "type": "app",
        "key": "custom_app",
        "name": "Acme Approve",
        "settings": {"userVerification": org.user_verification},
        "supportedMethods": [{"type": "push", "status": "ACTIVE", "settings": settings}],
        "appAuthenticatorEnrollEndpoint": org.link_origin + AUTHENTICATORS,
    }
    return Response.of([authenticator] if request.query["oauthClientId"] == org.client_id else [])


def openid_configuration(org, request: Request, server: str | None) -> Response:
    origin = org.origin_of(request)
    base = f"{origin}/oauth2/{server}" if server else f"{origin}/oauth2"
    return Response.of(
        {
            "issuer": base if server else origin,
            "authorization_endpoint": f"{base}/v1/authorize",
            "device_authorization_endpoint": f"{base}/v1/device/authorize",
            "token_endpoint": f"{base}/v1/token",
            "jwks_uri": f"{base}/v1/keys",
            "grant_types_supported": sorted(org.sign_in.grants),
            "code_challenge_methods_supported": ["S256"],
        }
    )


def keys(org, request: Request, server: str | None) -> Response:
    published = [key.export_public(as_dict=True) for key in org.signing_keys(server)]
    return Response.of({"keys": published}, headers=[("Cache-Control", "max-age=3600, must-revalidate")])
