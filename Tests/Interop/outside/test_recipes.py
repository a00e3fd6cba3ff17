"""The manual's recipes, as printed, register a key with real servers and sign in with it."""

import json

import pytest

from rigs import sites
from support.recipes import Recipe

pytestmark = pytest.mark.slow

PASSWORD = f"--data-urlencode 'password={sites.PASSWORD}'"


@pytest.fixture(autouse=True)
def key_with_a_pin(keyway):
    keyway.env.update(KEYWAY_DEVICE=keyway.serve(pin="1234").device, KEYWAY_PIN="1234")


def register_and_sign_in(recipe, who, *, log_in, before_registering="", before_signing_in=""):
    """`who` prints something with alice in it only if she is signed in. The other arguments are shell lines too."""
    recipe.run(f"{log_in}\n{before_registering}")
    assert "alice" in recipe.run(who)
    recipe.register()

    recipe.forget_session()
    recipe.run(before_signing_in)
    assert "alice" not in recipe.run(who)
    recipe.sign_in()
    assert "alice" in recipe.run(who)


def test_gitea(keyway):
    recipe = Recipe(keyway, "Gitea", sites.gitea(keyway))
    who = 'web "$site/user/settings"'
    register_and_sign_in(recipe, who, log_in=f'web -d user_name=alice {PASSWORD} "$site/user/login"')


def test_django_allauth(keyway):
    recipe = Recipe(keyway, "django-allauth", sites.allauth(keyway))
    api = "$site/_allauth/browser/v1/auth"
    who = f'web "{api}/session" || true'
    body = json.dumps({"username": "alice", "password": sites.PASSWORD})
    log_in = f"""{who}; web --json '{body}' "{api}/login"; web --json '{body}' "{api}/reauthenticate" """
    register_and_sign_in(recipe, who, log_in=log_in)


def test_flask_security(keyway):
    recipe = Recipe(keyway, "Flask-Security", sites.flask_security(keyway))
    log_in = f'web -d email=alice@example.com {PASSWORD} "$site/login"'
    register_and_sign_in(recipe, 'web "$site/who"', log_in=log_in)


@pytest.mark.parametrize(
    ("server", "plugin", "login", "is_second_factor"),
    [
        ("django-mfa3", "mfa", "login/", True),
        ("django-passkeys", "passkeys", "login/", False),
        ("kagi", "kagi", "kagi/login/", True),
    ],
)
def test_django_plugin(keyway, server, plugin, login, is_second_factor):
    recipe = Recipe(keyway, server, sites.django_plugin(keyway, plugin))
    who = 'web "$site/who"'
    log_in = f'{who}; web -d username=alice {PASSWORD} "$site/{login}"'
    register_and_sign_in(recipe, who, log_in=log_in, before_signing_in=log_in if is_second_factor else "")


def test_django_two_factor_auth(keyway):
    recipe = Recipe(keyway, "django-two-factor-auth", sites.django_plugin(keyway, "two_factor"))
    log_in = f"""
        web "$site/account/login/"
        web -d login_view-current_step=auth -d auth-username=alice {PASSWORD.replace("'p", "'auth-p")} \
            "$site/account/login/" > page.html"""
    choose_method = """
        setup=$site/account/two_factor/setup/
        web "$setup"
        web -d setup_view-current_step=welcome "$setup"
        web -d setup_view-current_step=method -d method-method=webauthn "$setup" > page.html"""
    register_and_sign_in(
        recipe, 'web "$site/who"', log_in=log_in, before_registering=choose_method, before_signing_in=log_in
    )
