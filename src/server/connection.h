/* Moves bytes between a client's stream and its pipeline, keeps its deadlines, and closes it. */
#pragma once

#include "net/closer.h"
#include "server/session.h"

struct connection;

/* The connections of one server. */
struct connections {
    struct event_base *base;
    struct service service;
    struct closer *closer;
    LIST_HEAD(, connection) open;
};

/* Takes over the stream. The connection frees itself when it ends. */
void connection_open(struct connections *all, struct stream *stream, const char *address);

/* Has each connection follow the service's new options. */
void connection_update_all(struct connections *all);

void connection_close_all(struct connections *all, enum client_ending ending);
