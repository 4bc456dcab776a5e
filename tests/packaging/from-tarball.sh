#!/bin/sh
# from-tarball.sh WORK: builds from the tarball, and tries what it installs on a booted system.
set -eux
work=$1

make -s dist BUILD="$work"
mkdir "$work/unpacked"
tar -xf "$work"/lockbroker-*.tar.gz -C "$work/unpacked"
make -s -j2 -C "$work"/unpacked/lockbroker-* install DESTDIR="$work/payload/tree" CFLAGS=-O0
exec sh tests/packaging/boot.sh "$work" tests/packaging/inside-tarball.sh
