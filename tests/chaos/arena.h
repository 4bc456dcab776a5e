/* The daemons and the Redis set-up that a run is played on. */
#pragma once

#include "support/test_cluster.h"
#include "support/test_daemon.h"
#include "support/test_proxy.h"
#include "support/test_sentinel.h"

enum {
    ARENA_MAX_DAEMONS = 3,
};

enum arena_kind {
    ARENA_SINGLE,    /* with an append-only file, and a fault proxy for each daemon */
    ARENA_SENTINEL,  /* a failover may lose data */
    ARENA_CONFIRMED, /* Sentinel with min_replicas = 1: a failover loses no grant or renewal */
    ARENA_CLUSTER,
    ARENA_KINDS,
};

struct arena {
    enum arena_kind kind;
    int daemon_count;
    usec patience; /* for the last answers of a round, and for its keys to go */
    struct test_daemon *daemons[ARENA_MAX_DAEMONS];
    struct test_proxy *proxies[ARENA_MAX_DAEMONS];
    struct test_redis *redis;
    struct test_sentinel *sentinel;
    struct test_cluster *cluster;
};

/* It lasts until test_finish. */
struct arena *arena_start(enum arena_kind kind, int daemon_count, const char *redis_timeout);

const char *arena_name(enum arena_kind kind);

int arena_count_primaries(const struct arena *arena);
struct test_redis *arena_primary(const struct arena *arena, int index);
