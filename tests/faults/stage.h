/* The usual set-up of a fault test:
 *
 *     a --- near --- proxy --- redis --- far --- b
 */
#pragma once

#include "support/fixtures.h"
#include "support/test_proxy.h"

/* A name that the script's own text does not contain, so that the proxy can look for it. */
#define NAME "orders/42"
#define KEY "lock:" NAME

#define SHORT_TIMEOUT "redis = { timeout = \"1s\"; };"

struct stage {
    struct test_redis *redis;
    struct test_proxy *proxy;
    struct test_daemon *near;
    struct test_daemon *far;
    struct test_client *a; /* gets events */
    struct test_client *b;
};

/* `settings` are the near daemon's. */
struct stage stage_start(const char *settings);
struct stage stage_start_on(struct test_redis *redis, const char *settings);

/* Each returns once the daemon has reached Redis. The second client gets events. */
struct test_client *stage_client(const struct test_daemon *daemon);
struct test_client *stage_listener(const struct test_daemon *daemon);

/* Sends a LOCK of `name` that waits, and returns once `observer` sees it last in the queue. If
 * the two share a daemon, it has then had Redis's reply too. */
void stage_enqueue(struct test_client *waiter, struct test_client *observer, const char *name);

/* Sends `request`, which gets `pattern` unless Redis left it unconfirmed. Returns whether it did.
 */
bool stage_try(struct test_client *client, const char *request, const char *pattern);

size_t stage_count_in_log(const struct test_daemon *daemon, const char *text);
