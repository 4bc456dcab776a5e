#include "cli/claim.h"

#include "base/duration.h"
#include "cli/grid.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define LOCK_TAG "lock"
#define INFO_TAG "who"
#define TELL_AFTER (200 * MILLISECOND)
#define RETRY_PAUSE (200 * MILLISECOND)
#define LONGEST_OUTAGE (30 * SECOND)
#define TIMER_SLACK (250 * MILLISECOND)

struct attempt {
    struct claim *claim;
    struct remote *remote;
    usec wait_ends;
    usec last_heard; /* when a daemon last had the request, as far as is known */
    bool must_tell;  /* a person is yet to hear who holds the lock */
    struct problem holder;
};

static bool check_flags(const struct args *args, struct problem *problem)
{
    if (args->text[FLAG_SHARED] && args->text[FLAG_LIMIT])
        return problem_set(problem, "give --shared or --limit, not both");
    if (args->number[FLAG_MIN_HOLD] > args_number(args, FLAG_MAX_HOLD, INT64_MAX))
        return problem_set(problem, "--min-hold is longer than --max-hold");
    return true;
}

static void add_option(struct problem *request, const char *word, int64_t value, const char *unit)
{
    if (value > 0)
        problem_set(request, "%s %s %" PRId64 "%s", request->text, word, value, unit);
}

static enum exit_status send_lock(const struct attempt *attempt)
{
    struct claim *claim = attempt->claim;
    const struct args *args = claim->args;
    bool forever = attempt->wait_ends == NEVER;
    claim->asked_at = clock_now();

    struct problem options;
    problem_set(&options, "%s%s%s", claim->keep ? " KEEP" : "",
                args->text[FLAG_SHARED] ? " SHARED" : "", forever ? " WAIT FOREVER" : "");
    if (!forever)
        add_option(&options, "WAIT",
                   (attempt->wait_ends - claim->asked_at + MILLISECOND - 1) / MILLISECOND, "ms");
    add_option(&options, "LIMIT", args->number[FLAG_LIMIT], "");
    add_option(&options, "MINHOLD", args->number[FLAG_MIN_HOLD], "ms");
    add_option(&options, "MAXHOLD", args->number[FLAG_MAX_HOLD], "ms");
    return remote_send(attempt->remote, "@" LOCK_TAG " LOCK %s %" PRId64 "ms%s", claim->name,
                       claim->ttl_ms, options.text);
}

/* Notes the first holder from a line of INFO's reply. */
static void note_holder(struct attempt *attempt)
{
    const struct parsed_reply *item = &attempt->remote->reply;
    const char *role = reply_reader_field(item, "role");
    if (*attempt->holder.text || !role || strcmp(role, "holder") != 0)
        return;
    const char *client = reply_reader_field(item, "client");
    const char *address = reply_reader_field(item, "addr");
    int64_t held_ms = reply_reader_number(item, "held_ms");
    problem_set(&attempt->holder, ", held by %s%s%s%s%s", client ? client : "a client",
                address ? " at " : "", address ? address : "", held_ms < 0 ? "" : " for ",
                held_ms < 0 ? "" : grid_span(held_ms).text);
}

static void tell_of_wait(struct attempt *attempt)
{
    note_holder(attempt);
    if (attempt->remote->reply.status != REPLY_STATUS_ITEM) {
        status_say("waiting for %s%s; Ctrl-C gives up", attempt->claim->name, attempt->holder.text);
        attempt->must_tell = false;
    }
}

/* A wait is silent, so a PING now and then tells a long one from a daemon that is gone. */
static enum exit_status await_answer(struct attempt *attempt)
{
    struct remote *remote = attempt->remote;
    bool waits = attempt->wait_ends > attempt->claim->asked_at;
    bool must_ask = attempt->must_tell && waits;
    bool answer_due = !waits;
    for (;;) {
        usec patience = must_ask ? TELL_AFTER : remote->timeout;
        enum exit_status status = remote_poll(remote, clock_now() + patience);
        if (status == STATUS_BUSY && answer_due)
            return remote_give_up(remote, channel_failure(remote->channel));
        if (status == STATUS_BUSY) {
            status = must_ask ? remote_send(remote, "@" INFO_TAG " INFO %s", attempt->claim->name)
                              : remote_send(remote, "@ping PING");
            must_ask = false;
            answer_due = true;
        } else if (status == STATUS_OK) {
            if (strcmp(remote->reply.tag, LOCK_TAG) == 0)
                return remote_judge(remote);
            if (strcmp(remote->reply.tag, INFO_TAG) == 0)
                tell_of_wait(attempt);
            attempt->last_heard = clock_now();
            answer_due = clock_now() > attempt->wait_ends;
        }
        if (status != STATUS_OK)
            return status;
    }
}

