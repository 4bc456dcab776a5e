#include "core/hold.h"

#include "base/memory.h"

#include <stdlib.h>

struct labels *labels_new(const char *text)
{
    size_t size = strlen(text) + 1;
    struct labels *labels = memory_zeroed(sizeof *labels + size);
    labels->users = 1;
    memcpy(labels->text, text, size);
    return labels;
}

void labels_drop(struct labels *labels)
{
    if (--labels->users == 0)
        free(labels);
}

/* Returns the key's size, without its last NUL. */
static size_t write_key(char *key, const char *name, const char *owner)
{
    return (size_t)(stpcpy(stpcpy(key, name) + 1, owner) - key);
}

struct hold *hold_new(const struct request *request, enum hold_state state)
{
    struct client *client = request->client;
    const struct stats *stats = &client->core->stats;
    size_t size = offsetof(struct hold, key) + strlen(request->name) + strlen(request->owner) + 2;
    struct hold *hold = memory_zeroed(size);
    write_key(hold->key, request->name, request->owner);
    TAILQ_INIT(&hold->line);
    hold->labels = client->labels;
    hold->labels->users++;
    hold->token = request->has_token ? request->token : token_new();
    hold->linger_end = NEVER;
    hold->shard = (uint8_t)core_shard_of(client->core, request->name);
    hold->tally = (uint8_t)(stats_tally_of(stats, request->name) - stats->tallies);
    hold->state = (uint8_t)state;
    return hold;
}

void hold_free(struct core *core, struct hold *hold)
{
    timers_set(&core->hold_timers, &hold->timer, NEVER);
    labels_drop(hold->labels);
    free(hold);
}

void hold_adopt(struct hold *hold, struct client *client)
{
    hold->client = client;
    hold->session = ++client->core->last_session;
    hold->is_indexed = true;
    size_t size = strlen(hold_name(hold)) + 1 + strlen(hold_owner(hold));
    table_add(&client->holds, &hold->by_name, hold->key, size);
}

void hold_disown(struct hold *hold)
{
    if (!hold->is_indexed)
        return;
    table_remove(&hold->client->holds, &hold->by_name);
    hold->is_indexed = false;
    hold->client = NULL;
}

void hold_join_line(struct hold *hold, struct request *request)
{
    request->hold = hold;
    request->is_in_line = true;
    request->client->in_line++;
    TAILQ_INSERT_TAIL(&hold->line, request, in_line);
}

void hold_leave_line(struct request *request)
{
    TAILQ_REMOVE(&request->hold->line, request, in_line);
    request->client->in_line--;
    request->is_in_line = false;
    request->hold = NULL;
}

struct hold *hold_by_name(const struct client *client, const char *name, const char *owner)
{
    char key[NAME_MAX_BYTES + OWNER_MAX_BYTES + 2];
    struct table_entry *entry = table_find(&client->holds, key, write_key(key, name, owner));
    return entry ? CONTAINER_OF(entry, struct hold, by_name) : NULL;
}

struct hold *hold_by_token(const struct core *core, unsigned shard, const struct token *token)
{
    struct table_entry *entry = table_find(&core->shards[shard].holds, token, sizeof *token);
    return entry ? CONTAINER_OF(entry, struct hold, by_token) : NULL;
}

usec hold_lease_end(const struct op_result *result)
{
    usec left = result->left_ms * MILLISECOND;
    return result->sent + left - clock_earlier(2 * MILLISECOND + left / 1000, 50 * MILLISECOND);
}

void hold_lengthen(struct hold *hold, const struct op_result *result)
{
    hold->lease_end = clock_later(hold->lease_end, hold_lease_end(result));
    hold->is_capped = result->is_capped;
    hold->is_renewal_unsure = false;
}

void hold_begin(struct core *core, struct hold *hold, usec now)
{
    hold->state = HOLD_HELD;
    hold->granted = now;
    hold->last_ttl_ms = hold->terms.ttl_ms;
    table_add(&core->shards[hold->shard].holds, &hold->by_token, &hold->token, sizeof hold->token);
    hold_tally(core, hold)->holds += hold->terms.style != STYLE_KEEP;
}

void hold_mark_checked(struct core *core, struct hold *hold)
{
    if (!hold->needs_check)
        return;
    hold->needs_check = false;
    if (--core->shards[hold->shard].unchecked == 0)
        core->store->trust(core->store, hold->shard);
}

void hold_leave_due_list(struct core *core, struct hold *hold)
{
    if (!hold->is_due)
        return;
    struct shard *shard = &core->shards[hold->shard];
    TAILQ_REMOVE(&shard->due, hold, due);
    shard->due_count--;
    hold->is_due = false;
}

static void stop_holding(struct core *core, struct hold *hold)
{
    table_remove(&core->shards[hold->shard].holds, &hold->by_token);
    hold_mark_checked(core, hold);
    if (hold->terms.style == STYLE_KEEP)
        return;
    struct tally *tally = hold_tally(core, hold);
    tally->holds--;
    histogram_observe(&tally->hold, core_now(core) - hold->granted);
}

void hold_end(struct core *core, struct hold *hold, enum hold_state state)
{
    if (hold->state == HOLD_HELD)
        stop_holding(core, hold);
    if (hold->state == HOLD_ENDING) {
        core->ending--;
        core->ending_by_token -= hold->session == 0;
    }
    if (state == HOLD_ENDING) {
        core->ending++;
        core->ending_by_token += hold->session == 0;
    }
    hold_disown(hold);
    hold_leave_due_list(core, hold);
    hold->retry_at = 0;
    hold->state = (uint8_t)state;
}

void hold_give_up(struct core *core, struct hold *hold)
{
    hold_tally(core, hold)->releases++;
    hold_end(core, hold, HOLD_ENDING);
}

void hold_lose(struct core *core, struct hold *hold, enum loss why)
{
    const struct client *client = hold->client;
    if (client) {
        hold_tally(core, hold)->losses[why]++;
        client->events->lost(client->context, hold_name(hold), hold_owner(hold), hold->fence, why);
    } else if (why != LOSS_REMOVED) {
        hold_tally(core, hold)->releases++;
    }
    /* In Redis the lease has the margin left, or more after a renewal that was never confirmed. */
    hold_end(core, hold, why == LOSS_REMOVED ? HOLD_OVER : HOLD_ENDING);
}

void hold_watch_lease(struct core *core, struct hold *hold, usec now)
{
    if (hold->state != HOLD_HELD || hold->terms.style == STYLE_KEEP || now < hold->lease_end)
        return;
    bool was_to_be_renewed = hold->terms.style == STYLE_AUTO || hold->is_renewal_unsure;
    enum loss why = was_to_be_renewed ? LOSS_UNREACHABLE : LOSS_EXPIRED;
    hold_lose(core, hold, hold->is_capped ? LOSS_MAXHOLD : why);
}
