#include "redis/flight.h"

#include "base/memory.h"

#include <stdlib.h>

struct flight *flight_new(struct op_queue *ops, usec now, usec timeout)
{
    struct flight *flight = memory_zeroed(sizeof *flight);
    flight->sent = now;
    flight->deadline = NEVER;
    STAILQ_INIT(&flight->batch.ops);
    STAILQ_CONCAT(&flight->batch.ops, ops);
    struct op *op;
    STAILQ_FOREACH (op, &flight->batch.ops, link) {
        op->result = (struct op_result){.sent = now};
        flight->deadline = clock_earlier(flight->deadline, op->submitted + timeout);
        flight->batch.count++;
    }
    return flight;
}

void flight_free(struct flight *flight)
{
    free(flight->batch.mail);
    text_list_clear(&flight->batch.woken);
    text_list_clear(&flight->batch.errors);
    free(flight);
}

static bool is_promise(const struct op *op)
{
    return op->result.status == OP_OK &&
           (op->kind == OP_LOCK || op->kind == OP_CLAIM || op->kind == OP_RESUME || op->ttl_ms);
}

bool flight_has_promises(const struct flight *flight)
{
    const struct op *op;
    STAILQ_FOREACH (op, &flight->batch.ops, link) {
        if (is_promise(op))
            return true;
    }
    return false;
}

void flight_fail(struct flight *flight, enum op_status status, const char *why)
{
    struct text_list *errors = &flight->batch.errors;
    text_list_add(errors, why);
    struct op *op;
    STAILQ_FOREACH (op, &flight->batch.ops, link) {
        if (flight->stage == FLIGHT_SENT || is_promise(op)) {
            op->result.status = status;
            op->result.why = errors->items[errors->count - 1];
        }
    }
}

void flight_give_back(struct flight *flight, struct op_queue *ops)
{
    STAILQ_CONCAT(ops, &flight->batch.ops);
    flight->deadline = NEVER;
}

void flight_complete(struct op_queue *ops)
{
    while (!STAILQ_EMPTY(ops)) {
        struct op *op = STAILQ_FIRST(ops);
        STAILQ_REMOVE_HEAD(ops, link);
        op->done(op);
    }
}
