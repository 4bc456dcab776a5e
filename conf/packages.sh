#!/bin/sh
# The Debian and Ubuntu packages that each make target needs. Each is looked for by what it
# provides, so one that was installed some other way counts too.
#
#   packages.sh check GROUP...     names those that are missing, and fails
#   packages.sh install GROUP...   installs those that are missing
set -eu

program() {
    PATH=$PATH:/usr/sbin:/sbin command -v "$1" > /dev/null
}

library() {
    pkg-config --exists "$1" 2> /dev/null
}

header() {
    # shellcheck disable=SC2086 # both may hold several words
    echo "#include <$1>" | ${CC:-cc} ${CPPFLAGS:-} -E - > /dev/null 2>&1
}

missing_for() {
    case $1 in
    build)
        header stdio.h || echo gcc libc6-dev
        program pkg-config || echo pkg-config
        library libevent_openssl || echo libevent-dev
        library hiredis || echo libhiredis-dev
        library libconfig || echo libconfig-dev
        library openssl || echo libssl-dev
        library libsodium || echo libsodium-dev
        header uthash.h || echo uthash-dev
        ;;
    run)
        program redis-server || program valkey-server || echo redis-server
        library libsystemd || echo libsystemd-dev
        ;;
    test)
        library check || echo check
        program "${REDIS_SERVER:-redis-server}" || echo redis-server
        program nc || echo netcat-openbsd
        program telnet || echo telnet
        program tmux || echo tmux
        program openssl || echo openssl
        ;;
    test-full)
        missing_for deb
        program git || echo git
        program ip || echo iproute2
        program faketime || echo faketime
        program promtool || echo prometheus
        program systemd-analyze || echo systemd
        program groff || echo groff-base
        program ps || echo procps
        program javac || echo default-jdk-headless
        /usr/bin/python3 -c 'import redis' 2> /dev/null || echo python3-redis
        ;;
    bench | bench-scale)
        program python3 || echo python3
        program poolcounterd || echo poolcounter
        ;;
    lint)
        for tool in clang-format clang-tidy shellcheck mypy; do
            program $tool || echo $tool
        done
        program luacheck || echo lua-check
        ;;
    fuzz)
        program clang || echo clang
        ls "$(clang --print-runtime-dir 2> /dev/null)"/libclang_rt.fuzzer* > /dev/null 2>&1 ||
            echo libclang-rt-dev
        ;;
    deb)
        program dpkg-shlibdeps || echo dpkg-dev
        library libsystemd || echo libsystemd-dev
        ;;
    esac
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    else
        sudo "$@"
    fi
}

action=$1
shift
missing=$(for group; do missing_for "$group"; done | sort -u | paste -s -d ' ' -)
[ -n "$missing" ] || exit 0

echo "Missing packages: $missing" >&2
if [ "$action" = check ]; then
    [ "$1" = deb ] && goals="deps deb" || goals=deps
    echo "On Debian or Ubuntu, \`make $goals\` installs them." >&2
    exit 1
elif ! program apt-get; then
    echo "These are Debian's names; install their equivalents on this system." >&2
    exit 1
elif [ "$(id -u)" != 0 ] && ! program sudo; then
    echo "There is no sudo. As root, run: apt-get install $missing" >&2
    exit 1
fi

# One unreachable source fails the update, though the others may have all that is needed.
as_root apt-get update || true
# shellcheck disable=SC2086 # a list of words
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $missing
