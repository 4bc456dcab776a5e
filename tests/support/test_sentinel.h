/* A real primary and replica, watched by three real sentinels. They fail over only when told. */
#pragma once

#include "support/test_node.h"

#define TEST_SENTINEL_MASTER "locks"

enum {
    TEST_SENTINELS = 3,
};

struct test_sentinel {
    struct test_node *primary; /* these two change places at a failover */
    struct test_node *replica;
    struct test_node *sentinels[TEST_SENTINELS]; /* the last one living leads the failovers */
    struct test_node_options options;
};

/* `options` may be NULL. Returns once the replica is in step. */
struct test_sentinel *test_sentinel_start(const struct test_node_options *options);

/* A daemon's `redis` group, with `more` settings inside it. */
const char *test_sentinel_settings(const struct test_sentinel *set, const char *more);

/* Each returns once the living sentinels name the new primary. After the first, the old primary
 * goes on taking writes until they demote it, some ten seconds later. The second kills it. */
void test_sentinel_fail_over(struct test_sentinel *set);
void test_sentinel_crash_primary(struct test_sentinel *set);

/* Makes the old primary a replica now, restarting it if it is dead, and waits until it is in step.
 * Needed before the next failover. */
void test_sentinel_rejoin(struct test_sentinel *set);
