#!/bin/sh
# driver.sh URL VERB: the driver of the stand-in relying party, for `keyway check`.
case $2 in begin-*) body= ;; *) body=@- ;; esac
jar=$KEYWAY_VISITOR/cookies
reply=$(curl -sS --noproxy '*' -b "$jar" -c "$jar" -H Expect: -d "$body" -w '%{http_code}' "$1/$2?account=$KEYWAY_ACCOUNT")
printf '%s\n' "${reply%???}"
case $reply in *200) exit 0 ;; *400) exit 1 ;; *) exit 2 ;; esac
