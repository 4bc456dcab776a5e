/* An event loop and a link pool, for tests that drive src/redis in their own process. */
#pragma once

#include "redis/link.h"
#include "support/fixtures.h"

#include <event2/event.h>

#define RUN_UNTIL(rig, condition) WAIT_UNTIL((rig_turn(rig), (condition)))

struct rig {
    struct event_base *base;
    struct redis_options options;
    struct link_pool *pool;
};

/* The options may be changed until a link uses them; after a change to TLS, reload it. */
struct rig *rig_new(void);

/* Runs whatever is ready. */
void rig_turn(struct rig *rig);
void rig_run_for(struct rig *rig, usec span);

struct address rig_address(const char *host, int port);
