#!/bin/bash
# Fails if a file in src/ includes a header from a folder that its own folder may not use.
set -euo pipefail

declare -A may_use=(
    [base]=""
    [wire]="base"
    [store]="base"
    [net]="base"
    [core]="base store"
    [redis]="base store net"
    [server]="base store net wire core"
    [metrics]="base store net wire core redis server"
    [daemon]="base store net wire core redis server metrics"
    [cli]="base net wire"
)

status=0
while IFS=: read -r file line directive; do
    folder=${file#src/}
    folder=${folder%%/*}
    used=${directive#*\"}
    used=${used%%/*}
    if [[ " $folder ${may_use[$folder]-} " != *" $used "* ]]; then
        echo "$file:$line: src/$folder may not use src/$used; see $0" >&2
        status=1
    fi
done < <(grep -rn '^#include ".*/' src)
exit "$status"
