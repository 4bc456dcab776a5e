#include "core/answer.h"

#include "base/duration.h"
#include "core/hold.h"

#include <stdarg.h>
#include <stdio.h>

static struct tally *tally_of(const struct request *request)
{
    return stats_tally_of(&request->client->core->stats, request->name ? request->name : "");
}

void answer_never(struct request *request)
{
    if (request->job)
        request->job->request = NULL;
    if (request->is_in_line)
        hold_leave_line(request);
    LIST_REMOVE(request, of_client);
    request->job = NULL;
    request->hold = NULL;
    request->client = NULL;
    request->is_last_step = false;
}

void answer_with(struct request *request, struct answer answer)
{
    if (!request)
        return;
    struct client *client = request->client;
    answer_never(request);
    request->answer = answer;
    client->events->answered(client->context, request);
}

void answer_error(struct request *request, enum answer_status status, const char *format, ...)
{
    char why[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, sizeof why, format, arguments);
    va_end(arguments);
    answer_with(request, (struct answer){.status = status, .why = why});
}

void answer_grant(struct request *request, const struct hold *hold)
{
    answer_with(request, (struct answer){
                             .token = hold->token,
                             .fence = hold->fence,
                             .count = hold->count,
                             .lease_end = hold->lease_end,
                             .needs_receipt = request && request->answer.needs_receipt,
                             .is_hand_over = request && request->answer.is_hand_over,
                         });
}

void answer_count(struct request *request, int64_t count)
{
    answer_with(request, (struct answer){.count = count});
}

void answer_busy(struct request *request, usec lease_end)
{
    if (request)
        tally_of(request)->refusals++;
    answer_with(request, (struct answer){.status = ANSWER_BUSY, .lease_end = lease_end});
}

void answer_not_held(struct request *request)
{
    if (request)
        answer_error(request, ANSWER_NOT_HELD, "you do not hold %s", request->name);
}

void answer_unavailable(struct request *request, const char *why)
{
    if (request)
        tally_of(request)->unavailable++;
    answer_with(request, (struct answer){.status = ANSWER_UNAVAILABLE, .why = why});
}

void answer_refusal(struct request *request, const struct op *op)
{
    if (op_has_failed(op))
        answer_unavailable(request, op->result.why);
    else if (op->result.status == OP_DENIED)
        answer_error(request, ANSWER_DENIED,
                     "that hold of %s belongs to another connection; RESUME moves it here",
                     op->name);
    else
        answer_not_held(request);
}

bool answer_if_too_long(struct request *request, const char *what, int64_t ms)
{
    int64_t max_ms = request->client->core->limits.max_ttl_ms;
    if (ms <= max_ms)
        return false;
    answer_error(request, ANSWER_LIMIT, "%s of %s is more than locks.max_ttl, %s", what,
                 duration_format(ms).text, duration_format(max_ms).text);
    return true;
}

bool answer_if_too_many(struct request *request)
{
    const struct client *client = request->client;
    int64_t max_holds = client->core->limits.max_holds;
    if ((int64_t)table_count(&client->holds) < max_holds)
        return false;
    answer_error(request, ANSWER_LIMIT,
                 "this connection has reached clients.max_holds, %lld holds and waits",
                 (long long)max_holds);
    return true;
}
