/* What a client asks of the core, and the answer. */
#pragma once

#include "base/clock.h"
#include "base/token.h"
#include "store/terms.h"

#include <sys/queue.h>

#define WAIT_FOREVER INT64_MAX

enum request_kind {
    REQUEST_LOCK,
    REQUEST_UNLOCK,
    REQUEST_RENEW,
    REQUEST_RESUME,
    REQUEST_INFO,
    REQUEST_LIST,
    REQUEST_BREAK,
    REQUEST_QUIT, /* releases every hold; only once all other requests are answered */
};

enum answer_status {
    ANSWER_OK,
    ANSWER_BUSY,
    ANSWER_NOT_HELD,
    ANSWER_CONFLICT,
    ANSWER_LIMIT,
    ANSWER_DENIED,
    ANSWER_UNAVAILABLE,
};

struct answer {
    enum answer_status status;
    const char *why;    /* an error's whole text; valid only during `answered` */
    struct token token; /* LOCK, RESUME */
    int64_t fence;      /* LOCK, RESUME */
    int64_t count;      /* LOCK, RESUME, UNLOCK; for BREAK, the holds ended */
    usec lease_end;     /* LOCK, RESUME, RENEW; for BUSY the present lease's, or 0 if unknown */
    bool needs_receipt; /* see client_receipt */
    bool is_hand_over;  /* a grant out of the queue, which others may be waiting behind */
};

/* The caller fills in the first part, zeroes the rest, and keeps the request and its strings
 * until it is answered or its client is closed. */
struct request {
    enum request_kind kind;
    const char *name;  /* for LIST, the prefix or "" */
    const char *owner; /* "" for none */
    bool has_token;
    struct token token;
    /* LOCK: all of it, checked but for locks.max_ttl. RENEW: the ttl alone. A ttl of 0 stands for
     * none given. */
    struct terms terms;
    int64_t wait_ms; /* LOCK: 0 for one try */
    int64_t fence;   /* BREAK: 0 for every hold */

    struct answer answer;

    /* The core's own. */
    struct client *client;
    struct hold *hold;       /* that it waits for, or is in line for */
    struct job *job;         /* that will answer it */
    struct listing *listing; /* the same, for INFO, LIST and BREAK */
    usec started;
    usec gives_up;
    bool is_last_step; /* nothing more will be sent to Redis to answer it */
    bool is_in_line;
    LIST_ENTRY(request) of_client;
    TAILQ_ENTRY(request) in_line;
};
