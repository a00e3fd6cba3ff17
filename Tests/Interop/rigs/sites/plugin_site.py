"""Django with the plug-in that the argument names. Prints its origin, and keeps its data in the current folder."""

import sys
from wsgiref.simple_server import make_server

import django
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.middleware.csrf import get_token
from django.urls import include, path

PLUGIN = sys.argv[1]
APPS = {
    "mfa": ["mfa"],
    "two_factor": [
        *("django_otp", "django_otp.plugins.otp_static", "django_otp.plugins.otp_totp"),
        *("two_factor", "two_factor.plugins.webauthn"),
    ],
    "passkeys": ["passkeys"],
    "kagi": ["kagi"],
}
BACKEND = (
    "passkeys.backend.PasskeyModelBackend" if PLUGIN == "passkeys" else "django.contrib.auth.backends.ModelBackend"
)

settings.configure(
    SECRET_KEY="for tests only",
    ALLOWED_HOSTS=["localhost"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db"}},
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    INSTALLED_APPS=[f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions")] + APPS[PLUGIN],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        *(["django_otp.middleware.OTPMiddleware"] if PLUGIN == "two_factor" else []),
    ],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    LOGGING={
        "version": 1,
        "handlers": {"stderr": {"class": "logging.StreamHandler"}},
        "loggers": {"django.request": {"handlers": ["stderr"]}},
    },
    AUTHENTICATION_BACKENDS=[BACKEND],
    LOGIN_REDIRECT_URL="/who",
    MFA_DOMAIN="localhost",
    MFA_SITE_TITLE="Example",
    TWO_FACTOR_WEBAUTHN_RP_NAME="Example",
    FIDO_SERVER_ID="localhost",
    FIDO_SERVER_NAME="Example",
)
django.setup()


def who(request):
    """The name of the user who is signed in. It also sets the CSRF cookie."""
    get_token(request)
    return HttpResponse(request.user.get_username())


def passkeys_login(request):
    """The login view that django-passkeys leaves to the site."""
    from django.contrib.auth import authenticate, login

    user = authenticate(request, username=request.POST["username"], password=request.POST["password"])
    if user:
        login(request, user)
    return HttpResponse(status=200 if user else 403)


urlpatterns = [path("who", who)]
if PLUGIN == "mfa":
    from mfa.views import LoginView

    urlpatterns += [path("login/", LoginView.as_view()), path("mfa/", include("mfa.urls"))]
elif PLUGIN == "two_factor":
    from two_factor.urls import urlpatterns as two_factor_urls

    urlpatterns += [path("", include(two_factor_urls))]
elif PLUGIN == "passkeys":
    urlpatterns += [path("login/", passkeys_login), path("passkeys/", include("passkeys.urls"))]
else:
    urlpatterns += [path("kagi/", include("kagi.urls"))]

if __name__ == "__main__":
    call_command("migrate", verbosity=0)
    get_user_model().objects.create_user("alice", password="correct horse battery")
    server = make_server("127.0.0.1", 0, get_wsgi_application())
    print(f"http://localhost:{server.server_port} ready", flush=True)
    server.serve_forever()
