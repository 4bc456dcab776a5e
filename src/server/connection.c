/* All work is done in take_turn: run the pipeline, write what it has to say, then close or choose
 * what to wait for. The core's callbacks only ask for a turn, so a turn's replies leave in one
 * write and nothing is freed under the core's feet. An idle connection has no timer running. */
#include "server/connection.h"

#include "base/log.h"
#include "base/memory.h"
#include "server/pipeline.h"

#include <event2/event.h>
#include <stdlib.h>

#define SIGN_IN_TIME (10 * SECOND)
#define STALL_TICK (100 * MILLISECOND)

struct connection {
    struct connections *all;
    struct stream *stream;
    struct pipeline pipeline;
    struct event *turn;
    struct event *timer;
    usec timer_rings; /* NEVER if it is not set */
    usec opened;
    bool yields; /* starts no request until the loop has polled again */
    /* Stalled: its input is not being read, or its output cannot be written. */
    usec stalled_since;  /* with no progress; NEVER if it is not stalled */
    uint64_t stall_mark; /* its progress then */
    LIST_ENTRY(connection) link;
};

static void flush(void *context)
{
    struct connection *connection = context;
    struct pipeline *pipeline = &connection->pipeline;
    pipeline->sent += stream_write(connection->stream, &pipeline->session.output);
}

static void wake(void *context)
{
    struct connection *connection = context;
    event_active(connection->turn, 0, 0);
}

/* The one place where a connection ends. A client can repeat any of this without end, so what is
 * `notable` is a warning only now and then. */
static void close_connection(struct connection *connection, enum client_ending ending, bool notable,
                             const char *why)
{
    static usec quiet_until;
    struct connections *all = connection->all;
    log_write(notable && log_is_due(&quiet_until) ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG,
              "closed the connection from %s%s: %s", connection->pipeline.session.address,
              stream_is_handshaking(connection->stream) ? " in its TLS handshake" : "", why);
    flush(connection);
    pipeline_close(&connection->pipeline, ending);
    closer_add(all->closer, connection->stream, "");
    event_free(connection->turn);
    event_free(connection->timer);
    LIST_REMOVE(connection, link);
    all->service.stats.connections--;
    free(connection);
}

static bool is_admitted(const struct connection *connection)
{
    return connection->pipeline.session.access.privilege != PRIVILEGE_NONE &&
           !stream_is_handshaking(connection->stream);
}

static usec sign_in_deadline(const struct connection *connection)
{
    return is_admitted(connection) ? NEVER : connection->opened + SIGN_IN_TIME;
}

static usec heartbeat_deadline(const struct connection *connection)
{
    const struct session *session = &connection->pipeline.session;
    return session->heartbeat ? session->last_heard + session->heartbeat : NEVER;
}

/* A timer that rings too soon is only set again, so a deadline that moves away costs nothing. */
static void ring_by(struct connection *connection, usec deadline)
{
    if (deadline >= connection->timer_rings)
        return;
    struct timeval span = clock_timeval(deadline - clock_now());
    connection->timer_rings = deadline;
    evtimer_add(connection->timer, &span);
}

static void watch_for_stall(struct connection *connection, bool is_stalled)
{
    if (!is_stalled) {
        connection->stalled_since = NEVER;
        return;
    }
    usec now = clock_now();
    uint64_t progress = connection->pipeline.started + connection->pipeline.sent;
    if (connection->stalled_since == NEVER || progress != connection->stall_mark) {
        connection->stalled_since = now;
        connection->stall_mark = progress;
    }
    ring_by(connection, now + STALL_TICK);
}

static void await_events(struct connection *connection)
{
    const struct pipeline *pipeline = &connection->pipeline;
    bool is_full = pipeline_is_full(pipeline);
    bool has_output = buffer_size(&pipeline->session.output) > 0;
    stream_watch(connection->stream, !is_full && stream_state(connection->stream) == STREAM_OPEN,
                 has_output);
    watch_for_stall(connection, is_full || has_output);
    if (connection->yields)
        ring_by(connection, 0);
    if (!is_full) /* or the ticks see to it, while a past deadline would spin */
        ring_by(connection, pipeline->penalty_ends);
    ring_by(connection, sign_in_deadline(connection));
    ring_by(connection, heartbeat_deadline(connection));
}

