#include "server/exchange.h"

#include "base/memory.h"
#include "base/pool.h"

#include <stdlib.h>

enum {
    POOLED_WORD_BYTES = 128,
};

static struct pool pool = {.block_size = sizeof(struct exchange) + POOLED_WORD_BYTES};

static struct exchange *allocate(size_t word_bytes)
{
    if (word_bytes > POOLED_WORD_BYTES)
        return memory_zeroed(sizeof(struct exchange) + word_bytes);
    struct exchange *exchange = memset(pool_take(&pool), 0, sizeof *exchange);
    exchange->is_pooled = true;
    return exchange;
}

struct exchange *exchange_new(const struct line *line)
{
    struct exchange *exchange = allocate(line->length + 1);
    struct command *command = &exchange->command;
    struct problem problem;
    command_parse(line, exchange->words, command, &problem);
    if (command->status != COMMAND_OK)
        exchange->error = memory_copy_string(problem.text);
    if (line->interrupted && !command->tag)
        command->request.wait_ms = 0;
    return exchange;
}

struct exchange *exchange_new_undo(const struct exchange *grant)
{
    const struct request *lock = &grant->command.request;
    size_t name_bytes = strlen(lock->name) + 1;
    size_t owner_bytes = strlen(lock->owner) + 1;
    struct exchange *undo = allocate(name_bytes + owner_bytes);
    undo->is_silent = true;
    undo->command.verb = &verb_table[VERB_UNLOCK];
    undo->command.request = (struct request){
        .kind = REQUEST_UNLOCK,
        .name = memcpy(undo->words, lock->name, name_bytes),
        .owner = memcpy(undo->words + name_bytes, lock->owner, owner_bytes),
        .has_token = true,
        .token = lock->answer.token,
    };
    return undo;
}

void exchange_free(struct exchange *exchange)
{
    free(exchange->error);
    if (exchange->is_pooled)
        pool_give(&pool, exchange);
    else
        free(exchange);
}

bool exchange_is(const struct exchange *exchange, enum verb_id verb)
{
    return exchange->command.verb == &verb_table[verb];
}

bool exchange_is_listing(const struct exchange *exchange)
{
    return exchange_is(exchange, VERB_INFO) || exchange_is(exchange, VERB_LIST);
}

bool exchange_can_overlap(const struct exchange *exchange)
{
    return exchange_is(exchange, VERB_LOCK) || exchange_is(exchange, VERB_UNLOCK) ||
           exchange_is(exchange, VERB_RENEW);
}

void exchange_hold_back(struct exchange *exchange)
{
    struct answer *answer = &exchange->command.request.answer;
    exchange->is_answered = true;
    if (answer->status != ANSWER_OK && answer->status != ANSWER_BUSY) {
        exchange->error = memory_copy_string(answer->why);
        answer->why = exchange->error;
    }
}

static bool promises_lease(const struct request *request)
{
    return request->answer.status == ANSWER_OK &&
           (request->kind == REQUEST_LOCK || request->kind == REQUEST_RENEW ||
            request->kind == REQUEST_RESUME);
}

bool exchange_revoke(struct exchange *exchange, const char *name, const char *owner, int64_t fence)
{
    struct request *request = &exchange->command.request;
    if (!exchange->is_answered || !promises_lease(request) || strcmp(request->name, name) != 0)
        return false;
    /* A renewal's answer has no fence, so one that may be of this hold is taken back. */
    bool is_renewal = request->kind == REQUEST_RENEW;
    if (is_renewal ? !request->has_token && strcmp(request->owner, owner) != 0
                   : request->answer.fence != fence)
        return false;
    request->answer.lease_end = 0;
    return !is_renewal && request->answer.count == 1;
}

bool exchange_reply(struct exchange *exchange, struct buffer *output)
{
    const struct command *command = &exchange->command;
    usec now = clock_now();
    if (promises_lease(&command->request) &&
        command->request.answer.lease_end - now < MILLISECOND) {
        reply_error(output, command->tag, "UNAVAILABLE",
                    "the lease was over before it could be confirmed");
        return false;
    }
    reply_answer(output, command->tag, &command->request, &exchange->items, now);
    return true;
}
