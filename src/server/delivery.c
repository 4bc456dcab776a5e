#include "server/delivery.h"

#include "base/memory.h"
#include "server/exchange.h"

static struct exchange *exchange_of(struct request *request)
{
    return CONTAINER_OF(request, struct exchange, command.request);
}

static struct exchange_list *list_of(struct pipeline *pipeline, const struct exchange *exchange)
{
    return exchange->command.tag || exchange->is_silent ? &pipeline->any_order
                                                        : &pipeline->in_order;
}

void delivery_submit(struct pipeline *pipeline, struct exchange *exchange)
{
    struct command *command = &exchange->command;
    if (pipeline->waits_are_stopped)
        command->request.wait_ms = 0;
    if (command->tag)
        table_add(&pipeline->tags, &exchange->by_tag, command->tag, strlen(command->tag));
    /* The core bounds waits. Counting them here too would keep a CANCEL from getting through. */
    exchange->is_wait = command->tag && command->request.wait_ms;
    pipeline->running += !exchange->is_wait;
    pipeline->listings += exchange_is_listing(exchange);
    TAILQ_INSERT_TAIL(list_of(pipeline, exchange), exchange, link);
    client_submit(pipeline->session.client, &command->request);
}

static void retire(struct pipeline *pipeline, struct exchange *exchange)
{
    if (pipeline->cursor == exchange)
        pipeline->cursor = TAILQ_NEXT(exchange, link);
    TAILQ_REMOVE(list_of(pipeline, exchange), exchange, link);
    pipeline->listings -= exchange_is_listing(exchange);
    pipeline->running -= !exchange->is_wait;
    if (exchange->command.tag)
        table_remove(&pipeline->tags, &exchange->by_tag);
}

static void conclude(struct pipeline *pipeline, struct exchange *exchange)
{
    struct buffer *output = &pipeline->session.output;
    retire(pipeline, exchange);
    bool stands = exchange->is_silent || exchange_reply(exchange, output);
    /* The client was told it failed, yet the watchdog may be keeping the hold alive. */
    if (!stands && exchange_is(exchange, VERB_LOCK)) {
        struct exchange *undo = exchange_new_undo(exchange);
        TAILQ_INSERT_TAIL(&pipeline->lapsed, undo, link);
    }
    if (stands && exchange->command.request.answer.needs_receipt) {
        exchange->reply_ends = pipeline->sent + buffer_size(output);
        TAILQ_INSERT_TAIL(&pipeline->unsent, exchange, link);
    } else {
        exchange_free(exchange);
    }
}

static void on_answered(void *context, struct request *request)
{
    struct pipeline *pipeline = context;
    struct exchange *exchange = exchange_of(request);
    bool is_hand_over = request->answer.is_hand_over;
    if (list_of(pipeline, exchange) == &pipeline->any_order) {
        conclude(pipeline, exchange);
    } else if (exchange != TAILQ_FIRST(&pipeline->in_order)) {
        exchange_hold_back(exchange);
    } else {
        do {
            struct exchange *following = TAILQ_NEXT(exchange, link);
            conclude(pipeline, exchange);
            exchange = following;
        } while (exchange && exchange->is_answered);
    }
    if (is_hand_over) /* ahead of the turn's other replies: the lock is idle until it arrives */
        pipeline->hooks->flush(pipeline->context);
    pipeline->hooks->wake(pipeline->context);
}

static void on_item(void *context, struct request *request, const struct item *item)
{
    struct pipeline *pipeline = context;
    struct exchange *exchange = exchange_of(request);
    if (item->role == ITEM_LOCK && !access_covers(&pipeline->session.access, item->name))
        return;
    exchange->items.of[item->role]++;
    reply_item(&pipeline->session.output, exchange->command.tag, item);
    pipeline->hooks->wake(pipeline->context);
}

static bool on_has_room(void *context)
{
    struct pipeline *pipeline = context;
    if (pipeline_has_room(pipeline))
        return true;
    pipeline->listing_rests = true;
    return false;
}

static void on_lost(void *context, const char *name, const char *owner, int64_t fence,
                    enum loss why)
{
    struct pipeline *pipeline = context;
    bool is_known = true;
    struct exchange *exchange = NULL;
    TAILQ_FOREACH (exchange, &pipeline->in_order, link) {
        if (exchange_revoke(exchange, name, owner, fence))
            is_known = false;
    }
    if (!is_known || !pipeline->session.wants_events)
        return;
    reply_lost(&pipeline->session.output, name, owner, fence, stats_loss_name(why));
    pipeline->hooks->flush(pipeline->context);
    pipeline->hooks->wake(pipeline->context);
}

const struct client_events delivery_events = {
    .answered = on_answered,
    .item = on_item,
    .has_room = on_has_room,
    .lost = on_lost,
};

void delivery_give_receipts(struct pipeline *pipeline)
{
    struct exchange *exchange = TAILQ_FIRST(&pipeline->unsent);
    while (exchange && exchange->reply_ends <= pipeline->sent) {
        struct exchange *following = TAILQ_NEXT(exchange, link);
        TAILQ_REMOVE(&pipeline->unsent, exchange, link);
        client_receipt(pipeline->session.client, &exchange->command.request.answer.token);
        exchange_free(exchange);
        exchange = following;
        if (pipeline->next) /* it may be a QUIT that waits for this */
            pipeline->hooks->wake(pipeline->context);
    }
}
