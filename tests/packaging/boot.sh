#!/bin/sh
# boot.sh WORK SCRIPT: boots systemd in namespaces of its own, on a throwaway copy of this system
# without its services, network or home directories, and runs SCRIPT there. WORK/payload appears
# as /payload. Needs root.
set -eu
work=$1
root=$work/root

boot_in_own_cgroup() {
    cp "$1" "$work/payload/script.sh"
    cp "$(dirname "$0")/inside.sh" "$work/payload"
    : > "$work/payload/log"
    group=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)$(sed -n 's/^0:://p' /proc/self/cgroup)
    group=$(mktemp -d "$group/lockbroker-test-XXXXXX")
    # shellcheck disable=SC2016 # the inner shell expands these
    sh -c 'echo $$ > "$0/cgroup.procs" && exec "$@"' "$group" timeout -s KILL 120 \
        unshare --kill-child --pid --fork --mount --net --uts --ipc --cgroup \
        sh "$0" "$work" --as-init || true
    cat "$work/payload/log"
    find "$group" -depth -type d -exec rmdir {} +
    test -e "$work/payload/passed"
}

make_root() {
    mkdir "$root"
    mount -t tmpfs -o mode=755 root "$root"
    cd "$root"
    mkdir -p dev proc sys run tmp payload old var/tmp var/log
    for directory in usr etc var/lib/dpkg; do
        mkdir -p "$directory" ".upper/$directory" ".work/$directory"
        mount -t overlay overlay "$directory" \
            -o "lowerdir=/$directory,upperdir=.upper/$directory,workdir=.work/$directory"
    done
    cp -P /bin /sbin /lib .
    [ ! -e /lib64 ] || cp -P /lib64 .
    chmod 1777 tmp var/tmp
    mount --bind "$work/payload" payload
    mount -t tmpfs -o mode=755 dev dev
    cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev
    mkdir dev/pts dev/shm
    mount -t devpts -o newinstance devpts dev/pts
    ln -s pts/ptmx dev/ptmx
    mount -t proc proc proc
    mount --bind -o ro proc/sys proc/sys
    mount -t sysfs -o ro sysfs sys
    mount -t cgroup2 cgroup2 sys/fs/cgroup
    pivot_root . old
    umount --lazy /old
}

# Runs after make_root, so it changes only the copy.
replace_units() {
    test -e /payload/script.sh
    units=/usr/lib/systemd/system
    cp "$units/systemd-journald.service" "$units/systemd-journald.socket" /tmp
    rm -rf "$units" /etc/systemd/system /usr/local/lib/systemd /usr/lib/systemd/system-generators \
        /usr/sbin/policy-rc.d /etc/dpkg/dpkg.cfg.d
    mkdir "$units" /etc/systemd/system
    mv /tmp/systemd-journald.* "$units"
    for target in sysinit basic sockets multi-user network-online shutdown; do
        echo '[Unit]' > "$units/$target.target"
    done
    cat > "$units/test.service" << END
[Unit]
Wants=systemd-journald.service
After=systemd-journald.service
SuccessAction=exit-force
FailureAction=exit-force
[Service]
ExecStart=/bin/sh -eux -c '. /payload/inside.sh; . /payload/script.sh; touch /payload/passed'
StandardOutput=append:/payload/log
END
}

if [ "$2" = --as-init ]; then
    [ $$ = 1 ]
    make_root
    replace_units
    exec env -i container=lockbroker-test /usr/lib/systemd/systemd --unit=test.service
fi
boot_in_own_cgroup "$2"
