#include "core/core.h"

#include "base/memory.h"
#include "core/hold.h"
#include "core/listing.h"
#include "core/queue.h"
#include "core/release.h"
#include "core/turn.h"
#include "core/upkeep.h"

#include <stdlib.h>

static void on_health(void *context, unsigned shard, const char *why)
{
    struct core *core = context;
    free(core->shards[shard].outage);
    core->shards[shard].outage = why ? memory_copy_string(why) : NULL;
    while (why && !LIST_EMPTY(&core->quitting))
        release_stop_quit(LIST_FIRST(&core->quitting), why);
    upkeep_pump(core, shard);
}

static void on_doubt(void *context, unsigned shard)
{
    upkeep_check_all(context, shard);
    queue_shake_all(context, shard);
}

static void on_removed(void *context, unsigned shard, const struct token *token, uint64_t session,
                       int64_t fence)
{
    struct hold *hold = hold_by_token(context, shard, token);
    if (hold && hold->session == session && hold->fence == fence) {
        hold_lose(context, hold, LOSS_REMOVED);
        turn_settle(context, hold);
    }
}

static void on_wake(void *context, const char *name)
{
    queue_wake(context, name);
}

static bool has_holds(void *context, unsigned shard)
{
    return table_count(&((const struct core *)context)->shards[shard].holds) > 0;
}

struct core *core_new(struct store *store, struct core_clock clock, const struct limits *limits,
                      const struct text_list *stats_prefixes)
{
    static const struct store_events events = {on_health, on_doubt, on_removed, on_wake, has_holds};
    struct core *core = memory_zeroed(sizeof *core);
    core->store = store;
    core->clock = clock;
    core->limits = *limits;
    core->alarm = NEVER;
    stats_init(&core->stats, stats_prefixes);
    core->shard_count = store->shards;
    core->shards = memory_zeroed(store->shards * sizeof *core->shards);
    for (unsigned i = 0; i < store->shards; i++)
        TAILQ_INIT(&core->shards[i].due);
    store->events = &events;
    store->context = core;
    return core;
}

/* With no clients left, each hold is in a shard's table, on a due list, timed, or in a job. */
static void discard(struct core *core, struct hold *hold)
{
    hold->needs_check = false; /* the store is gone */
    release_finish(core, hold);
    timers_set(&core->hold_timers, &hold->timer, NEVER);
    if (hold->jobs == 0)
        hold_free(core, hold);
}

static void discard_shard(struct core *core, struct shard *shard)
{
    struct table_entry *entry;
    while ((entry = table_first(&shard->holds)))
        discard(core, CONTAINER_OF(entry, struct hold, by_token));
    while (!TAILQ_EMPTY(&shard->due))
        discard(core, TAILQ_FIRST(&shard->due));
    free(shard->outage);
}

void core_free(struct core *core)
{
    for (unsigned i = 0; i < core->shard_count; i++)
        discard_shard(core, &core->shards[i]);
    struct timer *timer;
    while (core->hold_timers.count > 0 && (timer = timers_take_due(&core->hold_timers, NEVER)))
        discard(core, CONTAINER_OF(timer, struct hold, timer));
    for (struct job *job = LIST_FIRST(&core->jobs), *next; job; job = next) {
        next = LIST_NEXT(job, of_core);
        job->hold->jobs--;
        discard(core, job->hold);
        free(job);
    }
    listing_free_all(core);
    timers_clear(&core->hold_timers);
    timers_clear(&core->queue_timers);
    stats_clear(&core->stats);
    free(core->shards);
    free(core);
}

void core_set_limits(struct core *core, const struct limits *limits)
{
    core->limits = *limits;
}

void core_tick(struct core *core)
{
    usec now = core_now(core);
    core->alarm = 0; /* no need to move it meanwhile */
    struct timer *timer;
    while ((timer = timers_take_due(&core->hold_timers, now)))
        upkeep_on_timer(core, timer, now);
    while ((timer = timers_take_due(&core->queue_timers, now)))
        queue_on_timer(core, timer, now);
    core->alarm = NEVER;
    core_tick_by(core,
                 clock_earlier(timers_next(&core->hold_timers), timers_next(&core->queue_timers)));
}

const struct stats *core_stats(const struct core *core)
{
    return &core->stats;
}

bool core_store_is_up(const struct core *core)
{
    for (unsigned i = 0; i < core->shard_count; i++) {
        if (core->shards[i].outage)
            return false;
    }
    return true;
}

void core_release_lingering(struct core *core)
{
    for (unsigned i = 0; i < core->shard_count; i++) {
        struct table_entry *next = table_first(&core->shards[i].holds);
        while (next) {
            struct hold *hold = CONTAINER_OF(next, struct hold, by_token);
            next = table_next(next);
            if (hold->linger_end != NEVER) {
                hold_give_up(core, hold);
                turn_settle(core, hold);
            }
        }
    }
}

bool core_is_settled(const struct core *core)
{
    return core->ending == 0;
}
