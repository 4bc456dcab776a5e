/* What the core asks of the place where locks live, and what comes back.
 *
 * Names are divided among shards. A shard applies its operations in the order submitted, each at
 * most once, and never after it has applied a later one: whatever became of an operation, one
 * submitted behind it can undo it for good. */
#pragma once

#include "base/clock.h"
#include "base/token.h"
#include "store/terms.h"

#include <sys/queue.h>

enum op_kind {
    OP_LOCK,     /* one try, or with `max_waiters` an arrival in the queue */
    OP_CLAIM,    /* a waiter asks whether its turn has come */
    OP_WITHDRAW, /* undoes those two */
    OP_RELEASE,
    OP_EXTEND, /* the watchdog's renewal; it may shorten a lease that nobody was told of */
    OP_UPDATE, /* sets the count and renews; with neither, only looks */
    OP_RESUME,
    OP_INFO, /* these three go a page at a time */
    OP_LIST,
    OP_BREAK,
};

enum op_status {
    /* Answers, numbered as in lua/batch.lua. */
    OP_OK,
    OP_BUSY,
    OP_QUEUED,
    OP_CONFLICT,
    OP_FULL,
    OP_GONE,
    OP_DENIED,
    /* Failures. */
    OP_NOT_SENT, /* certainly not applied */
    OP_UNKNOWN,  /* no answer came */
    OP_FAILED,   /* an error, or too few replicas; perhaps applied in part */
};

enum {
    OP_LAST_TTL = -1,
    OP_CURSOR_SIZE = 48,
};

struct op_result {
    enum op_status status;
    const char *why; /* of a failure; valid only during `done` */
    usec sent;
    /* A grant's fence, a waiter's ticket, the holders' limit in a conflict, or the holds broken. */
    int64_t value;
    int64_t left_ms;   /* of the caller's lease, or of the one in its way; -1 if unknown */
    bool is_capped;    /* the lease ends at its MAXHOLD */
    bool has_rejoined; /* the queue had lost this waiter */
    int64_t count;
    struct terms terms; /* of a resumed hold, without MINHOLD and MAXHOLD */
};

/* Where a paged operation stands. Zeroed at the start; `cursor` is empty again at the end. */
struct op_page {
    char cursor[OP_CURSOR_SIZE];
    uint64_t epoch;
};

struct op {
    enum op_kind kind;
    unsigned shard;
    /* May pass other operations, also while its shard is in doubt. It must not be a grant. */
    bool is_upkeep;
    bool is_unhurried; /* may wait a moment for others to travel with */
    const char *name;  /* for OP_LIST, the prefix */
    const char *owner;
    const char *labels;
    const struct token *token;
    uint64_t session; /* unique among this daemon's holds; 0 to act on a KEEP hold by its token */
    const struct terms *terms;
    int64_t ttl_ms; /* to renew for: 0 for no renewal, or OP_LAST_TTL */
    union {
        int64_t max_waiters; /* OP_LOCK */
        int64_t ticket;      /* OP_CLAIM */
        int64_t count;       /* OP_UPDATE; 0 to leave it */
        int64_t fence;       /* OP_BREAK; 0 for all */
    };
    struct op_page *page;

    /* Exactly once, within redis.timeout, and never inside `submit`. */
    void (*done)(struct op *op);
    void (*item)(struct op *op, const struct item *item); /* for each of a page, before `done` */
    struct op_result result;

    /* The store's own. */
    usec submitted;
    STAILQ_ENTRY(op) link;
};

struct store_events {
    /* While a shard is down, its operations fail at once. `why` may be repeated, and is NULL
     * when it is up again. */
    void (*health)(void *context, unsigned shard, const char *why);
    /* Holds may have vanished. The shard runs nothing but upkeep until `trust`. */
    void (*doubt)(void *context, unsigned shard);
    /* A hold was broken or resumed elsewhere. The notice may come twice, or for an ended hold. */
    void (*removed)(void *context, unsigned shard, const struct token *token, uint64_t session,
                    int64_t fence);
    /* This daemon's first waiter for `name` should claim. */
    void (*wake)(void *context, const char *name);
    /* Notices are fetched more often for a shard with holds. */
    bool (*has_holds)(void *context, unsigned shard);
};

struct store {
    unsigned shards;
    unsigned (*shard_of)(const struct store *store, const char *name);
    /* `op`, and all that it points to, must last until `done`. */
    void (*submit)(struct store *store, struct op *op);
    void (*trust)(struct store *store, unsigned shard);

    /* Set by the core. */
    const struct store_events *events;
    void *context;
};

static inline bool op_has_failed(const struct op *op)
{
    return op->result.status >= OP_NOT_SENT;
}
