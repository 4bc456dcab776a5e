/* One call of the script: the operations it carries, its bytes, and what its reply says. */
#pragma once

#include "base/text.h"
#include "redis/keys.h"
#include "store/store.h"

#include <hiredis/hiredis.h>

STAILQ_HEAD(op_queue, op);

/* Numbered as in lua/batch.lua. */
enum batch_verdict {
    BATCH_RAN,
    BATCH_LATE,   /* past its deadline, or overtaken */
    BATCH_BEHIND, /* Redis has no trace of the batch before it */
};

struct batch {
    struct op_queue ops;
    size_t count;
    uint64_t serial;
    uint64_t after;      /* the serial that must have run before it */
    int64_t deadline_ms; /* by Redis's clock; 0 for none */
    bool is_asking;      /* for a Cluster node that is still importing the slot */

    /* From the reply. */
    char *mail; /* NULL for none */
    struct text_list woken;
    struct text_list errors; /* that the results point to */
};

/* The EVALSHA command. The bytes last until the next call. */
const char *batch_encode(const struct batch *batch, const struct keys *keys, const char *stem,
                         const char *sha, size_t *size);

/* Reads the reply of a batch that ran into it and its operations, and passes on their items.
 * Returns what went wrong beside the operations, or NULL. */
const char *batch_decode(struct batch *batch, const struct keys *keys, const redisReply *reply);

/* Passes on the notices in the mail. False if it says that any hold may be gone. */
bool batch_deliver_mail(const struct batch *batch, const struct store *store, unsigned shard);
