#include "core/acquire.h"

#include "core/answer.h"
#include "core/hold.h"
#include "core/job.h"
#include "core/queue.h"
#include "core/receipt.h"
#include "core/release.h"

#define RESTART_WITHIN (500 * MILLISECOND)

enum {
    MAX_LATE_GRANTS = 3,
};

/* The request of a hold that is acquiring, which now no longer waits. */
static struct request *take_request(struct job *job)
{
    struct waiter *waiter = job->hold->waiter;
    if (!waiter)
        return job->request;
    struct request *request = waiter->request;
    queue_leave(job->core, waiter);
    return request;
}

void acquire_abandon(struct core *core, struct hold *hold)
{
    if (hold->waiter)
        queue_leave(core, hold->waiter);
    hold->was_never_told = true;
    hold_end(core, hold, HOLD_ENDING);
}

void acquire_time_out(struct core *core, struct hold *hold)
{
    struct request *request = hold->waiter->request;
    const char *outage = queue_outage(core, hold->waiter->queue);
    usec lease_end = hold->waiter->queue->lease_end;
    acquire_abandon(core, hold);
    if (outage)
        answer_unavailable(request, outage);
    else
        answer_busy(request, lease_end);
}

static void fail(struct job *job, const char *why)
{
    struct request *request = take_request(job);
    if (job->hold->state == HOLD_ACQUIRING)
        acquire_abandon(job->core, job->hold);
    answer_unavailable(request, why);
}

static void on_granted(struct job *job)
{
    struct core *core = job->core;
    struct hold *hold = job->hold;
    const struct op_result *result = &job->op.result;
    usec now = core_now(core);
    if (hold_lease_end(result) <= now) {
        /* A waiter in the queue keeps its turn, unless no lease this short can ever be in time. */
        struct waiter *waiter = hold->waiter;
        if (waiter && waiter->ticket && ++waiter->late_grants <= MAX_LATE_GRANTS)
            acquire_claim(core, hold);
        else
            fail(job, "the lease was over by the time Redis's answer arrived");
        return;
    }
    struct request *request = take_request(job);
    hold->fence = result->value;
    hold->count = 1;
    hold_lengthen(hold, result);
    struct tally *tally = hold_tally(core, hold);
    tally->grants++;
    histogram_observe(&tally->wait, now - request->started);

    if (hold->state == HOLD_ACQUIRING)
        hold_begin(core, hold, now);
    else
        tally->releases++; /* its UNLOCK is already on the way */
    if (hold->terms.style == STYLE_KEEP) {
        hold_disown(hold);
        receipt_expect(request, hold);
    }
    request->answer.is_hand_over = job->op.kind == OP_CLAIM;
    answer_grant(request, hold);
}

/* Redis has nothing of this hold. */
static void on_refused(struct job *job)
{
    struct request *request = take_request(job);
    const struct op_result *result = &job->op.result;
    release_finish(job->core, job->hold);
    if (result->status == OP_NOT_SENT)
        answer_unavailable(request, result->why);
    else if (result->status == OP_CONFLICT)
        answer_error(request, ANSWER_CONFLICT, "%s is held with LIMIT %lld", job->op.name,
                     (long long)result->value);
    else if (result->status == OP_FULL)
        answer_error(request, ANSWER_LIMIT, "%s has reached locks.max_waiters, %lld", job->op.name,
                     (long long)job->op.max_waiters);
    else
        answer_busy(request,
                    result->left_ms > 0 ? result->sent + result->left_ms * MILLISECOND : 0);
}

/* A waiter outlasts a link that breaks as it arrives. One that Redis kept waiting for its first
 * answer is told instead, as any request is. */
static void on_first_try_failed(struct job *job)
{
    const struct waiter *waiter = job->hold->waiter;
    if (!waiter || job->op.result.status != OP_UNKNOWN ||
        core_now(job->core) - waiter->request->started > RESTART_WITHIN) {
        fail(job, job->op.result.why);
        return;
    }
    struct request *request = take_request(job);
    acquire_abandon(job->core, job->hold);
    release_send(job->core, job->hold);
    acquire_start(request);
}

static void on_first_try(struct job *job)
{
    struct hold *hold = job->hold;
    enum op_status status = job->op.result.status;
    bool may_have_left_a_trace = status == OP_OK || status == OP_QUEUED || status > OP_NOT_SENT;
    struct queue *queue = hold->waiter ? queue_hear(job->core, hold->waiter, &job->op) : NULL;
    if (!may_have_left_a_trace)
        on_refused(job);
    else if (!hold->waiter && !job->request)
        return; /* abandoned; the withdrawal is behind this */
    else if (status == OP_OK)
        on_granted(job);
    else if (status != OP_QUEUED)
        on_first_try_failed(job);
    if (queue)
        queue_go_on(job->core, queue);
}

static void on_claim(struct job *job)
{
    if (!job->hold->waiter)
        return;
    struct queue *queue = queue_hear(job->core, job->hold->waiter, &job->op);
    /* A waiter outlasts a broken link: its next claim finds a grant whose reply was lost. */
    if (job->op.result.status == OP_OK)
        on_granted(job);
    else if (job->op.result.status == OP_FAILED)
        fail(job, job->op.result.why);
    queue_go_on(job->core, queue);
}

void acquire_claim(struct core *core, struct hold *hold)
{
    struct job *job = job_new(core, hold, OP_CLAIM, NULL, on_claim);
    job->op.ticket = hold->waiter->ticket;
    job_submit(job);
}

void acquire_start(struct request *request)
{
    if (answer_if_too_many(request))
        return;
    struct core *core = request->client->core;
    struct hold *hold = hold_new(request, HOLD_ACQUIRING);
    hold->terms = request->terms;
    if (hold->terms.ttl_ms == 0) {
        hold->terms.ttl_ms = core->limits.default_ttl_ms;
        hold->terms.style = STYLE_AUTO;
    }
    hold_adopt(hold, request->client);

    bool waits = request->wait_ms > 0 && request->gives_up > core_now(core);
    struct job *job = job_new(core, hold, OP_LOCK, waits ? NULL : request, on_first_try);
    if (waits) {
        job->op.max_waiters = core->limits.max_waiters;
        queue_join(core, hold, request);
        job->op.is_unhurried = queue_is_behind_another(hold->waiter);
    }
    request->is_last_step = !waits;
    job_submit(job);
}
