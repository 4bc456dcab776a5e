#include "core/turn.h"

#include "core/acquire.h"
#include "core/answer.h"
#include "core/hold.h"
#include "core/queue.h"
#include "core/release.h"
#include "core/renew.h"
#include "core/resume.h"
#include "core/upkeep.h"

enum {
    MAX_IN_LINE = 4096,
};

/* Once a LOCK is queued its polls do not count: the requests behind it know where they stand. */
static bool is_busy(const struct hold *hold)
{
    return hold->is_indexed && hold->jobs > 0 && !(hold->waiter && hold->waiter->ticket);
}

/* This connection's hold that the request is about, or NULL. */
static struct hold *find_hold(const struct request *request)
{
    const struct client *client = request->client;
    if (!request->has_token || request->kind == REQUEST_RESUME)
        return hold_by_name(client, request->name, request->owner);
    const struct core *core = client->core;
    struct hold *hold = hold_by_token(core, core_shard_of(core, request->name), &request->token);
    bool is_mine = hold && hold->client == client && strcmp(hold_name(hold), request->name) == 0;
    return is_mine ? hold : NULL;
}

static void start_without_hold(struct request *request)
{
    if (request->kind == REQUEST_LOCK)
        acquire_start(request);
    else if (request->kind == REQUEST_RESUME)
        resume_start(request);
    else if (!request->has_token)
        answer_not_held(request);
    else if (request->kind == REQUEST_UNLOCK)
        release_by_token(request);
    else
        renew_by_token(request);
}

static void start_on_hold(struct request *request, struct hold *hold)
{
    if (hold->waiter && (request->kind == REQUEST_LOCK || request->kind == REQUEST_RESUME))
        answer_error(request, ANSWER_CONFLICT,
                     "this owner already waits for %s; give each thread an OWNER", request->name);
    else if (hold->waiter)
        answer_not_held(request);
    else if (request->kind == REQUEST_LOCK)
        renew_reenter(request, hold);
    else if (request->kind == REQUEST_RESUME)
        resume_again(request, hold);
    else if (request->kind == REQUEST_RENEW)
        renew_start(request, hold);
    else if (hold->count > 1)
        renew_leave_level(request, hold);
    else
        release_start(request, hold);
}

/* An UNLOCK need not wait for the answer to its LOCK: if that fails, it releases nothing. */
static bool can_follow_try(const struct request *request, const struct hold *hold)
{
    return request->kind == REQUEST_UNLOCK && hold->state == HOLD_ACQUIRING && !hold->waiter &&
           TAILQ_EMPTY(&hold->line) && hold->terms.style != STYLE_KEEP && !hold->terms.min_hold_ms;
}

/* The server bounds every unanswered request but a LOCK with WAIT. */
static void join_line(struct request *request, struct hold *hold)
{
    if (request->wait_ms > 0 && request->client->in_line >= MAX_IN_LINE)
        answer_error(request, ANSWER_LIMIT,
                     "%d requests already wait for earlier ones of the same owner and name",
                     MAX_IN_LINE);
    else
        hold_join_line(hold, request);
}

void turn_start(struct request *request)
{
    struct core *core = request->client->core;
    struct hold *hold = find_hold(request);
    if (!hold) {
        start_without_hold(request);
        return;
    }
    hold_watch_lease(core, hold, core_now(core));
    if (!hold->is_indexed) {
        start_without_hold(request);
    } else if (can_follow_try(request, hold)) {
        release_start(request, hold);
    } else if (is_busy(hold)) {
        join_line(request, hold);
    } else {
        start_on_hold(request, hold);
    }
    turn_settle(core, hold);
}

void turn_settle(struct core *core, struct hold *hold)
{
    if (hold->is_settling)
        return;
    hold->is_settling = true;
    struct request *request;
    while ((request = TAILQ_FIRST(&hold->line)) && !is_busy(hold)) {
        hold_leave_line(request);
        turn_start(request);
    }
    hold->is_settling = false;
    if (hold->state == HOLD_OVER && hold->jobs == 0)
        hold_free(core, hold);
    else
        upkeep_plan(core, hold);
}