static enum exit_status read_grant(struct claim *claim, struct remote *remote)
{
    const char *token = reply_reader_field(&remote->reply, "token");
    claim->fence = reply_reader_number(&remote->reply, "fence");
    claim->granted_ms = reply_reader_number(&remote->reply, "ttl_ms");
    if (!token || strlen(token) != sizeof claim->token - 1 || claim->fence < 0 ||
        claim->granted_ms < 0)
        return remote_give_up(remote, "its grant lacks a token, a fence or a lease");
    memcpy(claim->token, token, sizeof claim->token);
    return STATUS_OK;
}

static enum exit_status try_daemon(struct attempt *attempt)
{
    struct remote *remote = attempt->remote;
    enum exit_status status = send_lock(attempt);
    if (status == STATUS_OK)
        status = await_answer(attempt);
    if (status == STATUS_BUSY && clock_now() + TIMER_SLACK < attempt->wait_ends)
        return remote_give_up(remote, "it ended the wait early");
    if (status == STATUS_SIGNALLED)
        remote_send(remote, "CANCEL " LOCK_TAG);
    return status == STATUS_OK ? read_grant(attempt->claim, remote) : status;
}

/* Every daemon gets one try. A wait goes on for as long as one has been heard from lately. */
static enum exit_status try_daemons(struct attempt *attempt)
{
    struct remote *remote = attempt->remote;
    for (size_t tries = 1;; tries++) {
        enum exit_status status = remote_open(remote);
        bool reached = status == STATUS_OK;
        if (reached && !attempt->last_heard)
            attempt->last_heard = clock_now();
        if (reached)
            status = try_daemon(attempt);
        if (status != STATUS_UNAVAILABLE)
            return status;
        if (reached && tries < remote->target->addresses.count)
            continue;
        usec retry_at = clock_now() + RETRY_PAUSE;
        if (!attempt->last_heard ||
            retry_at > clock_earlier(attempt->wait_ends, attempt->last_heard + LONGEST_OUTAGE))
            return status;
        if (!channel_pause(remote->watch, retry_at))
            return STATUS_SIGNALLED;
    }
}

static void explain_busy(struct attempt *attempt)
{
    struct remote *remote = attempt->remote;
    const char *name = attempt->claim->name;
    *attempt->holder.text = '\0';
    enum exit_status status = remote_send(remote, "@busy INFO %s", name);
    while (status == STATUS_OK && remote_next_item(remote, &status))
        note_holder(attempt);
    int64_t waited_ms = attempt->claim->args->number[FLAG_WAIT];
    if (waited_ms)
        problem_set(&remote->problem, "%s is still busy after %s%s", name,
                    duration_format(waited_ms).text, attempt->holder.text);
    else
        problem_set(&remote->problem, "%s is busy%s; --wait queues for it", name,
                    attempt->holder.text);
}

enum exit_status claim_lock(struct claim *claim, struct remote *remote)
{
    if (!check_flags(claim->args, &remote->problem))
        return STATUS_USAGE;
    int64_t wait_ms = claim->args->number[FLAG_WAIT];
    bool quiet = claim->args->text[FLAG_QUIET];
    struct attempt attempt = {
        .claim = claim,
        .remote = remote,
        .wait_ends = wait_ms == FLAGS_FOREVER ? NEVER : clock_now() + wait_ms * MILLISECOND,
        .must_tell = isatty(STDERR_FILENO) && !quiet,
    };
    enum exit_status status = try_daemons(&attempt);
    if (status == STATUS_BUSY && quiet)
        *remote->problem.text = '\0';
    else if (status == STATUS_BUSY)
        explain_busy(&attempt);
    return status;
}
