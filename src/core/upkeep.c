#include "core/upkeep.h"

#include "base/memory.h"
#include "core/acquire.h"
#include "core/hold.h"
#include "core/job.h"
#include "core/queue.h"
#include "core/release.h"
#include "core/renew.h"
#include "core/turn.h"

/* Renewals that fall in the same span share a batch. */
#define RENEWAL_GRAIN MILLISECOND

enum {
    MIN_WINDOW = 32,
    MAX_WINDOW = 512,
    MANY_HOLDS = 1000,
    SHORT_LEASE_MS = 10000, /* its renewal goes ahead of a backlog */
};

static usec renewal_at(const struct core *core, const struct hold *hold)
{
    if (hold->terms.style != STYLE_AUTO || !hold->client || hold->is_capped)
        return NEVER;
    usec third = hold->terms.ttl_ms * MILLISECOND / 3;
    usec when = hold->lease_end - 2 * third;
    /* Holds taken in a burst would be renewed in bursts for ever. */
    if (!hold->was_renewed && table_count(&core->shards[hold->shard].holds) > MANY_HOLDS)
        when -= third / 65536 * (hold->token.bytes[0] << 8 | hold->token.bytes[1]);
    return when - when % RENEWAL_GRAIN + RENEWAL_GRAIN;
}

/* When the hold next needs an operation, checks aside. */
static usec work_at(const struct core *core, const struct hold *hold)
{
    if (hold->state == HOLD_ENDING)
        return hold->is_releasing ? NEVER : hold->retry_at;
    if (hold->state != HOLD_HELD || hold->jobs > 0)
        return NEVER;
    return clock_later(hold->is_dirty ? 0 : renewal_at(core, hold), hold->retry_at);
}

static usec check_at(const struct hold *hold)
{
    return hold->needs_check && !hold->is_checking ? hold->retry_at : NEVER;
}

static usec deadline_of(const struct hold *hold)
{
    if (hold->waiter && hold->waiter->ticket)
        return hold->waiter->request->gives_up;
    if (hold->state == HOLD_HELD && hold->terms.style != STYLE_KEEP)
        return clock_earlier(hold->lease_end, hold->linger_end);
    return NEVER;
}

static void make_due(struct core *core, struct hold *hold, bool is_pressing)
{
    struct shard *shard = &core->shards[hold->shard];
    if (hold->is_due && !is_pressing)
        return;
    hold_leave_due_list(core, hold);
    if (is_pressing)
        TAILQ_INSERT_HEAD(&shard->due, hold, due);
    else
        TAILQ_INSERT_TAIL(&shard->due, hold, due);
    hold->is_due = true;
    shard->due_count++;
}

static void set_timer(struct core *core, struct hold *hold, usec now)
{
    usec work = work_at(core, hold);
    usec check = check_at(hold);
    if (work <= now || check <= now) {
        bool is_short = hold->state == HOLD_HELD && hold->terms.ttl_ms < SHORT_LEASE_MS;
        make_due(core, hold, work <= now && (is_short || hold->was_never_told));
    }
    usec when = clock_earlier(work > now ? work : NEVER, check > now ? check : NEVER);
    when = clock_earlier(when, deadline_of(hold));
    timers_set(&core->hold_timers, &hold->timer, when);
    core_tick_by(core, when);
}

void upkeep_plan(struct core *core, struct hold *hold)
{
    set_timer(core, hold, core_now(core));
    if (hold->is_due)
        upkeep_pump(core, hold->shard);
}

static void on_checked(struct job *job)
{
    struct hold *hold = job->hold;
    const struct op_result *result = &job->op.result;
    hold->is_checking = false;
    if (!renew_apply(job))
        return;
    hold_mark_checked(job->core, hold);
    /* A replica that took over may have missed the last changes. */
    hold->is_dirty |= result->count != hold->count;
    if (core_now(job->core) + result->left_ms * MILLISECOND < hold->lease_end) {
        hold->lease_end = hold_lease_end(result);
        hold->is_capped = result->is_capped;
    }
}

static void on_kept_up(struct job *job)
{
    if (renew_apply(job) && job->op.ttl_ms > 0) {
        job->hold->was_renewed = true;
        hold_tally(job->core, job->hold)->renewals++;
    }
}

static void send_work(struct core *core, struct hold *hold, usec now)
{
    struct job *job;
    if (check_at(hold) <= now) {
        job = job_new(core, hold, OP_UPDATE, NULL, on_checked);
        hold->is_checking = true;
    } else if (work_at(core, hold) > now) {
        return;
    } else if (hold->state == HOLD_ENDING) {
        release_send(core, hold);
        return;
    } else {
        job = job_new(core, hold, hold->is_dirty ? OP_UPDATE : OP_EXTEND, NULL, on_kept_up);
        job->op.count = hold->is_dirty ? hold->count : 0;
        job->op.ttl_ms = renewal_at(core, hold) <= now ? hold->terms.ttl_ms : 0;
    }
    job->op.is_upkeep = true;
    job_submit(job);
}

void upkeep_pump(struct core *core, unsigned shard_index)
{
    struct shard *shard = &core->shards[shard_index];
    /* The window opens as the backlog grows, but slowly: requests wait behind what is in it. */
    size_t window = MIN_WINDOW + shard->due_count / 512;
    if (window > MAX_WINDOW)
        window = MAX_WINDOW;
    while (!shard->outage && shard->upkeep_jobs < window && !TAILQ_EMPTY(&shard->due)) {
        struct hold *hold = TAILQ_FIRST(&shard->due);
        usec now = core_now(core);
        hold_leave_due_list(core, hold);
        send_work(core, hold, now);
        set_timer(core, hold, now);
    }
}

void upkeep_on_timer(struct core *core, struct timer *timer, usec now)
{
    struct hold *hold = CONTAINER_OF(timer, struct hold, timer);
    hold_watch_lease(core, hold, now);
    if (deadline_of(hold) <= now && hold->waiter)
        acquire_time_out(core, hold);
    else if (deadline_of(hold) <= now)
        hold_give_up(core, hold);
    turn_settle(core, hold);
}

void upkeep_check_all(struct core *core, unsigned shard_index)
{
    struct shard *shard = &core->shards[shard_index];
    usec now = core_now(core);
    for (struct table_entry *entry = table_first(&shard->holds); entry; entry = table_next(entry)) {
        struct hold *hold = CONTAINER_OF(entry, struct hold, by_token);
        if (hold->terms.style == STYLE_KEEP || hold->needs_check)
            continue;
        hold->needs_check = true;
        shard->unchecked++;
        set_timer(core, hold, now);
    }
    if (shard->unchecked == 0)
        core->store->trust(core->store, shard_index);
    upkeep_pump(core, shard_index);
}
