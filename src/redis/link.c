/* pause -> look up -> connect and greet -> up. A server that never answers passes the turn to the
 * name's next address; any other failure is reported and leads back to the pause. */
#include "redis/link.h"

#include "base/text.h"
#include "redis/link_pool.h"
#include "redis/resolver.h"
#include "redis/timer.h"
#include "redis/transport.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define SHORTEST_PAUSE (10 * MILLISECOND)
#define LONGEST_PAUSE (500 * MILLISECOND)

struct link {
    struct link_pool *pool;
    struct address address;
    enum link_peer peer;
    struct link_events events;
    link_message *message;
    void *context;

    struct event *retry;
    usec pause;
    struct resolver_lookup *lookup;
    struct address_list candidates;
    size_t tried;
    struct problem why; /* the attempt's most telling failure so far */
    struct transport *transport;
    bool was_answered;
    usec up_since; /* 0 unless the transport is past its greeting */
};

static void connect_next(struct link *link);

static void send_format(struct link *link, link_reply *done, void *context, const char *format,
                        va_list arguments)
{
    char *resp = NULL;
    int size = redisvFormatCommand(&resp, format, arguments);
    transport_send(link->transport, done, context, memory_check(resp), (size_t)size);
    redisFreeCommand(resp);
}

static void go_down(struct link *link)
{
    /* A server that accepts and then fails at once must not be hammered either. */
    if (link->up_since && clock_now() - link->up_since > LONGEST_PAUSE)
        link->pause = SHORTEST_PAUSE;
    link->up_since = 0;
    timer_start(link->retry, link->pause);
    link->pause = clock_earlier(2 * link->pause, LONGEST_PAUSE);
    struct problem why = link->why; /* the callback may free the link */
    link->events.down(link->context, why.text);
}

static void on_ended(void *context, const char *why)
{
    struct link *link = context;
    if (link->tried == 1 || link->was_answered)
        problem_set(&link->why, "%s", why);
    transport_free(link->transport);
    link->transport = NULL;
    if (!link->was_answered && link->tried < link->candidates.count)
        connect_next(link);
    else
        go_down(link);
}

static void on_message(void *context, const char *text)
{
    struct link *link = context;
    link->message(link->context, text);
}

static void on_greeting_step(void *context, const redisReply *reply)
{
    struct link *link = context;
    if (!reply)
        return;
    link->was_answered = true;
    if (reply->type != REDIS_REPLY_ERROR)
        return;
    struct problem why;
    problem_set(&why, "%s", reply->str);
    char *echo = strstr(why.text, ", with args"); /* an unknown AUTH is quoted with its password */
    if (echo)
        *echo = '\0';
    transport_abort(link->transport, why.text);
}

/* Other errors, such as LOADING or BUSY, pass without a new connection. */
static bool shuts_us_out(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_ERROR &&
           (text_starts_with(reply->str, "NOAUTH") || text_starts_with(reply->str, "DENIED") ||
            text_starts_with(reply->str, "ERR max number"));
}

static void on_pong(void *context, const redisReply *reply)
{
    struct link *link = context;
    if (!reply || shuts_us_out(reply)) {
        on_greeting_step(link, reply);
        return;
    }
    link->was_answered = true;
    link->up_since = clock_now();
    link->events.up(link->context);
}

static void send_greeting(struct link *link, link_reply *done, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send_format(link, done, link, format, arguments);
    va_end(arguments);
}

static void greet(struct link *link)
{
    const struct redis_options *options = link->pool->options;
    bool is_sentinel = link->peer == LINK_TO_SENTINEL;
    const struct redis_login *login = is_sentinel ? &options->sentinel_login : &options->login;
    if (login->user && login->password)
        send_greeting(link, on_greeting_step, "AUTH %s %s", login->user, login->password);
    else if (login->password)
        send_greeting(link, on_greeting_step, "AUTH %s", login->password);
    if (!is_sentinel && options->database)
        send_greeting(link, on_greeting_step, "SELECT %lld", (long long)options->database);
    send_greeting(link, on_pong, "PING"); /* the kernel accepts for a frozen server too */
}

static void connect_next(struct link *link)
{
    const struct link_pool *pool = link->pool;
    bool is_secure = pool->tls && !link->address.is_unix;
    link->was_answered = false;
    link->transport = transport_open(&(struct transport_setup){
        .base = pool->base,
        .address = &link->candidates.items[link->tried++],
        .session = is_secure ? tls_client_session(pool->tls, link->address.host) : NULL,
        .timeout = pool->options->timeout_ms * MILLISECOND,
        .message = link->message ? on_message : NULL,
        .ended = on_ended,
        .context = link,
    });
    greet(link);
}

static void on_resolved(void *context, struct address_list found, const char *why)
{
    struct link *link = context;
    link->lookup = NULL;
    address_list_clear(&link->candidates);
    link->candidates = found;
    link->tried = 0;
    if (found.count) {
        connect_next(link);
    } else {
        problem_set(&link->why, "%s", why);
        go_down(link);
    }
}

static void on_retry(evutil_socket_t unused, short events, void *context)
{
    (void)unused, (void)events;
    struct link *link = context;
    link->lookup = resolver_start(link->pool->resolver, &link->address, on_resolved, link);
}

struct link *link_new(struct link_pool *pool, const struct address *address, enum link_peer peer,
                      const struct link_events *events, void *context)
{
    struct link *link = memory_zeroed(sizeof *link);
    link->pool = pool;
    link->address = *address;
    link->peer = peer;
    link->events = *events;
    link->context = context;
    link->retry = timer_new(pool->base, on_retry, link);
    link->pause = SHORTEST_PAUSE;
    timer_ring_soon(link->retry);
    return link;
}

void link_free(struct link *link)
{
    if (link->lookup)
        resolver_abandon(link->lookup);
    if (link->transport)
        transport_free(link->transport);
    address_list_clear(&link->candidates);
    event_free(link->retry);
    free(link);
}

bool link_is_up(const struct link *link)
{
    return link->up_since && transport_is_open(link->transport);
}

void link_reset(struct link *link, const char *why)
{
    if (link->transport)
        transport_abort(link->transport, why);
}

void link_command(struct link *link, link_reply *done, void *context, const char *format, ...)
{
    assert(link->up_since);
    va_list arguments;
    va_start(arguments, format);
    send_format(link, done, context, format, arguments);
    va_end(arguments);
}

void link_send(struct link *link, link_reply *done, void *context, const char *resp, size_t size)
{
    assert(link->up_since);
    transport_send(link->transport, done, context, resp, size);
}

void link_listen(struct link *link, link_message *message)
{
    link->message = message;
}