static void take_turn(struct connection *connection)
{
    struct pipeline *pipeline = &connection->pipeline;
    struct stream *stream = connection->stream;
    bool has_more = connection->yields;
    if (!has_more && stream_state(stream) != STREAM_BROKEN)
        has_more = pipeline_run(pipeline);
    flush(connection);
    connection->yields = has_more && pipeline_has_room(pipeline);
    pipeline_follow_output(pipeline);

    if (stream_state(stream) == STREAM_BROKEN)
        close_connection(connection, CLIENT_DROPPED, stream_is_handshaking(stream),
                         stream_failure(stream));
    else if (pipeline->phase == PIPELINE_REFUSED)
        close_connection(connection, CLIENT_DROPPED, true, "it sent an HTTP request");
    else if (pipeline_is_finished(pipeline))
        close_connection(connection, CLIENT_DROPPED, false, "the client is done");
    else
        await_events(connection);
}

static void read_input(struct connection *connection)
{
    struct pipeline *pipeline = &connection->pipeline;
    char bytes[STREAM_READ_BYTES];
    size_t size = stream_read(connection->stream, bytes);
    if (size) {
        pipeline->session.last_heard = clock_now();
        pipeline_feed(pipeline, bytes, size);
    } else if (stream_state(connection->stream) == STREAM_ENDED) {
        pipeline_end_input(pipeline, true);
    }
}

static void on_ready(void *context, bool readable)
{
    struct connection *connection = context;
    if (readable && !pipeline_is_full(&connection->pipeline))
        read_input(connection);
    take_turn(connection);
}

static void on_turn(evutil_socket_t unused, short events, void *context)
{
    (void)unused;
    (void)events;
    take_turn(context);
}

/* Why the connection's time is up, or NULL. */
static const char *check_deadlines(struct connection *connection, usec now)
{
    struct session *session = &connection->pipeline.session;
    if (now >= sign_in_deadline(connection))
        return "it did not sign in within 10s";
    if (now >= heartbeat_deadline(connection)) {
        /* It may be the daemon that was not listening. */
        if (!stream_has_input(connection->stream))
            return "it was silent for longer than its HEARTBEAT";
        session->last_heard = now;
    }
    if (now - connection->stalled_since < session->service->options->dead_after_ms * MILLISECOND)
        return NULL;
    return buffer_size(&session->output)
               ? "it read no replies for clients.dead_after"
               : "its requests were piled up behind a wait for clients.dead_after";
}

static void on_timer(evutil_socket_t unused, short events, void *context)
{
    (void)unused;
    (void)events;
    struct connection *connection = context;
    connection->timer_rings = NEVER;
    connection->yields = false;
    const char *why = check_deadlines(connection, clock_now());
    if (why) {
        close_connection(connection, CLIENT_DROPPED, true, why);
        return;
    }
    if (pipeline_is_full(&connection->pipeline) && stream_peer_has_ended(connection->stream))
        pipeline_end_input(&connection->pipeline, false);
    take_turn(connection);
}

void connection_open(struct connections *all, struct stream *stream, const char *address)
{
    static const struct pipeline_hooks hooks = {.wake = wake, .flush = flush};
    struct connection *connection = memory_zeroed(sizeof *connection);
    connection->all = all;
    connection->stream = stream;
    connection->turn = memory_check(event_new(all->base, -1, 0, on_turn, connection));
    connection->timer = memory_check(evtimer_new(all->base, on_timer, connection));
    connection->timer_rings = NEVER;
    connection->opened = clock_now();
    LIST_INSERT_HEAD(&all->open, connection, link);
    all->service.stats.connections++;
    pipeline_open(&connection->pipeline, &all->service, address, &hooks, connection);
    stream_set_dead_after(stream, all->service.options->dead_after_ms);
    stream_set_callback(stream, on_ready, connection);
    await_events(connection);
}

void connection_update_all(struct connections *all)
{
    const struct server_options *options = all->service.options;
    struct connection *connection = NULL;
    LIST_FOREACH (connection, &all->open, link) {
        stream_set_dead_after(connection->stream, options->dead_after_ms);
        access_update(&connection->pipeline.session.access, options);
    }
}

void connection_close_all(struct connections *all, enum client_ending ending)
{
    struct connection *next = LIST_FIRST(&all->open);
    while (next) {
        struct connection *connection = next;
        next = LIST_NEXT(connection, link);
        close_connection(connection, ending, false, "the daemon is stopping");
    }
}
