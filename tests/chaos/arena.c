#include "chaos/arena.h"

#include "support/test.h"

const char *arena_name(enum arena_kind kind)
{
    static const char *const names[ARENA_KINDS] = {"single", "sentinel", "confirmed", "cluster"};
    return names[kind];
}

/* Returns the daemons' settings. */
static const char *start_redis(struct arena *arena, const char *timeout)
{
    if (arena->kind == ARENA_SINGLE) {
        /* With no fsync to wait for, Redis writes to the file before each reply, so its SIGKILL
         * loses nothing. */
        arena->redis = test_redis_start(ARGS("--appendonly", "yes", "--appendfsync", "no",
                                             "--auto-aof-rewrite-min-size", "4mb"));
        return test_format("redis = { %s };\n", timeout);
    }
    if (arena->kind == ARENA_CLUSTER) {
        arena->cluster = test_cluster_start(NULL, true);
        return test_cluster_settings(arena->cluster, timeout);
    }
    arena->sentinel = test_sentinel_start(NULL);
    return test_sentinel_settings(arena->sentinel, test_format("%s min_replicas = %d;", timeout,
                                                               arena->kind == ARENA_CONFIRMED));
}

struct arena *arena_start(enum arena_kind kind, int daemon_count, const char *redis_timeout)
{
    struct arena *arena = test_keep(memory_zeroed(sizeof *arena));
    *arena = (struct arena){.kind = kind, .daemon_count = daemon_count, .patience = TEST_PATIENCE};
    const char *settings = start_redis(arena, test_format("timeout = \"%s\";", redis_timeout));
    for (int i = 0; i < daemon_count; i++) {
        if (arena->redis)
            arena->proxies[i] = test_proxy_start(arena->redis->port);
        arena->daemons[i] =
            test_daemon_start_at(arena->redis ? test_proxy_url(arena->proxies[i]) : NULL, settings);
    }
    return arena;
}

int arena_count_primaries(const struct arena *arena)
{
    return arena->cluster ? TEST_CLUSTER_SHARDS : 1;
}

struct test_redis *arena_primary(const struct arena *arena, int index)
{
    if (arena->cluster)
        return arena->cluster->shards[index].primary->redis;
    return arena->sentinel ? arena->sentinel->primary->redis : arena->redis;
}
