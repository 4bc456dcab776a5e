#include "core/queue.h"

#include "base/memory.h"
#include "core/acquire.h"
#include "core/hold.h"

#include <stdlib.h>

#define POLL (200 * MILLISECOND)
/* Gives the old holder's daemon time to say LOST first, even if it is a little late. */
#define AFTER_EXPIRY (15 * MILLISECOND)

enum {
    MAX_STRIDE = 64,
};

static struct queue *find(const struct core *core, const char *name)
{
    struct table_entry *entry = table_find(&core->queues, name, strlen(name));
    return entry ? CONTAINER_OF(entry, struct queue, by_name) : NULL;
}

static void poll_at(struct core *core, struct queue *queue, usec when)
{
    queue->poll_at = when;
    timers_set(&core->queue_timers, &queue->timer, when);
    core_tick_by(core, when);
}

static struct queue *queue_new(struct core *core, const struct hold *hold)
{
    size_t length = strlen(hold_name(hold));
    struct queue *queue = memory_zeroed(sizeof *queue + length + 1);
    memcpy(queue->name, hold_name(hold), length + 1);
    TAILQ_INIT(&queue->waiters);
    queue->shard = hold->shard;
    queue->stride = 1;
    queue->heard_at = core_now(core);
    table_add(&core->queues, &queue->by_name, queue->name, length);
    poll_at(core, queue, queue->heard_at + POLL);
    return queue;
}

static bool free_if_empty(struct core *core, struct queue *queue)
{
    if (queue->is_in_use || !TAILQ_EMPTY(&queue->waiters))
        return false;
    timers_set(&core->queue_timers, &queue->timer, NEVER);
    table_remove(&core->queues, &queue->by_name);
    free(queue);
    return true;
}

void queue_join(struct core *core, struct hold *hold, struct request *request)
{
    /* Already now: a wake-up can arrive before the reply that says "queued". */
    struct queue *queue = find(core, hold_name(hold));
    struct waiter *waiter = memory_zeroed(sizeof *waiter);
    waiter->queue = queue ? queue : queue_new(core, hold);
    waiter->hold = request->hold = hold;
    waiter->request = request;
    hold->waiter = waiter;
    TAILQ_INSERT_TAIL(&waiter->queue->waiters, waiter, link);
}

void queue_leave(struct core *core, struct waiter *waiter)
{
    struct queue *queue = waiter->queue;
    hold_tally(core, waiter->hold)->waiters -= waiter->ticket != 0;
    waiter->hold->waiter = NULL;
    waiter->request->hold = NULL;
    TAILQ_REMOVE(&queue->waiters, waiter, link);
    free(waiter);
    free_if_empty(core, queue);
}

bool queue_is_behind_another(const struct waiter *waiter)
{
    const struct waiter *first = TAILQ_FIRST(&waiter->queue->waiters);
    return first != waiter && first->ticket && first->hold->terms.kind == KIND_EXCLUSIVE;
}

/* Returns false if one of them was already asking. */
static bool claim_first(struct core *core, struct queue *queue, size_t count)
{
    bool all_asked = true;
    struct waiter *waiter = TAILQ_FIRST(&queue->waiters);
    if (core->shards[queue->shard].outage)
        return true;
    for (; waiter && count > 0; waiter = TAILQ_NEXT(waiter, link), count--) {
        if (waiter->hold->jobs == 0)
            acquire_claim(core, waiter->hold);
        else
            all_asked = false;
    }
    return all_asked;
}

void queue_wake(struct core *core, const char *name)
{
    struct queue *queue = find(core, name);
    if (queue && !claim_first(core, queue, queue->stride))
        queue->was_woken = true;
}

struct queue *queue_hear(struct core *core, struct waiter *waiter, const struct op *op)
{
    struct queue *queue = waiter->queue;
    const struct op_result *result = &op->result;
    queue->is_in_use = true;
    if (op->kind == OP_CLAIM)
        queue->is_failing = op_has_failed(op);
    queue->is_shaken |= queue->is_failing || result->has_rejoined;
    if (result->status != OP_OK && result->status != OP_QUEUED)
        return queue;

    queue->heard_at = core_now(core);
    queue->lease_end = result->left_ms > 0 ? result->sent + result->left_ms * MILLISECOND : 0;
    if (result->status == OP_OK) {
        if (op->terms->kind == KIND_EXCLUSIVE)
            queue->was_woken = false; /* this grant is what it was woken for */
        else if (queue->stride < MAX_STRIDE)
            queue->stride *= 2;
        return queue;
    }
    hold_tally(core, waiter->hold)->waiters += waiter->ticket == 0;
    waiter->ticket = result->value;
    if (op->kind == OP_CLAIM)
        queue->stride = 1;
    usec expiry = queue->heard_at + result->left_ms * MILLISECOND + AFTER_EXPIRY;
    if (result->left_ms >= 0 && expiry < queue->poll_at)
        poll_at(core, queue, expiry);
    return queue;
}

void queue_go_on(struct core *core, struct queue *queue)
{
    queue->is_in_use = false;
    if (free_if_empty(core, queue) || !queue->was_woken || queue->is_failing ||
        TAILQ_FIRST(&queue->waiters)->hold->jobs > 0)
        return;
    queue->was_woken = false;
    claim_first(core, queue, queue->stride);
}

void queue_on_timer(struct core *core, struct timer *timer, usec now)
{
    struct queue *queue = CONTAINER_OF(timer, struct queue, timer);
    poll_at(core, queue, now + POLL);
    /* A claim puts a waiter back in its place, should Redis have lost it. */
    bool asks_all = queue->is_shaken && !core->shards[queue->shard].outage;
    if (asks_all)
        queue->is_shaken = false;
    if (!claim_first(core, queue, asks_all ? SIZE_MAX : 1))
        queue->was_woken = true;
}

void queue_shake_all(struct core *core, unsigned shard)
{
    usec now = core_now(core);
    for (struct table_entry *entry = table_first(&core->queues); entry; entry = table_next(entry)) {
        struct queue *queue = CONTAINER_OF(entry, struct queue, by_name);
        if (queue->shard == shard) {
            queue->is_shaken = true;
            poll_at(core, queue, now);
        }
    }
}

const char *queue_outage(const struct core *core, const struct queue *queue)
{
    const char *outage = core->shards[queue->shard].outage;
    if (!outage && (queue->is_failing || core_now(core) - queue->heard_at > 3 * POLL))
        return "Redis was not answering when the wait ended";
    return outage;
}
