/* One request and its reply. */
#pragma once

#include "base/table.h"
#include "wire/command.h"
#include "wire/reply.h"

struct exchange {
    struct command command;
    char *error; /* why the line was refused, or the text of an answer that is held back */
    struct item_counts items;
    bool is_pooled;
    bool is_answered;
    bool is_wait;        /* a tagged LOCK with WAIT */
    bool is_silent;      /* the client did not ask for it, and gets no reply */
    uint64_t reply_ends; /* at this count of bytes sent */
    TAILQ_ENTRY(exchange) link;
    struct table_entry by_tag;
    char words[];
};

struct exchange *exchange_new(const struct line *line);
void exchange_free(struct exchange *exchange);

bool exchange_is(const struct exchange *exchange, enum verb_id verb);
bool exchange_is_listing(const struct exchange *exchange);

/* True for LOCK, UNLOCK and RENEW, the verbs that can share a trip to Redis when untagged. */
bool exchange_can_overlap(const struct exchange *exchange);

/* Keeps the answer beyond the core's call, until it is this reply's turn. */
void exchange_hold_back(struct exchange *exchange);

/* If the answer held back says that this hold is live, takes that back. Returns true if it was the
 * hold's grant, so that the client will never know of the hold. */
bool exchange_revoke(struct exchange *exchange, const char *name, const char *owner, int64_t fence);

/* Writes the core's answer. False if it promised a lease that is over, and so became an error. */
bool exchange_reply(struct exchange *exchange, struct buffer *output);

/* A silent UNLOCK of the level that `grant` took. */
struct exchange *exchange_new_undo(const struct exchange *grant);
