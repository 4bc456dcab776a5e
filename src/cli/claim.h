/* Asking for a lock, and waiting for it through the loss of a daemon. */
#pragma once

#include "base/token.h"
#include "cli/remote.h"

struct claim {
    const char *name;
    const struct args *args; /* those of FLAGS_OF_LOCKING apply */
    int64_t ttl_ms;
    bool keep;

    /* Of the grant. */
    char token[TOKEN_DIGITS + 1];
    int64_t fence;
    int64_t granted_ms;
    usec asked_at; /* when the LOCK that was granted went out */
};

enum exit_status claim_lock(struct claim *claim, struct remote *remote);
