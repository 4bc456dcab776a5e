/* One connection's requests, from their lines to their replies: when each may start, and in which
 * order they are answered. It does no I/O. */
#pragma once

#include "base/table.h"
#include "server/session.h"

enum {
    /* Of lines not yet started, and of replies not yet sent. */
    PIPELINE_BUFFER_BYTES = 256 * 1024,
};

struct exchange;
TAILQ_HEAD(exchange_list, exchange);

/* Both may run inside any call into the core, and so must not close the pipeline. */
struct pipeline_hooks {
    void (*wake)(void *context);  /* asks for pipeline_run, and a write, later in this turn */
    void (*flush)(void *context); /* writes the output now */
};

enum pipeline_phase {
    PIPELINE_OPEN,
    PIPELINE_ENDED,    /* the client's last byte has been fed */
    PIPELINE_QUITTING, /* QUIT has started */
    PIPELINE_REFUSED,  /* it spoke HTTP */
};

struct pipeline {
    struct session session;
    const struct pipeline_hooks *hooks;
    void *context;
    enum pipeline_phase phase;

    /* A request moves down through these. */
    struct line_reader input;
    struct exchange *next;          /* parsed, but not started */
    struct exchange_list in_order;  /* untagged; started, but not replied to */
    struct exchange_list any_order; /* the same, but tagged or the pipeline's own */
    struct exchange_list unsent;    /* the core must hear when their replies are sent */
    struct exchange_list lapsed;    /* grants that came too late, to be given back */

    struct table tags;
    struct exchange *cursor;
    bool waits_are_stopped; /* for good: the connection is ending */
    size_t running;         /* in the two lists of started requests, but for tagged waits */
    size_t listings;
    bool listing_rests;
    usec penalty_ends; /* while `next` is an AUTH that failed; otherwise NEVER */
    uint64_t started;  /* requests */
    uint64_t sent;     /* bytes */
};

void pipeline_open(struct pipeline *pipeline, struct service *service, const char *address,
                   const struct pipeline_hooks *hooks, void *context);

/* What is not sent by now never will be. */
void pipeline_close(struct pipeline *pipeline, enum client_ending ending);

void pipeline_feed(struct pipeline *pipeline, const char *bytes, size_t size);

/* Ends the waits. `all_read` is false while there are bytes yet to be fed. */
void pipeline_end_input(struct pipeline *pipeline, bool all_read);

/* Starts the requests that may start. True if it stopped early, to give others a turn or for lack
 * of room in the output. */
bool pipeline_run(struct pipeline *pipeline);

/* Goes on with what was waiting for output to be sent. Whoever sends it adds to `sent`. */
void pipeline_follow_output(struct pipeline *pipeline);

static inline bool pipeline_has_room(const struct pipeline *pipeline)
{
    return buffer_size(&pipeline->session.output) < PIPELINE_BUFFER_BYTES;
}

bool pipeline_is_full(const struct pipeline *pipeline);

/* True once the last reply has been sent. */
bool pipeline_is_finished(const struct pipeline *pipeline);
