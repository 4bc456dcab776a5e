/* The HTTP server for /metrics and /healthz. */
#pragma once

struct core;
struct endpoint;
struct event_base;
struct redis;
struct server;

struct endpoint *endpoint_new(struct event_base *base, const struct core *core,
                              const struct server *server, const struct redis *redis);

/* Only once the loop has ended: a listener may have a timer pending. */
void endpoint_free(struct endpoint *endpoint);

/* Takes over a listening socket, which may still be blocking. */
void endpoint_listen(struct endpoint *endpoint, int socket);
