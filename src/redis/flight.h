/* A batch from when it is sent until its operations are completed. */
#pragma once

#include "redis/batch.h"

enum flight_stage {
    FLIGHT_SENT,
    FLIGHT_CONFIRMING, /* it ran, and waits for replicas */
    FLIGHT_OVER,
};

struct flight {
    struct batch batch;
    enum flight_stage stage;
    bool is_recalled; /* it follows a batch that did not run, so it cannot either */
    usec sent;
    usec deadline;  /* of its oldest operation; NEVER once it has none */
    uint64_t round; /* of confirmation */
    struct lane *lane;
    STAILQ_ENTRY(flight) link;
};

/* Takes over `ops`. */
struct flight *flight_new(struct op_queue *ops, usec now, usec timeout);
void flight_free(struct flight *flight);

/* True if it made a grant or a renewal. */
bool flight_has_promises(const struct flight *flight);

/* Fails every operation if the batch is unanswered, and otherwise its grants and renewals. */
void flight_fail(struct flight *flight, enum op_status status, const char *why);

/* Moves its operations to the end of `ops`. */
void flight_give_back(struct flight *flight, struct op_queue *ops);

/* Completes and removes each of `ops`. */
void flight_complete(struct op_queue *ops);
