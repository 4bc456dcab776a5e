#include "core/client.h"

#include "base/memory.h"
#include "core/acquire.h"
#include "core/answer.h"
#include "core/hold.h"
#include "core/listing.h"
#include "core/queue.h"
#include "core/receipt.h"
#include "core/release.h"
#include "core/turn.h"

struct client *client_new(struct core *core, const struct client_events *events, void *context)
{
    struct client *client = memory_zeroed(sizeof *client);
    client->core = core;
    client->events = events;
    client->context = context;
    client->labels = labels_new("");
    STAILQ_INIT(&client->receipts);
    return client;
}

static void leave_behind(struct client *client, struct hold *hold, enum client_ending ending)
{
    struct core *core = client->core;
    if (hold->state == HOLD_ACQUIRING) {
        acquire_abandon(core, hold);
    } else if (hold->state == HOLD_RESUMING || ending == CLIENT_LEFT) {
        hold_end(core, hold, HOLD_OVER);
    } else if (ending == CLIENT_DROPPED && client->linger_ms > 0) {
        hold_disown(hold);
        hold->linger_end = core_now(core) + client->linger_ms * MILLISECOND;
    } else {
        hold_give_up(core, hold);
    }
    turn_settle(core, hold);
}

void client_close(struct client *client, enum client_ending ending)
{
    release_stop_quit(client, NULL);
    struct request *request;
    while ((request = LIST_FIRST(&client->requests))) {
        if (request->listing)
            listing_abandon(request->listing);
        if (request->hold && !request->is_in_line)
            queue_leave(client->core, request->hold->waiter);
        answer_never(request);
    }
    receipt_cancel_all(client);
    struct table_entry *entry;
    while ((entry = table_first(&client->holds)))
        leave_behind(client, CONTAINER_OF(entry, struct hold, by_name), ending);
    client->events = NULL;
    release_free_client(client);
}

void client_set_labels(struct client *client, const char *labels)
{
    labels_drop(client->labels);
    client->labels = labels_new(labels);
}

void client_set_linger(struct client *client, int64_t linger_ms)
{
    client->linger_ms = linger_ms;
}

void client_submit(struct client *client, struct request *request)
{
    request->client = client;
    request->started = core_now(client->core);
    request->gives_up = request->wait_ms == WAIT_FOREVER
                            ? NEVER
                            : request->started + request->wait_ms * MILLISECOND;
    LIST_INSERT_HEAD(&client->requests, request, of_client);
    switch (request->kind) {
    case REQUEST_INFO:
    case REQUEST_LIST:
    case REQUEST_BREAK:
        listing_start(request);
        break;
    case REQUEST_QUIT:
        release_quit(request);
        break;
    default:
        if (!answer_if_too_long(request, "a ttl", request->terms.ttl_ms) &&
            !answer_if_too_long(request, "a MINHOLD", request->terms.min_hold_ms))
            turn_start(request);
    }
}

bool client_may_overlap(const struct client *client, const struct request *earlier,
                        const struct request *next)
{
    /* A shard keeps its operations in order. At the limit, the earlier answer decides. */
    const struct core *core = client->core;
    bool is_simple =
        next->kind == REQUEST_LOCK || next->kind == REQUEST_UNLOCK || next->kind == REQUEST_RENEW;
    return earlier->is_last_step && is_simple &&
           earlier->job->op.shard == core_shard_of(core, next->name) &&
           (int64_t)table_count(&client->holds) < core->limits.max_holds;
}

static bool is_unanswered_wait(const struct request *request)
{
    return request->client && request->kind == REQUEST_LOCK && request->wait_ms > 0;
}

bool client_cancel(struct request *request)
{
    if (!is_unanswered_wait(request))
        return false;
    struct core *core = request->client->core;
    struct hold *hold = request->job ? request->job->hold : request->hold;
    if (request->is_in_line) {
        answer_busy(request, 0);
        return true;
    }
    if (hold->state != HOLD_ACQUIRING)
        return false; /* a re-entry, which does not wait */
    usec lease_end = hold->waiter ? hold->waiter->queue->lease_end : 0;
    acquire_abandon(core, hold);
    answer_busy(request, lease_end);
    turn_settle(core, hold);
    return true;
}

void client_stop_waiting(struct request *request)
{
    if (!is_unanswered_wait(request))
        return;
    request->gives_up = 0;
    if (request->hold && !request->is_in_line)
        turn_settle(request->client->core, request->hold);
}
