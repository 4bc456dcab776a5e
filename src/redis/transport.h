/* One hiredis connection, from its opening to its end, with the same behaviour on every version.
 *
 * It ends when the server closes it, a command goes unanswered for too long, or it is aborted.
 * From then it is not open; later in that turn of the loop the unanswered commands get NULL, and
 * then `ended` runs. Of hiredis's callbacks only those with a reply reach the caller, since on 0.14
 * the others cannot free the context. */
#pragma once

#include "redis/link.h"

struct transport;

struct transport_setup {
    struct event_base *base;
    const struct address *address; /* numeric or unix, as hiredis would block on a name */
    SSL *session;                  /* NULL for plain text; the transport takes it */
    usec timeout;
    link_message *message; /* NULL unless it will subscribe */
    void (*ended)(void *context, const char *why);
    void *context;
};

/* Commands may be sent at once. Any failure comes through `ended`. */
struct transport *transport_open(const struct transport_setup *setup);

/* No callback follows. Allowed inside any callback. */
void transport_free(struct transport *transport);

bool transport_is_open(const struct transport *transport);

/* Does nothing unless it is open. Allowed inside any callback. */
void transport_abort(struct transport *transport, const char *why);

void transport_send(struct transport *transport, link_reply *done, void *context, const char *resp,
                    size_t size);
