/* This daemon's waiters for one name, in their order in Redis. Only the first ones ask Redis: when
 * woken, when the lease in their way ends, and by a slow poll in case a wake-up was lost. */
#pragma once

#include "core/state.h"

struct waiter {
    struct queue *queue;
    struct hold *hold;
    struct request *request;
    int64_t ticket; /* 0 until Redis has queued it */
    unsigned late_grants;
    TAILQ_ENTRY(waiter) link;
};

struct queue {
    struct table_entry by_name;
    TAILQ_HEAD(, waiter) waiters;
    struct timer timer;
    usec poll_at;
    usec heard_at;  /* Redis's last answer */
    usec lease_end; /* of the holder, as last heard; 0 if unknown */
    unsigned shard;
    unsigned stride; /* how many claim at once; it grows while they all get in */
    bool was_woken;  /* while a claim was on its way, which may have come too early */
    bool is_shaken;  /* Redis may have lost waiters */
    bool is_failing; /* the last claim got no answer */
    bool is_in_use;  /* between queue_hear and queue_go_on */
    char name[];
};

void queue_join(struct core *core, struct hold *hold, struct request *request);
void queue_leave(struct core *core, struct waiter *waiter);

/* True if it cannot be granted before another waiter of this daemon has come and gone. */
bool queue_is_behind_another(const struct waiter *waiter);

/* Takes note of the result of a waiter's operation. queue_go_on must follow, once the waiter has
 * been dealt with. */
struct queue *queue_hear(struct core *core, struct waiter *waiter, const struct op *op);
void queue_go_on(struct core *core, struct queue *queue);

/* Has the first waiters for `name`, if there are any, claim now. */
void queue_wake(struct core *core, const char *name);

void queue_on_timer(struct core *core, struct timer *timer, usec now);
void queue_shake_all(struct core *core, unsigned shard);

/* Why the lock cannot be called busy, or NULL if Redis has lately said that it is. */
const char *queue_outage(const struct core *core, const struct queue *queue);
