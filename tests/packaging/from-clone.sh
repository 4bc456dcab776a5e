#!/bin/sh
# from-clone.sh WORK: installs from a git URL under a prefix, and takes a lock with the clone gone.
set -eux
work=$1
prefix=$work/prefix
url=file://$PWD

git clone --quiet "$url" "$work/clone"
make -s -j2 -C "$work/clone" install PREFIX="$prefix" SYSTEMD= CFLAGS=-O0
echo "listen = \"unix:$work/socket\";" > "$prefix/etc/lockbroker/lockbrokerd.conf"
make -s -C "$work/clone" install PREFIX="$prefix" SYSTEMD=
rm -rf "$work/clone"
grep -q "^ExecStart=$prefix/bin/lockbrokerd -c $prefix/etc/" "$prefix"/lib/systemd/system/*.service

"$prefix/bin/lockbrokerd" -c "$prefix/etc/lockbroker/lockbrokerd.conf" --data-dir "$work/data" &
daemon=$!
trap 'kill $daemon' EXIT
timeout 20 sh -c "until [ -S '$work/socket' ]; do sleep 0.05; done"
"$prefix/bin/lockbroker" -s "unix:$work/socket" run a -- printenv LOCKBROKER_FENCE

make -s uninstall PREFIX="$prefix"
test "$(find "$prefix" -type f)" = "$prefix/etc/lockbroker/lockbrokerd.conf"
