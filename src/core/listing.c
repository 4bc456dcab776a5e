#include "core/listing.h"

#include "base/memory.h"
#include "core/answer.h"

#include <stdlib.h>
#include <string.h>

struct listing {
    struct op op;
    struct op_page page;
    struct core *core;
    struct request *request; /* NULL once abandoned */
    int64_t total;
    bool is_resting;
    LIST_ENTRY(listing) of_core;
    char name[];
};

static void listing_free(struct listing *listing)
{
    LIST_REMOVE(listing, of_core);
    free(listing);
}

static void ask(struct listing *listing)
{
    listing->core->store->submit(listing->core->store, &listing->op);
}

static void on_item(struct op *op, const struct item *item)
{
    struct request *request = CONTAINER_OF(op, struct listing, op)->request;
    if (request)
        request->client->events->item(request->client->context, request, item);
}

/* False at the end. */
static bool turn_page(struct listing *listing)
{
    if (listing->page.cursor[0])
        return true;
    return listing->op.kind == OP_LIST && ++listing->op.shard < listing->core->store->shards;
}

static void on_page(struct op *op)
{
    struct listing *listing = CONTAINER_OF(op, struct listing, op);
    struct request *request = listing->request;
    listing->total += op->result.value;
    if (request && !op_has_failed(op) && turn_page(listing)) {
        struct client *client = request->client;
        listing->is_resting = op->kind != OP_BREAK && !client->events->has_room(client->context);
        if (listing->is_resting)
            client->resting_listings++;
        else
            ask(listing);
        return;
    }
    if (request)
        request->listing = NULL;
    if (op_has_failed(op))
        answer_unavailable(request, op->result.why);
    else
        answer_count(request, listing->total);
    listing_free(listing);
}

void listing_start(struct request *request)
{
    static const enum op_kind kinds[] = {
        [REQUEST_INFO] = OP_INFO, [REQUEST_LIST] = OP_LIST, [REQUEST_BREAK] = OP_BREAK};
    struct core *core = request->client->core;
    size_t size = strlen(request->name) + 1;
    struct listing *listing = memory_zeroed(sizeof *listing + size);
    memcpy(listing->name, request->name, size);
    listing->core = core;
    listing->request = request;
    listing->op = (struct op){
        .kind = kinds[request->kind],
        .shard = request->kind == REQUEST_LIST ? 0 : core_shard_of(core, request->name),
        .name = listing->name,
        .fence = request->fence,
        .page = &listing->page,
        .done = on_page,
        .item = on_item,
    };
    request->listing = listing;
    LIST_INSERT_HEAD(&core->listings, listing, of_core);
    ask(listing);
}

void client_continue(struct client *client)
{
    struct listing *listing = LIST_FIRST(&client->core->listings);
    for (; client->resting_listings > 0; listing = LIST_NEXT(listing, of_core)) {
        if (listing->is_resting && listing->request->client == client) {
            listing->is_resting = false;
            client->resting_listings--;
            ask(listing);
        }
    }
}

void listing_abandon(struct listing *listing)
{
    listing->request->listing = NULL;
    listing->request = NULL;
    if (listing->is_resting)
        listing_free(listing);
}

void listing_free_all(struct core *core)
{
    for (struct listing *listing = LIST_FIRST(&core->listings), *next; listing; listing = next) {
        next = LIST_NEXT(listing, of_core);
        free(listing);
    }
}
