#!/bin/sh
# Flask-Security's JSON API, with SECURITY_WEBAUTHN and SECURITY_REGISTERABLE on, and CSRF tokens off:
#   keyway check --origin http://localhost:5000 -- ./flask-security.sh http://localhost:5000
# The user model's get_security_payload must give the e-mail address, which tells who signed in.
site=$1 email=${KEYWAY_ACCOUNT:+$KEYWAY_ACCOUNT@example.com} password='"only for keyway check"'
cd "$KEYWAY_VISITOR" || exit 2
call() { # PATH [BODY]. The answer goes to the file "reply".
    status=$(curl -sS -b jar -c jar -o reply -w '%{http_code}' "$site$1" --json "$2") || exit 2
    case $status in 2??) ;; 429 | 5??) echo "HTTP $status" >&2; exit 2 ;; *) return 1 ;; esac
}
begin() { call "$@" && jq -r .response.wan_state reply >state && cat reply; }
finish() { call "$1/$(cat state 2>/dev/null || echo none)" "$(jq -Rs '{credential: .}')"; }
case $2 in
begin-registration) call /register "{\"email\": \"$email\", \"password\": $password, \"password_confirm\": $password}"
    begin /wan-register "{\"name\": \"key $$\", \"usage\": \"first\"}" ;;
finish-registration) finish /wan-register ;;
begin-sign-in) begin /wan-signin "{\"identity\": \"$email\"}" ;;
finish-sign-in) finish /wan-signin && jq -r '.response.user.email | rtrimstr("@example.com")' reply ;;
esac
