#!/bin/sh
# pcscd.sh ROOT: runs the unpacked pcscd with virtual readers, logging every APDU.
# vpcd listens on every interface, unauthenticated: run this only in a private network namespace, or in the guest.
set -eu
root=$1
mkdir -p /run/pcscd /run/readers /run/drivers

# Without this, each APDU waits 40 ms for a delayed acknowledgement.
ip link set lo up
ip route change table local local 127.0.0.1 dev lo proto kernel scope host src 127.0.0.1 quickack 1 || true

# vpcd keeps its state in globals, so each reader needs its own copy. Each has two slots, on consecutive ports.
add_reader() {
    cp "$(find "$root/usr/lib/pcsc" -name 'libifdvpcd.so*' -type f)" "/run/drivers/$2.so"
    printf 'FRIENDLYNAME "%s"\nDEVICENAME /dev/null:%s\nCHANNELID %s\nLIBPATH /run/drivers/%s.so\n\n' \
        "$1" "$2" "$2" "$2" >>/run/readers/vpcd
}
: >/run/readers/vpcd
add_reader "Virtual PCD" 35963
add_reader "Yubico YubiKey OTP+FIDO+CCID" 35965

set -- --foreground --apdu --info --config /run/readers
if pcscd --help | grep -q disable-polkit; then set -- "$@" --disable-polkit; fi
exec pcscd "$@"
