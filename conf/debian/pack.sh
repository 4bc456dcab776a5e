#!/bin/sh
# pack.sh VERSION WORK OUTPUT: makes a .deb in OUTPUT from what `make deb` has installed in
# WORK/debian/lockbroker.
set -eu
umask 022

version=$1
source=$(realpath "$(dirname "$0")")
output=$(realpath "$3")
cd "$2"
root=debian/lockbroker

strip --strip-unneeded "$root"/usr/bin/*
gzip -9n "$root"/usr/share/man/*/*

install -D -t "$root/DEBIAN" "$source/postinst" "$source/prerm" "$source/postrm"
echo /etc/lockbroker/lockbrokerd.conf > "$root/DEBIAN/conffiles"
cp "$source/control" debian/control
cat > debian/changelog << END
lockbroker ($version) unstable; urgency=medium

  * Built from source by make deb.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R)
END
dpkg-shlibdeps "$root"/usr/bin/*
dpkg-gencontrol -P"$root"
dpkg-deb --root-owner-group --build "$root" "$output"
