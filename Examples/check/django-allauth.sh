#!/bin/sh
# django-allauth's headless API, with passkey login on, and e-mail verification and rate limits off:
#   keyway check --origin http://localhost:8000 -- ./django-allauth.sh http://localhost:8000
# A sign-in that names the account is the second factor, after the password.
api=$1/_allauth/browser/v1 user="{\"username\": \"$KEYWAY_ACCOUNT\", \"password\": \"only for keyway check\"}"
cd "$KEYWAY_VISITOR" || exit 2
call() { # PATH [BODY]. The answer goes to the file "reply".
    status=$(curl -sS -b jar -c jar -o reply -w '%{http_code}' \
        -H "X-CSRFToken: $(grep -s csrftoken jar | cut -f7)" "$api$1" ${2:+--json "$2"}) || exit 2
    case $status in 2??) ;; 429 | 5??) echo "HTTP $status" >&2; exit 2 ;; *) return 1 ;; esac
}
[ -e jar ] || call /auth/session
[ -z "$KEYWAY_ACCOUNT" ] && route=/auth/webauthn/login || route=/auth/webauthn/authenticate
case $2 in
begin-registration) call /auth/signup "$user"; call /auth/reauthenticate "$user"
    call '/account/authenticators/webauthn?passwordless' && cat reply ;;
finish-registration) call /account/authenticators/webauthn "{\"credential\": $(cat)}" ;;
begin-sign-in) [ -z "$KEYWAY_ACCOUNT" ] || call /auth/login "$user"; call "$route" && cat reply ;;
finish-sign-in) call "$route" "{\"credential\": $(cat)}" && jq -r .data.user.username reply ;;
esac
