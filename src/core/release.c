#include "core/release.h"

#include "base/memory.h"
#include "core/answer.h"
#include "core/hold.h"
#include "core/job.h"
#include "core/queue.h"
#include "core/turn.h"

#include <stdlib.h>

/* Anyone can make up tokens, so only so many of their releases are kept for later. */
enum {
    MAX_ENDING_BY_TOKEN = 100000,
};

void release_free_client(struct client *client)
{
    if (client->events || client->releases_left > 0)
        return;
    labels_drop(client->labels);
    free(client);
}

void release_stop_quit(struct client *client, const char *why)
{
    struct request *request = client->quit;
    if (!request)
        return;
    client->quit = NULL;
    LIST_REMOVE(client, quitting);
    if (why)
        answer_unavailable(request, why);
}

static void count_down_quit(struct client *client)
{
    struct request *request = client->quit;
    if (--client->releases_left > 0)
        return;
    release_stop_quit(client, NULL);
    answer_count(request, 0);
    release_free_client(client);
}

void release_finish(struct core *core, struct hold *hold)
{
    struct client *quitter = hold->state == HOLD_ENDING ? hold->client : NULL;
    hold_end(core, hold, HOLD_OVER);
    hold->client = NULL;
    if (quitter)
        count_down_quit(quitter);
}

/* An error that keeps coming is given up on when the lease has done the work. */
static bool is_worth_repeating(const struct job *job)
{
    const struct hold *hold = job->hold;
    if (hold->session == 0 && job->core->ending_by_token > MAX_ENDING_BY_TOKEN)
        return false;
    usec surely_over = hold->lease_end + hold->terms.ttl_ms * MILLISECOND;
    return job->op.result.status != OP_FAILED || core_now(job->core) < surely_over;
}

static void on_released(struct job *job)
{
    struct hold *hold = job->hold;
    const struct op *op = &job->op;
    hold->is_releasing = false;
    if (hold->state == HOLD_OVER) { /* it followed a LOCK that was refused */
        answer_not_held(job->request);
        return;
    }
    if (op->result.status == OP_OK) {
        hold_tally(job->core, hold)->releases += hold->session == 0;
        answer_count(job->request, 0);
    } else {
        answer_refusal(job->request, op);
    }
    if (op_has_failed(op) && hold->client)
        release_stop_quit(hold->client, op->result.why);
    if (op_has_failed(op) && is_worth_repeating(job))
        job_back_off(job);
    else
        release_finish(job->core, hold);
}

static void send(struct core *core, struct hold *hold, struct request *request)
{
    enum op_kind kind = hold->was_never_told ? OP_WITHDRAW : OP_RELEASE;
    struct job *job = job_new(core, hold, kind, request, on_released);
    job->op.is_upkeep = !request && hold->jobs == 0; /* it must not pass what it undoes */
    if (request)
        request->is_last_step = true;
    if (hold->lease_end == 0)
        hold->lease_end = core_now(core);
    hold->is_releasing = true;
    job_submit(job);
    /* A waiter of this daemon takes over in the same batch. */
    if (hold->fence || hold->session == 0)
        queue_wake(core, hold_name(hold));
}

void release_send(struct core *core, struct hold *hold)
{
    send(core, hold, NULL);
}

void release_start(struct request *request, struct hold *hold)
{
    struct core *core = request->client->core;
    if (hold->state == HOLD_HELD)
        hold_give_up(core, hold);
    else
        hold_end(core, hold, HOLD_ENDING);
    send(core, hold, request);
}

void release_by_token(struct request *request)
{
    struct core *core = request->client->core;
    struct hold *hold = hold_new(request, HOLD_OVER);
    hold->terms.ttl_ms = core->limits.default_ttl_ms;
    hold_end(core, hold, HOLD_ENDING);
    send(core, hold, request);
}

void release_quit(struct request *request)
{
    struct client *client = request->client;
    struct core *core = client->core;
    const char *outage = NULL;
    client->quit = request;
    LIST_INSERT_HEAD(&core->quitting, client, quitting);

    client->releases_left++;
    struct table_entry *entry;
    while ((entry = table_first(&client->holds))) {
        struct hold *hold = CONTAINER_OF(entry, struct hold, by_name);
        if (core->shards[hold->shard].outage)
            outage = core->shards[hold->shard].outage;
        hold_give_up(core, hold);
        hold->client = client;
        client->releases_left++;
        turn_settle(core, hold);
    }
    if (outage)
        release_stop_quit(client, outage);
    count_down_quit(client);
}
