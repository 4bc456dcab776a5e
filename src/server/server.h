/* Accepts connections and serves the protocol on them. */
#pragma once

#include "server/options.h"

struct core;
struct event_base;
struct server;

struct server_stats {
    uint64_t connections; /* now */
    uint64_t accepted;
    uint64_t rejected; /* for clients.max */
    uint64_t requests;
    uint64_t auth_failures;
};

/* `options` must stay valid until server_set_options or server_free. */
struct server *server_new(struct event_base *base, struct core *core,
                          const struct server_options *options);
void server_free(struct server *server);

/* Takes over a listening socket, which may still be blocking. */
void server_listen(struct server *server, int socket, bool tls);

/* Drops nobody. A client whose user is gone keeps its holds but can take no more. */
void server_set_options(struct server *server, const struct server_options *options);

/* Stops accepting and closes every connection. Waits are withdrawn; holds are released if
 * `release`, and otherwise left to their leases. */
void server_stop(struct server *server, bool release);

const struct server_stats *server_stats(const struct server *server);
