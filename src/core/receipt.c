#include "core/receipt.h"

#include "base/memory.h"
#include "core/hold.h"
#include "core/turn.h"

#include <stdlib.h>

void receipt_expect(struct request *request, const struct hold *hold)
{
    struct receipt *receipt = memory_zeroed(sizeof *receipt);
    receipt->token = hold->token;
    receipt->shard = hold->shard;
    STAILQ_INSERT_TAIL(&request->client->receipts, receipt, link);
    request->answer.needs_receipt = true;
}

/* Returns the receipt's hold, if that is still there. */
static struct hold *take(struct client *client, struct receipt *receipt)
{
    struct hold *hold = hold_by_token(client->core, receipt->shard, &receipt->token);
    STAILQ_REMOVE(&client->receipts, receipt, receipt, link);
    free(receipt);
    return hold;
}

void client_receipt(struct client *client, const struct token *token)
{
    struct receipt *receipt = STAILQ_FIRST(&client->receipts);
    while (receipt && !token_equal(&receipt->token, token))
        receipt = STAILQ_NEXT(receipt, link);
    struct hold *hold = receipt ? take(client, receipt) : NULL;
    if (hold && hold->terms.style == STYLE_KEEP) {
        hold_end(client->core, hold, HOLD_OVER);
        turn_settle(client->core, hold);
    }
}

void receipt_cancel_all(struct client *client)
{
    while (!STAILQ_EMPTY(&client->receipts)) {
        struct hold *hold = take(client, STAILQ_FIRST(&client->receipts));
        bool is_keep = hold && hold->terms.style == STYLE_KEEP;
        if (!hold || (!is_keep && hold->client != client))
            continue;
        /* Whoever sent the RESUME may be at work under the old lease, so that one must stay. */
        hold->was_never_told = true;
        hold_end(client->core, hold, is_keep ? HOLD_ENDING : HOLD_OVER);
        turn_settle(client->core, hold);
    }
}
