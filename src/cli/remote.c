#include "cli/remote.h"

#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

/* A scan of many keys may find nothing for a long time. */
#define LIST_TIMEOUT (60 * SECOND)
#define QUIT_TIMEOUT SECOND

struct request_text {
    char text[4096 + 2];
};

static const struct verdict {
    const char *code;
    enum exit_status status;
    const char *advice;
} verdicts[] = {
    {"UNAVAILABLE", STATUS_UNAVAILABLE, "; that daemon's log says more"},
    {"SYNTAX", STATUS_USAGE, ""},
    {"NOT_HELD", STATUS_LOST, "; the lease has ended, or the lock was released or broken"},
    {"AUTH", STATUS_REFUSED,
     "; check LOCKBROKER_USER and LOCKBROKER_PASSWORD or LOCKBROKER_PASSWORD_FILE"},
    {"DENIED", STATUS_REFUSED, "; the daemon's `users` setting says who may do what"},
    {"CONFLICT", STATUS_REFUSED, "; `lockbroker info` shows how it is held"},
};

static const struct address *current_address(const struct remote *remote)
{
    return &remote->target->addresses.items[remote->current];
}

struct address_text remote_address(const struct remote *remote)
{
    return address_format(current_address(remote));
}

void remote_close(struct remote *remote)
{
    channel_free(remote->channel);
    remote->channel = NULL;
}

enum exit_status remote_give_up(struct remote *remote, const char *why)
{
    problem_set(&remote->problem, "%s: %s", remote_address(remote).text, why);
    remote_close(remote);
    remote->current = (remote->current + 1) % remote->target->addresses.count;
    return STATUS_UNAVAILABLE;
}

static enum exit_status status_of(struct remote *remote, enum channel_result result)
{
    if (result == CHANNEL_DONE)
        return STATUS_OK;
    if (result == CHANNEL_INTERRUPTED)
        return STATUS_SIGNALLED;
    return remote_give_up(remote, channel_failure(remote->channel));
}

static void format_request(struct request_text *request, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static void format_request(struct request_text *request, const char *format, va_list arguments)
{
    vsnprintf(request->text, sizeof request->text - 1, format, arguments);
    memcpy(strchr(request->text, '\0'), "\n", 2);
}

#define FORMAT_REQUEST(request, format)                                                            \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        format_request(request, format, arguments);                                                \
        va_end(arguments);                                                                         \
    } while (0)

static enum exit_status send_request(struct remote *remote, const struct request_text *request)
{
    return status_of(remote, channel_write(remote->channel, request->text, strlen(request->text),
                                           clock_now() + remote->timeout));
}

enum exit_status remote_send(struct remote *remote, const char *format, ...)
{
    struct request_text request;
    FORMAT_REQUEST(&request, format);
    return send_request(remote, &request);
}

enum exit_status remote_poll(struct remote *remote, usec deadline)
{
    char *line = NULL;
    enum channel_result result = channel_read_line(remote->channel, deadline, &line);
    if (result == CHANNEL_TIMED_OUT)
        return STATUS_BUSY;
    if (result != CHANNEL_DONE)
        return status_of(remote, result);
    text_mask_controls(line);
    if (!reply_reader_parse(line, &remote->reply))
        return remote_give_up(remote, "what answers there is not lockbrokerd");
    return STATUS_OK;
}

static enum exit_status judge_error(struct remote *remote)
{
    const struct parsed_reply *reply = &remote->reply;
    struct verdict verdict = {.status = STATUS_REFUSED, .advice = ""};
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        if (strcmp(reply->code, verdicts[i].code) == 0)
            verdict = verdicts[i];
    }
    problem_set(&remote->problem, "%s%s", reply->text, verdict.advice);
    if (verdict.status == STATUS_UNAVAILABLE)
        remote_give_up(remote, remote->problem.text);
    return verdict.status;
}

enum exit_status remote_judge(struct remote *remote)
{
    const struct parsed_reply *reply = &remote->reply;
    if (reply->status == REPLY_STATUS_ERR)
        return judge_error(remote);
    if (reply->status == REPLY_STATUS_EVENT && strcmp(reply->code, "LOST") == 0) {
        const char *reason = reply_reader_field(reply, "reason");
        problem_set(&remote->problem, "reason=%s", reason ? reason : "unknown");
        return STATUS_LOST;
    }
    return reply->status == REPLY_STATUS_BUSY ? STATUS_BUSY : STATUS_OK;
}

