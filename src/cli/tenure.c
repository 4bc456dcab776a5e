#include "cli/tenure.h"

#define LONGEST_GRACE (10 * SECOND)
#define LONGEST_MARGIN (250 * MILLISECOND)
#define LONGEST_RETRY_PAUSE (250 * MILLISECOND)

/* Counts from the send, as the reply may have been slow. LINGER is the ttl, so it is never less. */
static void confirm(struct tenure *tenure, usec sent_at, int64_t ttl_ms)
{
    usec sure_for = (ttl_ms < tenure->claim->ttl_ms ? ttl_ms : tenure->claim->ttl_ms) * MILLISECOND;
    usec margin = clock_earlier(tenure->lease / 20, LONGEST_MARGIN);
    usec end_by = sent_at + sure_for - margin;
    /* A daemon that resumes a hold knows nothing of what the last one promised. */
    tenure->end_by = tenure->must_resume ? end_by : clock_later(tenure->end_by, end_by);
    tenure->renew_at = sent_at + tenure->lease / 3;
    tenure->must_resume = false;
    tenure->failing = false;
}

void tenure_init(struct tenure *tenure, struct remote *remote, const struct claim *claim)
{
    int64_t max_hold_ms = args_number(claim->args, FLAG_MAX_HOLD, claim->ttl_ms);
    usec lease = (max_hold_ms < claim->ttl_ms ? max_hold_ms : claim->ttl_ms) * MILLISECOND;
    *tenure = (struct tenure){
        .remote = remote,
        .claim = claim,
        .lease = lease,
        .grace = clock_earlier(lease / 5, LONGEST_GRACE),
    };
    confirm(tenure, claim->asked_at, claim->granted_ms);
    /* A silent daemon must leave time to resume on another. */
    remote->timeout = clock_earlier(remote->timeout, lease / 5);
}

bool tenure_is_sure(const struct tenure *tenure)
{
    return clock_now() < tenure->end_by - tenure->grace;
}

/* Reads past what is left of replies to tagged requests, which were made while waiting. */
static enum exit_status read_reply(struct tenure *tenure)
{
    struct remote *remote = tenure->remote;
    enum exit_status status = STATUS_OK;
    do
        status = remote_read(remote);
    while (status == STATUS_OK && *remote->reply.tag);
    tenure->reply_due = status == STATUS_SIGNALLED;
    return status;
}

static enum exit_status request(struct tenure *tenure, const char *verb)
{
    enum exit_status status =
        remote_send(tenure->remote, "%s %s %s", verb, tenure->claim->name, tenure->claim->token);
    return status == STATUS_OK ? read_reply(tenure) : status;
}

static enum exit_status renew_or_resume(struct tenure *tenure)
{
    struct remote *remote = tenure->remote;
    tenure->must_resume |= !remote->channel;
    enum exit_status status = remote_open(remote);
    if (status != STATUS_OK)
        return status;
    usec sent_at = clock_now();
    status = request(tenure, tenure->must_resume ? "RESUME" : "RENEW");
    if (status != STATUS_OK)
        return status;
    int64_t ttl_ms = reply_reader_number(&remote->reply, "ttl_ms");
    if (ttl_ms < 0)
        return remote_give_up(remote, "its renewal lacks a lease");
    confirm(tenure, sent_at, ttl_ms);
    return STATUS_OK;
}

/* Returns early if the connection ends, so as to resume at once. */
static enum exit_status await_renewal(struct tenure *tenure)
{
    struct remote *remote = tenure->remote;
    if (!remote->channel)
        return channel_pause(remote->watch, tenure->renew_at) ? STATUS_OK : STATUS_SIGNALLED;
    enum exit_status status = STATUS_OK;
    while (status == STATUS_OK) {
        status = remote_poll(remote, tenure->renew_at);
        if (status == STATUS_OK && remote->reply.status == REPLY_STATUS_EVENT)
            status = remote_judge(remote);
    }
    return status == STATUS_BUSY || status == STATUS_UNAVAILABLE ? STATUS_OK : status;
}

enum exit_status tenure_step(struct tenure *tenure)
{
    enum exit_status status = await_renewal(tenure);
    if (status == STATUS_OK)
        status = renew_or_resume(tenure);
    if (status == STATUS_OK || status == STATUS_LOST || status == STATUS_SIGNALLED)
        return status;
    if (status != STATUS_UNAVAILABLE) /* refused; the next daemon may be set up otherwise */
        remote_give_up(tenure->remote, tenure->remote->problem.text);
    tenure->failing = true;
    tenure->renew_at = clock_now() + clock_earlier(tenure->lease / 30, LONGEST_RETRY_PAUSE);
    return STATUS_OK;
}

enum exit_status tenure_release(struct tenure *tenure)
{
    struct remote *remote = tenure->remote;
    remote->timeout = remote->target->timeout;
    if (tenure->reply_due && read_reply(tenure) == STATUS_LOST)
        return STATUS_LOST;

    bool maybe_released = false;
    enum exit_status status = STATUS_UNAVAILABLE;
    for (size_t i = 0; i <= remote->target->addresses.count && status == STATUS_UNAVAILABLE; i++) {
        status = tenure->must_resume || !remote->channel ? renew_or_resume(tenure) : STATUS_OK;
        if (status == STATUS_OK) {
            status = request(tenure, "UNLOCK");
            maybe_released |= status == STATUS_UNAVAILABLE;
        }
        if (clock_now() > tenure->end_by)
            break;
    }
    return status == STATUS_LOST && maybe_released ? STATUS_OK : status;
}
