#!/busybox sh
# shellcheck shell=sh
# The guest's first process. Its root is this machine's files, read-only, under the unpacked packages, under a layer in
# memory that takes all writes. The kernel's command line gives $share, the one folder that both sides can write.
set -eu
: "${share:?}"
/busybox mkdir -p /bin /host /unpacked /memory /new
/busybox --install -s /bin
for module in /*.ko; do insmod "$module"; done

nine=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o $nine,ro,cache=loose host /host
mount -t 9p -o $nine,ro,cache=loose unpacked /unpacked
mount -t tmpfs -o mode=755 memory /memory
mkdir /memory/upper /memory/work
mount -t overlay -o lowerdir=/unpacked:/host,upperdir=/memory/upper,workdir=/memory/work root /new
mount -t 9p -o $nine share "/new$share"
mount -t proc proc /new/proc
mount -t sysfs sys /new/sys
mount -t devtmpfs dev /new/dev
mount -t tmpfs -o mode=755 run /new/run
mkdir /new/dev/shm /new/dev/pts
mount -t tmpfs shm /new/dev/shm
mount -t devpts pts /new/dev/pts
ln -s /proc/self/fd /new/dev/fd
ip link set lo up

# Each line on the second serial port names a script to start.
# shellcheck disable=SC2016
exec switch_root /new /bin/sh -c '
    export PATH=/usr/sbin:/usr/bin
    exec </dev/ttyS1
    stty -echo
    echo "guest ready"
    while read -r script; do setsid --fork sh "$script" </dev/null; done'
