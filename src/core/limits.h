/* The settings that bound locks. */
#pragma once

#include <stdint.h>

enum {
    TTL_MIN_MS = 10,
    TTL_MIN_AUTO_MS = 300,
};

struct limits {
    int64_t default_ttl_ms;
    int64_t max_ttl_ms;
    int64_t max_waiters; /* for one name, across all daemons */
    int64_t max_holds;   /* holds and waits of one connection */
};
