# shellcheck shell=sh
# What the scripts that boot.sh runs have in common.
trap 'journalctl --no-pager --unit lockbrokerd' EXIT

eventually() {
    tries=300
    until "$@"; do
        tries=$((tries - 1))
        [ $tries -gt 0 ] || return 1
        sleep 0.1
    done
}

property() {
    systemctl show --value --property "$1" lockbrokerd
}

# answers REQUESTS PATTERN [NC_ARGUMENT...]
answers() {
    requests=$1
    pattern=$2
    shift 2
    [ $# -gt 0 ] || set -- 127.0.0.1 7654
    printf '%b\n' "$requests" | nc -N -w 20 "$@" | grep "$pattern"
}

logged() {
    journalctl --unit lockbrokerd --priority "$1..$1" --output cat | grep "^$2"
}
