/* The operations of one bucket that are yet to be sent. */
#pragma once

#include "redis/batch.h"

struct backlog {
    struct op_queue upkeep;
    struct op_queue ordered;
    bool is_hurried; /* by any operation added since it was last empty */
};

void backlog_init(struct backlog *backlog);
void backlog_add(struct backlog *backlog, struct op *op);

/* Puts operations that were not applied back at the front, in their order. */
void backlog_take_back(struct backlog *backlog, struct op_queue *ops);

/* When the oldest was submitted, or NEVER. */
usec backlog_oldest(const struct backlog *backlog);

/* Moves to `ops` those submitted by `when`. */
void backlog_take_older(struct backlog *backlog, usec when, struct op_queue *ops);

/* Moves to `ops` as many as one batch should carry. If `is_idle`, it leaves half of much upkeep for
 * a second batch, so that the daemon can work on one while Redis runs the other. */
void backlog_take_batch(struct backlog *backlog, bool only_upkeep, bool is_idle,
                        struct op_queue *ops);
