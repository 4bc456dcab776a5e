/* Makes up LOCK requests. */
#pragma once

#include "chaos/history.h"

#define PLAN_NAME_FORMAT "chaos/%d"

enum {
    PLAN_BROKEN_NAME = 5,   /* the only one of which every hold is ever broken at once */
    PLAN_QUEUED_NAMES = 48, /* those on which long waits are made */
    PLAN_FOREVER = -1,
    PLAN_LONG_TTL_MS = 3600000, /* so long that a lock stranded with it stays to be found */
};

struct plan {
    int name;
    enum attempt_kind kind;
    int limit;
    int ttl_ms;
    int wait_ms;
    int min_hold_ms;
    int max_hold_ms;
    bool is_auto;
    bool is_kept;
};

struct plan_text {
    char text[160];
};

/* A hasty plan avoids the crowded names and hardly waits. Without some owners that make only such
 * plans, all would soon stand in the queues of the few locks that a fault has left taken. */
struct plan plan_make(bool is_hasty, bool has_long_leases);

/* What follows the name in the request, but for OWNER. */
struct plan_text plan_options(const struct plan *plan);