enum exit_status remote_read(struct remote *remote)
{
    usec deadline = clock_now() + remote->timeout;
    enum exit_status status = STATUS_OK;
    do {
        status = remote_poll(remote, deadline);
        if (status == STATUS_BUSY)
            return remote_give_up(remote, channel_failure(remote->channel));
        if (status == STATUS_OK)
            status = remote_judge(remote);
    } while (status == STATUS_OK && remote->reply.status == REPLY_STATUS_EVENT);
    return status;
}

bool remote_next_item(struct remote *remote, enum exit_status *status)
{
    *status = remote_read(remote);
    return *status == STATUS_OK && remote->reply.status == REPLY_STATUS_ITEM;
}

static enum exit_status exchange(struct remote *remote, const struct request_text *request)
{
    enum exit_status status = send_request(remote, request);
    return status == STATUS_OK ? remote_read(remote) : status;
}

static enum exit_status say_hello(struct remote *remote)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    char linger[48] = "";
    if (remote->linger_ms)
        snprintf(linger, sizeof linger, " EVENTS LINGER %" PRId64 "ms", remote->linger_ms);
    enum exit_status status =
        remote_send(remote, "HELLO NAME %s@%s:%d%s", remote->role,
                    text_is_word(host, SIZE_MAX) ? host : "", getpid(), linger);
    if (status == STATUS_OK)
        status = remote_read(remote);
    if (status == STATUS_REFUSED && strcmp(remote->reply.code, "LIMIT") == 0)
        return remote_give_up(remote, remote->reply.text); /* full; another may have room */
    if (status != STATUS_OK)
        return status;

    const char *store = reply_reader_field(&remote->reply, "store");
    if (!store)
        return remote_give_up(remote, "what answers there is not lockbrokerd");
    if (strcmp(store, "shared") != 0 && remote->target->addresses.count > 1)
        return remote_give_up(remote, "it has a private store, so it would grant a lock that the "
                                      "others have granted; name it alone, or give all one Redis");
    return STATUS_OK;
}

static enum exit_status open_current(struct remote *remote)
{
    const struct target *target = remote->target;
    remote->channel = channel_new(remote->watch);
    enum exit_status status =
        status_of(remote, channel_connect(remote->channel, current_address(remote), target->tls,
                                          clock_now() + remote->timeout));
    if (status == STATUS_OK)
        status = say_hello(remote);
    if (status == STATUS_OK && target->user) {
        status = remote_send(remote, "AUTH %s %s", target->user, target->password);
        if (status == STATUS_OK)
            status = remote_read(remote);
    }
    if (status != STATUS_OK)
        remote_close(remote);
    return status;
}

enum exit_status remote_open(struct remote *remote)
{
    if (remote->channel)
        return STATUS_OK;
    struct problem failures = {""};
    for (size_t i = 0; i < remote->target->addresses.count; i++) {
        enum exit_status status = open_current(remote);
        if (status != STATUS_UNAVAILABLE)
            return status;
        problem_set(&failures, "%s%s%s", failures.text, i ? "; " : "", remote->problem.text);
    }
    problem_set(&remote->problem,
                "no daemon can serve (%s); check that lockbrokerd runs, and that -s or "
                "LOCKBROKER_SERVER and --tls match how it listens",
                failures.text);
    return STATUS_UNAVAILABLE;
}

static enum exit_status ask(struct remote *remote, const struct request_text *request, size_t tries)
{
    enum exit_status status = STATUS_UNAVAILABLE;
    for (size_t i = 0; i < tries && status == STATUS_UNAVAILABLE; i++) {
        status = remote_open(remote);
        if (status != STATUS_OK)
            break;
        status = exchange(remote, request);
    }
    return status;
}

enum exit_status remote_call(struct remote *remote, const char *format, ...)
{
    struct request_text request;
    FORMAT_REQUEST(&request, format);
    return ask(remote, &request, 1);
}

enum exit_status remote_ask(struct remote *remote, const char *format, ...)
{
    struct request_text request;
    FORMAT_REQUEST(&request, format);
    return ask(remote, &request, remote->target->addresses.count);
}

enum exit_status remote_list(struct remote *remote, const char *prefix)
{
    enum exit_status status = remote_open(remote);
    remote->timeout = clock_later(remote->timeout, LIST_TIMEOUT);
    return status == STATUS_OK ? remote_ask(remote, "LIST %s", prefix ? prefix : "") : status;
}

void remote_quit(struct remote *remote)
{
    if (!remote->channel)
        return;
    struct problem reason = remote->problem;
    usec deadline = clock_now() + clock_earlier(remote->timeout, QUIT_TIMEOUT);
    enum exit_status status = remote_send(remote, "QUIT");
    while (status == STATUS_OK)
        status = remote_poll(remote, deadline);
    remote_close(remote);
    remote->problem = reason;
}
