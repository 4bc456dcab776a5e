/* Two daemons on one Redis, and clients of both.
 *
 * A loaded machine only makes things late. So these tests are strict about "not before", and show
 * "soon" with a lease far longer than TEST_PATIENCE, whose end cannot be what they saw. */
#pragma once

#include "support/fixtures.h"

#define EMPTY_PREFIX "redis = { key_prefix = \"\"; };\n"

struct scene {
    struct test_redis *redis;
    struct test_daemon *daemons[2];
    struct test_client *a, *c; /* of the first daemon */
    struct test_client *b, *d; /* of the second */
    struct test_client *observer;
};

struct scene scene_start(const char *settings);

/* Sends a LOCK of "x" that has to wait, and returns once it is in the queue. */
void scene_enqueue(const struct scene *scene, struct test_client *client, const char *request);

void scene_await_waiters(const struct scene *scene, int count); /* for "x" */
void scene_await_no_keys(const struct scene *scene);

/* Fails unless `span` has passed since `start`, give or take the margin that a lease allows. */
#define EXPECT_ELAPSED(start, span) ck_assert_int_ge(clock_now() - (start), (span)-10 * MILLISECOND)
