#include "core/resume.h"

#include "core/answer.h"
#include "core/hold.h"
#include "core/job.h"
#include "core/receipt.h"
#include "core/renew.h"
#include "core/turn.h"

static void take_over(struct job *job, usec now)
{
    struct core *core = job->core;
    struct hold *hold = job->hold;
    const struct op_result *result = &job->op.result;
    struct hold *old = hold_by_token(core, hold->shard, &hold->token);
    if (old)
        hold_lose(core, old, LOSS_REMOVED);
    hold->terms = result->terms;
    hold->fence = result->value;
    hold->count = (uint32_t)result->count;
    hold_lengthen(hold, result);
    hold_begin(core, hold, now);
    receipt_expect(job->request, hold);
    answer_grant(job->request, hold);
    if (old)
        turn_settle(core, old);
}

/* Nothing here leads to a release: the client may still be at work under its old lease. */
static void on_resumed(struct job *job)
{
    const struct op_result *result = &job->op.result;
    usec now = core_now(job->core);
    if (job->request && result->status == OP_OK && now < hold_lease_end(result)) {
        take_over(job, now);
        return;
    }
    hold_end(job->core, job->hold, HOLD_OVER);
    if (result->status == OP_OK)
        answer_unavailable(job->request, "the lease was over by the time Redis's answer arrived");
    else if (result->status == OP_CONFLICT)
        answer_error(job->request, ANSWER_CONFLICT,
                     "that is a KEEP hold; UNLOCK or RENEW it by its token from any connection");
    else
        answer_refusal(job->request, &job->op);
}

void resume_start(struct request *request)
{
    if (answer_if_too_many(request))
        return;
    struct hold *hold = hold_new(request, HOLD_RESUMING);
    hold_adopt(hold, request->client);
    job_submit(job_new(request->client->core, hold, OP_RESUME, request, on_resumed));
}

void resume_again(struct request *request, struct hold *hold)
{
    if (token_equal(&request->token, &hold->token))
        renew_as_grant(request, hold, hold->count);
    else
        answer_error(request, ANSWER_CONFLICT, "this owner has another hold of %s", request->name);
}
