#include "redis/transport.h"

#include "base/duration.h"
#include "redis/adapter.h"
#include "redis/resp.h"
#include "redis/timer.h"
#include "redis/tunnel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* A timer this late means that the daemon itself was not running. */
#define STALL (100 * MILLISECOND)

struct command {
    STAILQ_ENTRY(command) entry;
    link_reply *done;
    void *context;
    usec deadline;
    bool was_excused; /* once, for a stall */
};

struct transport {
    struct transport_setup setup;
    redisAsyncContext *redis; /* NULL once it has ended */
    struct tunnel *tunnel;
    STAILQ_HEAD(, command) unanswered;
    struct event *watch; /* on the oldest command; hiredis's own restarts with each new one */
    usec watch_due;      /* NEVER while the watch is off */
    struct event *report;
    struct problem why;
    bool is_reporting;
    bool is_freed; /* while reporting */
};

static void answer_oldest(struct transport *transport, const redisReply *reply)
{
    struct command *oldest = STAILQ_FIRST(&transport->unanswered);
    struct command command = *oldest;
    STAILQ_REMOVE_HEAD(&transport->unanswered, entry);
    free(oldest);
    command.done(command.context, reply);
}

static void on_reply(redisAsyncContext *redis, void *untyped, void *unused)
{
    (void)unused;
    struct transport *transport = redis->data;
    const redisReply *reply = untyped;
    if (!transport || !reply)
        return;
    if (transport->setup.message && resp_starts_with(reply, "message")) {
        const char *text = resp_text(resp_element(reply, 2));
        transport->setup.message(transport->setup.context, text ? text : "");
    } else if (!STAILQ_EMPTY(&transport->unanswered)) {
        answer_oldest(transport, reply);
    }
}

static void on_report(evutil_socket_t unused, short events, void *context)
{
    (void)unused, (void)events;
    struct transport *transport = context;
    transport->is_reporting = true;
    while (!transport->is_freed && !STAILQ_EMPTY(&transport->unanswered))
        answer_oldest(transport, NULL);
    if (!transport->is_freed)
        transport->setup.ended(transport->setup.context, transport->why.text);
    transport->is_reporting = false;
    if (transport->is_freed)
        transport_free(transport);
}

static void end(struct transport *transport, const char *why)
{
    problem_set(&transport->why, "%s", why);
    transport->redis->data = NULL;
    transport->redis = NULL;
    evtimer_del(transport->watch);
    timer_ring_soon(transport->report);
}

static void on_redis_ending(redisAsyncContext *redis)
{
    struct transport *transport = redis->data;
    if (!transport)
        return;
    const char *failure = transport->tunnel ? tunnel_failure(transport->tunnel) : NULL;
    end(transport, failure ? failure : redis->c.errstr);
}

void transport_abort(struct transport *transport, const char *why)
{
    redisAsyncContext *redis = transport->redis;
    if (!redis)
        return;
    end(transport, why);
    redisAsyncFree(redis);
}

static void watch_until(struct transport *transport, usec due, usec now)
{
    transport->watch_due = due;
    timer_start(transport->watch, due - now);
}

static void on_watch(evutil_socket_t unused, short events, void *context)
{
    (void)unused, (void)events;
    struct transport *transport = context;
    struct command *oldest = STAILQ_FIRST(&transport->unanswered);
    usec now = clock_now();
    if (!oldest) {
        transport->watch_due = NEVER;
    } else if (now - transport->watch_due > STALL && !oldest->was_excused) {
        oldest->was_excused = true; /* its reply may be there, unread */
        watch_until(transport, clock_later(oldest->deadline, now + STALL), now);
    } else if (now < oldest->deadline) {
        watch_until(transport, oldest->deadline, now);
    } else {
        struct problem why;
        problem_set(&why, "no reply within %s (redis.timeout)",
                    duration_format(transport->setup.timeout / MILLISECOND).text);
        transport_abort(transport, why.text);
    }
}

void transport_send(struct transport *transport, link_reply *done, void *context, const char *resp,
                    size_t size)
{
    usec now = clock_now();
    struct command *command = memory_zeroed(sizeof *command);
    command->done = done;
    command->context = context;
    command->deadline = now + transport->setup.timeout;
    STAILQ_INSERT_TAIL(&transport->unanswered, command, entry);
    if (!transport->redis)
        return;
    if (transport->watch_due == NEVER)
        watch_until(transport, command->deadline, now);
    if (redisAsyncFormattedCommand(transport->redis, on_reply, NULL, resp, size) != REDIS_OK)
        transport_abort(transport, "hiredis could not queue a command");
}

static void start_tunnel(struct transport *transport)
{
    redisContext *plain = &transport->redis->c;
    transport->tunnel = tunnel_new(transport->setup.base, plain->fd, transport->setup.session);
    if (transport->tunnel)
        plain->flags |= REDIS_CONNECTED; /* or hiredis 1.x would treat the pair as TCP */
    else
        transport_abort(transport, strerror(errno));
}

struct transport *transport_open(const struct transport_setup *setup)
{
    const struct address *address = setup->address;
    struct transport *transport = memory_zeroed(sizeof *transport);
    transport->setup = *setup;
    STAILQ_INIT(&transport->unanswered);
    transport->watch = timer_new(setup->base, on_watch, transport);
    transport->watch_due = NEVER;
    transport->report = timer_new(setup->base, on_report, transport);
    transport->redis =
        memory_check(address->is_unix ? redisAsyncConnectUnix(address->host)
                                      : redisAsyncConnect(address->host, address->port));
    transport->redis->data = transport;
    if (transport->redis->c.err) {
        SSL_free(setup->session);
        transport_abort(transport, transport->redis->c.errstr);
        return transport;
    }
    fcntl(transport->redis->c.fd, F_SETFD, FD_CLOEXEC);
    if (setup->session)
        start_tunnel(transport);
    if (transport->redis)
        adapter_attach(transport->redis, setup->base, on_redis_ending);
    return transport;
}

void transport_free(struct transport *transport)
{
    transport->is_freed = true;
    if (transport->is_reporting)
        return;
    transport_abort(transport, "freed");
    if (transport->tunnel)
        tunnel_free(transport->tunnel);
    struct command *next = NULL;
    for (struct command *command = STAILQ_FIRST(&transport->unanswered); command; command = next) {
        next = STAILQ_NEXT(command, entry);
        free(command);
    }
    event_free(transport->watch);
    event_free(transport->report);
    free(transport);
}

bool transport_is_open(const struct transport *transport)
{
    return transport->redis != NULL;
}
