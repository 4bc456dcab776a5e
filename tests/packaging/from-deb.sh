#!/bin/sh
# from-deb.sh WORK: builds the package and tries it on a booted system.
set -eux
work=$1

mkdir "$work/payload"
make -s -j2 deb BUILD="$work/build"
cp "$work"/build/lockbroker_*.deb "$work/payload/lockbroker.deb"
exec sh tests/packaging/boot.sh "$work" tests/packaging/inside-deb.sh
