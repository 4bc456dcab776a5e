#!/bin/bash
# A lockbroker client in bash alone, for hosts without the lockbroker program.
# Try it: bash lockbroker.sh NAME
set -euo pipefail

fail() {
    printf '%s\n' "$1" >&2
    exit 1
}

# Sends its words as one request. Leaves the OK line in $reply, or ends the script.
request() {
    local word
    for word; do
        [[ $word && $word != *[[:space:][:cntrl:]]* ]] ||
            fail "'$word' is empty or has a space or control character"
    done
    printf '%s\n' "$*" >&3
    read -r -t 70 reply <&3 || fail "the daemon did not answer"
    [[ $reply == OK* ]] || fail "$reply"
}

# Prints the field of $reply that has the key $1.
field() {
    local rest=${reply#*" $1="}
    printf '%s\n' "${rest%% *}"
}

name=${1:?usage: lockbroker.sh NAME}
server=${LOCKBROKER_SERVER:-127.0.0.1:7654}
host=${server%:*}
exec 3<>"/dev/tcp/${host//[][]/}/${server##*:}"

# Should the connection break unnoticed, the lock stays ours until its lease ends.
request HELLO LINGER 30s
request LOCK "$name" 30s WAIT 60s
echo "holding $name with fence $(field fence)" # the work, which must take under 30 s
request UNLOCK "$name"
