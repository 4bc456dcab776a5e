#include "core/renew.h"

#include "core/answer.h"
#include "core/hold.h"
#include "core/job.h"
#include "core/turn.h"

enum {
    MAX_COUNT = 1000000000,
};

bool renew_apply(struct job *job)
{
    struct hold *hold = job->hold;
    const struct op *op = &job->op;
    if (hold->state != HOLD_HELD)
        return false;
    if (op->result.status == OP_OK) {
        if (op->ttl_ms > 0)
            hold_lengthen(hold, &op->result);
        if (op->count > 0)
            hold->is_dirty = op->count != hold->count;
        return true;
    }
    if (op_has_failed(op)) {
        hold->is_dirty |= op->count > 0;
        job_back_off(job);
    } else {
        hold_lose(job->core, hold, LOSS_REMOVED);
    }
    return false;
}

static void send_update(struct request *request, struct hold *hold, int64_t count, int64_t ttl_ms,
                        void (*finish)(struct job *job))
{
    struct job *job = job_new(request->client->core, hold, OP_UPDATE, request, finish);
    job->op.count = count;
    job->op.ttl_ms = ttl_ms;
    hold->is_renewal_unsure |= ttl_ms != 0;
    job_submit(job);
}

static void on_renewed(struct job *job)
{
    if (!renew_apply(job)) {
        answer_refusal(job->request, &job->op);
        return;
    }
    job->hold->last_ttl_ms = job->op.ttl_ms;
    hold_tally(job->core, job->hold)->renewals++;
    answer_with(job->request, (struct answer){.lease_end = job->hold->lease_end});
}

void renew_start(struct request *request, struct hold *hold)
{
    int64_t ttl_ms = request->terms.ttl_ms ? request->terms.ttl_ms : hold->last_ttl_ms;
    request->is_last_step = true;
    send_update(request, hold, hold->is_dirty ? hold->count : 0, ttl_ms, on_renewed);
}

static void on_renewed_by_token(struct job *job)
{
    if (job->op.result.status != OP_OK) {
        answer_refusal(job->request, &job->op);
        return;
    }
    hold_tally(job->core, job->hold)->renewals++;
    answer_with(job->request, (struct answer){.lease_end = hold_lease_end(&job->op.result)});
}

void renew_by_token(struct request *request)
{
    int64_t ttl_ms = request->terms.ttl_ms ? request->terms.ttl_ms : OP_LAST_TTL;
    request->is_last_step = true;
    send_update(request, hold_new(request, HOLD_OVER), 0, ttl_ms, on_renewed_by_token);
}

static void on_granted_again(struct job *job)
{
    struct hold *hold = job->hold;
    if (job->request && job->op.result.status == OP_OK)
        hold->count = (uint32_t)job->op.count;
    if (renew_apply(job))
        answer_grant(job->request, hold);
    else if (op_has_failed(&job->op))
        answer_unavailable(job->request, job->op.result.why);
    else if (job->request)
        turn_start(job->request);
}

void renew_as_grant(struct request *request, struct hold *hold, int64_t count)
{
    int64_t ttl_ms = hold->terms.style == STYLE_AUTO ? hold->terms.ttl_ms : hold->last_ttl_ms;
    send_update(request, hold, count, ttl_ms, on_granted_again);
}

void renew_reenter(struct request *request, struct hold *hold)
{
    if (request->terms.kind != hold->terms.kind || request->terms.style == STYLE_KEEP)
        answer_error(request, ANSWER_CONFLICT, "you hold %s in another mode; UNLOCK it first",
                     request->name);
    else if (hold->count >= MAX_COUNT)
        answer_error(request, ANSWER_LIMIT, "a hold's count cannot pass %d", MAX_COUNT);
    else
        renew_as_grant(request, hold, hold->count + 1);
}

static void on_left_level(struct job *job)
{
    if (renew_apply(job))
        answer_count(job->request, job->op.count);
    else
        answer_refusal(job->request, &job->op);
}

void renew_leave_level(struct request *request, struct hold *hold)
{
    request->is_last_step = true;
    send_update(request, hold, --hold->count, 0, on_left_level);
}
