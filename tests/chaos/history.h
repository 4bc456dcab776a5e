/* What clients saw and what was done to them, on one monotonic clock. Each time errs on the safe
 * side: that of a request is read before it is sent, that of a reply after it has arrived. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    HISTORY_NAMES = 240,
    HISTORY_EVERY_DAEMON = -1,
};

enum attempt_kind {
    ATTEMPT_EXCLUSIVE,
    ATTEMPT_SHARED,
    ATTEMPT_SEMAPHORE,
    ATTEMPT_BREAK,
};

/* One LOCK and the hold it led to, or one BREAK. A time of 0 means that it did not happen. */
struct attempt {
    enum attempt_kind kind;
    int name;
    int limit;
    int client;
    int daemon;
    bool is_kept;
    bool may_be_dropped; /* at any time and unseen, as under HEARTBEAT */
    bool may_be_moved;   /* by a RESUME of its own that was never confirmed */
    bool was_busy;
    usec linger;
    usec min_hold;
    usec max_hold;

    usec sent;
    usec queued;      /* by now, INFO had shown it among the waiters */
    usec waits_until; /* its WAIT ends no sooner, nor was it cancelled sooner */
    usec answered;    /* for a BREAK, only by OK */
    int64_t fence;    /* 0 if not granted; for a BREAK, 0 means every hold */

    usec confirmed;   /* when the last request was sent that Redis then found it held for */
    usec lease_until; /* the latest sum of such a request's time and its ttl_ms, since `resumed` */
    usec unwarned;    /* at this time its daemon had not yet sent LOST */
    usec dropped;     /* the client ended its connection, and has not resumed since */
    usec resumed;     /* when the last successful RESUME was sent */
    usec released;    /* the last UNLOCK, or QUIT, was sent */
    usec gone;        /* the client learnt that it no longer holds it */
};

/* A span in which a daemon, or all of them, could not be expected to serve. */
struct upset {
    usec from;
    usec until;
    int daemon;
    bool loses_data; /* what Redis confirmed before `until` may be missing from `from` on */
};

struct history {
    struct attempt *attempts;
    size_t attempt_count;
    struct upset *upsets;
    size_t upset_count;
};

/* Returns the copies. */
struct attempt *history_add_attempts(struct history *history, const struct attempt *attempts,
                                     size_t count);

/* Returns its index. */
size_t history_add_upset(struct history *history, struct upset upset);

void history_clear(struct history *history);
