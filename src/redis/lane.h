/* The way to Redis for one bucket: it sends operations in batches, in order, and completes each. */
#pragma once

#include "redis/keys.h"
#include "redis/locator.h"
#include "redis/node.h"
#include "store/store.h"

/* What all lanes share. */
struct lane_setting {
    struct store store;
    struct nodes nodes;
    struct keys keys;
    struct locator *locator;
    char *channel_refusal; /* while set, no new lock is granted */

    /* A lane is up again, or is down. `why` is NULL if it is up. */
    void (*health)(struct lane_setting *setting, const char *why);
    /* Something failed though the lane is not down. */
    void (*mishap)(struct lane_setting *setting, const char *why);
};

enum lane_health {
    LANE_STARTING,
    LANE_UP,
    LANE_DOWN,
};

struct lane *lane_new(struct lane_setting *setting, unsigned bucket);
void lane_free(struct lane *lane);

enum lane_health lane_health(const struct lane *lane);
void lane_submit(struct lane *lane, struct op *op);
void lane_trust(struct lane *lane);

/* Has the lane look around at the end of the loop's turn, such as for a new address. */
void lane_stir(struct lane *lane);
