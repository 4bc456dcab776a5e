/* The core on virtual time, with a store that the test answers by hand. */
#pragma once

#include "core/client.h"
#include "store/store.h"
#include "support/test.h"

struct core_stage {
    struct store store;
    struct core *core;
    struct client *client; /* NULL once the test has closed it */
    usec now;
    usec alarm;
    STAILQ_HEAD(, op) ops;
    size_t pending;
    int trusted; /* calls of `trust` */
    int losses;
    enum loss last_loss;
};

struct core_stage *core_stage_new(void);

/* Submits a copy of `request` for the name "a", unless it has another. */
struct request *core_stage_submit(struct core_stage *stage, struct request request);
bool core_stage_is_answered(const struct request *request);

/* The oldest operation in the store, which must be of that kind. It counts as sent now. */
struct op *core_stage_take(struct core_stage *stage, enum op_kind kind);
void core_stage_complete(struct op *op, enum op_status status, int64_t value, int64_t left_ms);

/* Takes a hold with these terms and fence 7. */
struct request *core_stage_hold(struct core_stage *stage, struct terms terms);

void core_stage_pass(struct core_stage *stage, usec span);
void core_stage_close(struct core_stage *stage, enum client_ending ending);
