#!/bin/bash
# Fails if a file in src/ includes a header that its folder may not use.
set -euo pipefail

declare -A may_use=(
    [base]=""
    [wire]="base core/request.h core/limits.h store/terms.h" # plain types and constants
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
    header=${directive#*\"}
    header=${header%%\"*}
    allowed=" $folder ${may_use[$folder]-} "
    if [[ $allowed != *" ${header%%/*} "* && $allowed != *" $header "* ]]; then
        echo "$file:$line: src/$folder may not use $header; see $0" >&2
        status=1
    fi
done < <(grep -rn '^#include ".*/' src)
exit "$status"
