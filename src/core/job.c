#include "core/job.h"

#include "base/memory.h"
#include "base/pool.h"
#include "core/hold.h"
#include "core/turn.h"
#include "core/upkeep.h"

static struct pool pool = {.block_size = sizeof(struct job)};

static void on_done(struct op *op)
{
    struct job *job = CONTAINER_OF(op, struct job, op);
    struct core *core = job->core;
    struct hold *hold = job->hold;
    usec now = core_now(core);
    /* After a stall, those whose leases ended must hear of it before anyone hears of a grant. */
    if (timers_next(&core->hold_timers) <= now)
        core_tick(core);
    if (!op_has_failed(op))
        histogram_observe(&hold_tally(core, hold)->round_trip, now - op->result.sent);

    LIST_REMOVE(job, of_core);
    core->shards[op->shard].upkeep_jobs -= op->is_upkeep;
    if (job->request) {
        job->request->job = NULL;
        job->request->is_last_step = false;
    }
    hold->jobs--;
    hold->is_settling = true; /* keeps it in memory, and its line still */
    job->finish(job);
    hold->is_settling = false;
    turn_settle(core, hold);
    if (op->is_upkeep)
        upkeep_pump(core, op->shard);
    pool_give(&pool, job);
}

struct job *job_new(struct core *core, struct hold *hold, enum op_kind kind,
                    struct request *request, void (*finish)(struct job *job))
{
    struct job *job = pool_take(&pool);
    *job = (struct job){.core = core, .hold = hold, .request = request, .finish = finish};
    job->op = (struct op){
        .kind = kind,
        .shard = hold->shard,
        .name = hold_name(hold),
        .owner = hold_owner(hold),
        .labels = hold->labels->text,
        .token = &hold->token,
        .session = hold->session,
        .terms = &hold->terms,
        .done = on_done,
    };
    if (request)
        request->job = job;
    return job;
}

void job_submit(struct job *job)
{
    struct core *core = job->core;
    job->hold->jobs++;
    core->shards[job->op.shard].upkeep_jobs += job->op.is_upkeep;
    LIST_INSERT_HEAD(&core->jobs, job, of_core);
    core->store->submit(core->store, &job->op);
}

void job_back_off(const struct job *job)
{
    /* An error is likely to come again. A broken link holds the next try back by itself. */
    usec pause = job->op.result.status == OP_FAILED ? 100 * MILLISECOND : 5 * MILLISECOND;
    job->hold->retry_at = core_now(job->core) + pause;
}
