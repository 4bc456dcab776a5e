#include "server/server.h"

#include "base/address.h"
#include "base/log.h"
#include "base/memory.h"
#include "net/listener.h"
#include "server/connection.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct entrance {
    struct server *server;
    struct listener *listener;
    bool tls;
    struct entrance *next;
};

struct server {
    struct connections connections;
    struct entrance *entrances;
    usec quiet_until;
};

/* The client end of a unix socket has no address, so its process stands for it. */
static struct address_text describe_peer(int socket, const struct sockaddr *peer, socklen_t size)
{
    struct address address = address_from_socket(peer, size);
    if (address.is_unix) {
        struct ucred process = {0};
        socklen_t process_size = sizeof process;
        getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &process, &process_size);
        snprintf(address.host, sizeof address.host, "pid-%d", process.pid);
    }
    return address_format(&address);
}

static void on_accepted(void *context, int socket, const struct sockaddr *peer, socklen_t peer_size)
{
    const struct entrance *entrance = context;
    struct server *server = entrance->server;
    struct connections *all = &server->connections;
    struct server_stats *stats = &all->service.stats;
    const struct server_options *options = all->service.options;

    struct stream *stream = stream_new(all->base, socket, entrance->tls ? options->tls : NULL);
    if (stats->connections < (uint64_t)options->max_clients) {
        stats->accepted++;
        connection_open(all, stream, describe_peer(socket, peer, peer_size).text);
        return;
    }
    stats->rejected++;
    if (log_is_due(&server->quiet_until))
        log_warning("refusing connections: clients.max (%" PRId64 ") is reached",
                    options->max_clients);
    closer_add(all->closer, stream, "ERR LIMIT too many connections (clients.max)\n");
}

struct server *server_new(struct event_base *base, struct core *core,
                          const struct server_options *options)
{
    struct server *server = memory_zeroed(sizeof *server);
    server->connections = (struct connections){
        .base = base,
        .service = {.core = core, .options = options, .started = clock_now()},
        .closer = closer_new(base),
    };
    return server;
}

void server_free(struct server *server)
{
    server_stop(server, false);
    closer_free(server->connections.closer);
    free(server);
}

void server_listen(struct server *server, int socket, bool tls)
{
    struct entrance *entrance = memory_zeroed(sizeof *entrance);
    *entrance = (struct entrance){.server = server, .tls = tls, .next = server->entrances};
    entrance->listener = listener_new(server->connections.base, socket, on_accepted, entrance);
    server->entrances = entrance;
}

void server_set_options(struct server *server, const struct server_options *options)
{
    server->connections.service.options = options;
    connection_update_all(&server->connections);
}

void server_stop(struct server *server, bool release)
{
    while (server->entrances) {
        struct entrance *entrance = server->entrances;
        server->entrances = entrance->next;
        listener_free(entrance->listener);
        free(entrance);
    }
    connection_close_all(&server->connections, release ? CLIENT_RELEASED : CLIENT_LEFT);
}

const struct server_stats *server_stats(const struct server *server)
{
    return &server->connections.service.stats;
}
