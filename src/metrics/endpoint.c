/* libevent's HTTP server bounds neither its connections nor all of their input. So each connection
 * here serves one request, is cut off if it sends too much, and gives way to later ones. */
#include "metrics/endpoint.h"

#include "base/memory.h"
#include "core/core.h"
#include "metrics/exposition.h"
#include "redis/redis.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <sys/socket.h>

#define ACCEPT_PAUSE (100 * MILLISECOND)

enum {
    MAX_CONNECTIONS = 32,
    MAX_HEADER_BYTES = 8192,
    MAX_UNREAD_BYTES = 2 * MAX_HEADER_BYTES,
    TIMEOUT_SECONDS = 10,
};

struct endpoint {
    struct event_base *base;
    const struct core *core;
    const struct server *server;
    const struct redis *redis;
    struct evhttp *http;
    struct bufferevent *latest[MAX_CONNECTIONS]; /* a ring, holding a reference to each */
    size_t accepted;
};

static void reply(struct evhttp_request *request, int status, const char *type)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(body, evbuffer_get_length(body));
    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "Connection", "close");
    evhttp_send_reply(request, status, NULL, NULL);
}

static void reply_text(struct evhttp_request *request, int status, const char *text)
{
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", text);
    reply(request, status, "text/plain");
}

static void on_metrics(struct evhttp_request *request, void *context)
{
    const struct endpoint *endpoint = context;
    exposition_write(evhttp_request_get_output_buffer(request), core_stats(endpoint->core),
                     server_stats(endpoint->server), redis_health(endpoint->redis) == REDIS_UP);
    reply(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8");
}

static void on_health(struct evhttp_request *request, void *context)
{
    const struct endpoint *endpoint = context;
    if (redis_health(endpoint->redis) == REDIS_UP)
        reply_text(request, HTTP_OK, "ok");
    else
        reply_text(request, HTTP_SERVUNAVAIL, "Redis is down");
}

static void on_other(struct evhttp_request *request, void *context)
{
    (void)context;
    reply_text(request, HTTP_NOTFOUND, "try /metrics or /healthz");
}

/* The HTTP server then sees the connection end, and lets go of it. */
static void cut_off(struct bufferevent *stream)
{
    shutdown(bufferevent_getfd(stream), SHUT_RDWR);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *stream)
{
    (void)change;
    if (evbuffer_get_length(input) > MAX_UNREAD_BYTES)
        cut_off(stream);
}

static void evict(struct bufferevent *stream)
{
    if (!stream)
        return;
    cut_off(stream);
    bufferevent_decref(stream);
}

static struct bufferevent *new_stream(struct event_base *base, void *context)
{
    struct endpoint *endpoint = context;
    struct bufferevent **slot = &endpoint->latest[endpoint->accepted++ % MAX_CONNECTIONS];
    evict(*slot);
    *slot = memory_check(bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE));
    bufferevent_incref(*slot);
    evbuffer_add_cb(bufferevent_get_input(*slot), on_input, *slot);
    return *slot;
}

struct endpoint *endpoint_new(struct event_base *base, const struct core *core,
                              const struct server *server, const struct redis *redis)
{
    struct endpoint *endpoint = memory_zeroed(sizeof *endpoint);
    struct evhttp *http = memory_check(evhttp_new(base));
    *endpoint = (struct endpoint){
        .base = base, .core = core, .server = server, .redis = redis, .http = http};
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, TIMEOUT_SECONDS);
    evhttp_set_bevcb(http, new_stream, endpoint);
    evhttp_set_cb(http, "/metrics", on_metrics, endpoint);
    evhttp_set_cb(http, "/healthz", on_health, endpoint);
    evhttp_set_gencb(http, on_other, NULL);
    return endpoint;
}

void endpoint_free(struct endpoint *endpoint)
{
    evhttp_free(endpoint->http);
    for (size_t i = 0; i < MAX_CONNECTIONS; i++)
        evict(endpoint->latest[i]);
    free(endpoint);
}

static void resume_accepting(evutil_socket_t unused, short events, void *listener)
{
    (void)unused;
    (void)events;
    evconnlistener_enable(listener);
}

/* Out of descriptors, the socket stays readable and the loop would spin. */
static void pause_accepting(struct evconnlistener *listener, void *context)
{
    (void)context;
    struct timeval pause = clock_timeval(ACCEPT_PAUSE);
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting, listener,
                    &pause);
}

void endpoint_listen(struct endpoint *endpoint, int socket)
{
    evutil_make_socket_nonblocking(socket);
    struct evconnlistener *listener = memory_check(evconnlistener_new(
        endpoint->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, socket));
    evconnlistener_set_error_cb(listener, pause_accepting);
    memory_check(evhttp_bind_listener(endpoint->http, listener));
}
