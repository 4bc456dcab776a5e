/* The core's insides.
 *
 *   client --by name and owner--> hold <--by token-- shard
 *     |                           ^  |
 *   request <------- job ---------'  '--> waiter <-- queue (one for each name)
 *
 * A hold is made for each LOCK that is not a re-entry, and outlives its client until Redis has
 * confirmed its release. A job is one operation in the store; it keeps its hold in memory, and
 * answers its request if that is still there. */
#pragma once

#include "base/table.h"
#include "base/timers.h"
#include "core/client.h"
#include "store/store.h"

/* Shared by a client and the holds that it took under them. */
struct labels {
    size_t users;
    char text[];
};

enum hold_state {
    HOLD_ACQUIRING,
    HOLD_RESUMING,
    HOLD_HELD,
    HOLD_ENDING, /* nobody has it, but Redis may not know yet */
    HOLD_OVER,   /* freed with its last job */
};

struct hold {
    struct table_entry by_name;
    struct table_entry by_token; /* while HELD */
    TAILQ_ENTRY(hold) due;
    TAILQ_HEAD(, request) line; /* requests that wait for the one before them */
    struct client *client;      /* NULL if it lingers or is KEEP; once ENDING, only for a QUIT */
    struct labels *labels;
    struct waiter *waiter;

    struct token token;
    struct terms terms;
    uint64_t session;
    int64_t fence;
    int64_t last_ttl_ms;
    usec granted;
    usec lease_end;  /* no later than in Redis */
    usec linger_end; /* NEVER while its client lives */
    usec retry_at;   /* no upkeep before this */
    struct timer timer;
    uint32_t count; /* the truth, of which Redis has a copy */
    uint16_t jobs;
    uint8_t shard;
    uint8_t tally;
    uint8_t state;

    bool is_indexed : 1; /* by name */
    bool is_due : 1;
    bool is_settling : 1;
    bool is_capped : 1;
    bool is_dirty : 1; /* Redis may have another count */
    bool is_renewal_unsure : 1;
    bool was_renewed : 1;
    bool needs_check : 1;
    bool is_checking : 1;
    bool is_releasing : 1;
    bool was_never_told : 1; /* its client knows of no grant */
    char key[];              /* the name, a NUL, the owner, a NUL */
};

struct job {
    struct op op;
    struct core *core;
    struct hold *hold;
    struct request *request; /* NULL if there is none, or no longer */
    void (*finish)(struct job *job);
    LIST_ENTRY(job) of_core;
};

struct shard {
    struct table holds;
    TAILQ_HEAD(, hold) due; /* holds that want upkeep */
    size_t due_count;
    size_t upkeep_jobs;
    size_t unchecked;
    char *outage; /* why the store is down, or NULL */
};

/* An OK that may not have been written yet. */
struct receipt {
    struct token token;
    unsigned shard;
    STAILQ_ENTRY(receipt) link;
};

struct client {
    struct core *core;
    const struct client_events *events; /* NULL once closed */
    void *context;
    struct labels *labels;
    int64_t linger_ms;
    struct table holds;
    LIST_HEAD(, request) requests;
    STAILQ_HEAD(, receipt) receipts;
    size_t in_line;
    size_t resting_listings;

    struct request *quit;
    size_t releases_left; /* of a QUIT; a closed client stays in memory for them */
    LIST_ENTRY(client) quitting;
};

struct core {
    struct store *store;
    struct core_clock clock;
    struct limits limits;
    struct stats stats;
    struct shard *shards;
    unsigned shard_count;
    struct table queues;
    struct timers hold_timers;
    struct timers queue_timers;
    usec alarm;
    uint64_t last_session;
    size_t ending;
    size_t ending_by_token;
    LIST_HEAD(, job) jobs;
    LIST_HEAD(, listing) listings;
    LIST_HEAD(, client) quitting;
};

static inline usec core_now(const struct core *core)
{
    return core->clock.now(core->clock.context);
}

static inline unsigned core_shard_of(const struct core *core, const char *name)
{
    return core->store->shard_of(core->store, name);
}

/* Has core_tick run by `when`. It may run for nothing, which is cheaper than moving the alarm. */
static inline void core_tick_by(struct core *core, usec when)
{
    if (when < core->alarm) {
        core->alarm = when;
        core->clock.wake_at(core->clock.context, when);
    }
}
