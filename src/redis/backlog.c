#include "redis/backlog.h"

#include <sys/param.h>

/* A full batch holds Redis for a millisecond or two. */
enum {
    BATCH_WEIGHT = 256,
    PAGE_WEIGHT = 128,
    LEAST_HALF = 16,
};

void backlog_init(struct backlog *backlog)
{
    STAILQ_INIT(&backlog->upkeep);
    STAILQ_INIT(&backlog->ordered);
}

void backlog_add(struct backlog *backlog, struct op *op)
{
    backlog->is_hurried =
        !op->is_unhurried || (backlog->is_hurried && backlog_oldest(backlog) != NEVER);
    struct op_queue *queue = op->is_upkeep ? &backlog->upkeep : &backlog->ordered;
    STAILQ_INSERT_TAIL(queue, op, link);
}

static struct op *take_first(struct op_queue *queue)
{
    struct op *op = STAILQ_FIRST(queue);
    STAILQ_REMOVE_HEAD(queue, link);
    return op;
}

void backlog_take_back(struct backlog *backlog, struct op_queue *ops)
{
    STAILQ_CONCAT(ops, &backlog->upkeep);
    STAILQ_CONCAT(ops, &backlog->ordered);
    while (!STAILQ_EMPTY(ops))
        backlog_add(backlog, take_first(ops));
}

static usec oldest_in(const struct op_queue *queue)
{
    return STAILQ_EMPTY(queue) ? NEVER : STAILQ_FIRST(queue)->submitted;
}

usec backlog_oldest(const struct backlog *backlog)
{
    return clock_earlier(oldest_in(&backlog->upkeep), oldest_in(&backlog->ordered));
}

static void take_older(struct op_queue *queue, usec when, struct op_queue *ops)
{
    while (oldest_in(queue) <= when) {
        struct op *op = take_first(queue);
        STAILQ_INSERT_TAIL(ops, op, link);
    }
}

void backlog_take_older(struct backlog *backlog, usec when, struct op_queue *ops)
{
    take_older(&backlog->upkeep, when, ops);
    take_older(&backlog->ordered, when, ops);
}

/* Returns the weight taken. */
static int take_weight(struct op_queue *queue, int room, struct op_queue *ops)
{
    int weight = 0;
    while (weight < room && !STAILQ_EMPTY(queue)) {
        struct op *op = take_first(queue);
        STAILQ_INSERT_TAIL(ops, op, link);
        weight += op->page ? PAGE_WEIGHT : 1;
    }
    return weight;
}

static int half_of(const struct op_queue *queue)
{
    int count = 0;
    const struct op *op;
    STAILQ_FOREACH (op, queue, link)
        count++;
    return MAX(LEAST_HALF, (count + 1) / 2);
}

void backlog_take_batch(struct backlog *backlog, bool only_upkeep, bool is_idle,
                        struct op_queue *ops)
{
    /* Neither queue starves the other. */
    bool shares = !only_upkeep && !STAILQ_EMPTY(&backlog->ordered);
    int room = shares ? BATCH_WEIGHT / 2 : BATCH_WEIGHT;
    if (is_idle)
        room = MIN(room, half_of(&backlog->upkeep));
    int taken = take_weight(&backlog->upkeep, room, ops);
    if (shares)
        take_weight(&backlog->ordered, BATCH_WEIGHT - taken, ops);
}
