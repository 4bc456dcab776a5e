/* What is known about one client, and the verbs that are answered from that alone. */
#pragma once

#include "core/client.h"
#include "server/access.h"
#include "server/server.h"

/* What all sessions of a server share. */
struct service {
    struct core *core;
    const struct server_options *options;
    struct server_stats stats;
    usec started;
};

struct session {
    struct service *service;
    struct client *client;
    struct buffer output;
    struct access access;
    char *address;
    char *name; /* NULL for none */
    bool wants_events;
    usec heartbeat; /* 0 for none */
    usec last_heard;
};

void session_open(struct session *session, struct service *service, const char *address,
                  const struct client_events *events, void *context);
void session_close(struct session *session, enum client_ending ending);

/* "addr=… client=… user=…"; the caller frees it. */
char *session_describe(const struct session *session);

void session_hello(struct session *session, const struct command *command);
void session_stats(struct session *session, const struct command *command);

/* Replies only if it succeeds. */
bool session_auth(struct session *session, const struct command *command);
