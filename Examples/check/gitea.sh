#!/bin/sh
# Gitea's own pages, with sign-up open:
#   keyway check --origin http://localhost:3000 -- ./gitea.sh http://localhost:3000
# A sign-in that names the account is the second factor, after the password.
site=$1/user keys=/settings/security/webauthn user="user_name=$KEYWAY_ACCOUNT&password=only-for-keyway-check"
cd "$KEYWAY_VISITOR" || exit 2
call() { # PATH [BODY]. The answer goes to the file "reply".
    status=$(curl -sS -b jar -c jar -o reply -w '%{http_code}' \
        -H "X-Csrf-Token: $(grep -s _csrf jar | cut -f7)" "$site$1" ${2:+-d "$2"}) || exit 2
    case $status in 2??) ;; 429 | 5??) echo "HTTP $status" >&2; exit 2 ;; *) return 1 ;; esac
}
case $2,$KEYWAY_ACCOUNT in
begin-registration,*) call /sign_up "$user&retype=only-for-keyway-check&email=$KEYWAY_ACCOUNT@example.com" || call /settings
    call $keys/request_register "name=key$$" && cat reply ;;
finish-registration,*) call $keys/register @- ;;
begin-sign-in,) call /webauthn/passkey/assertion && cat reply ;;
begin-sign-in,*) ! call /login "$user" && call /webauthn/assertion && cat reply ;; # A right password gets a redirect.
finish-sign-in,*) [ -z "$KEYWAY_ACCOUNT" ] && route=passkey/login || route=assertion
    call "/webauthn/$route" @- && call /settings && sed -n 's/.*id="username".* value="\([^"]*\)".*/\1/p' reply ;;
esac
