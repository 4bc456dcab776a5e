#include "redis/cluster_keys.h"
#include "redis/locator.h"
#include "rig.h"
#include "support/test_cluster.h"
#include "support/test_sentinel.h"

static void ignore_change(void *context)
{
    (void)context;
}

static void free_locator(void *locator)
{
    locator_free(locator);
}

static void add_server(struct rig *rig, int port)
{
    struct address address = rig_address("127.0.0.1", port);
    address_list_add(&rig->options.addresses, &address);
}

static struct locator *locate(struct rig *rig, enum redis_topology topology)
{
    static char master[] = TEST_SENTINEL_MASTER;
    rig->options.topology = topology;
    rig->options.sentinel_master = master;
    struct locator *locator = locator_new(rig->base, rig->pool, &rig->options, ignore_change, NULL);
    test_defer(free_locator, locator);
    return locator;
}

static bool is_at(const struct locator *locator, unsigned bucket, int port)
{
    const struct address *address = locator_address(locator, bucket);
    return address && address->port == port;
}

/* One that knows of no other sentinel, as if cut off from them. */
static int start_lone_sentinel(const char *master, int primary_port)
{
    int port = test_free_port();
    const char *settings =
        test_format("port %d\nbind 127.0.0.1\nsentinel monitor %s 127.0.0.1 %d 9\n", port, master,
                    primary_port);
    const char *path = test_file_write(test_format("sentinel-%d.conf", port), settings);
    test_process_await(test_process_start(ARGS(test_redis_program(), path, "--sentinel")),
                       "+monitor");
    return port;
}

TEST(dead_and_ignorant_sentinels_are_passed_over)
{
    struct rig *rig = rig_new();
    struct test_redis *primary = test_redis_start(NULL);
    add_server(rig, test_free_port());
    add_server(rig, start_lone_sentinel("other", primary->port));
    add_server(rig, start_lone_sentinel(TEST_SENTINEL_MASTER, primary->port));
    struct locator *locator = locate(rig, REDIS_SENTINEL);
    RUN_UNTIL(rig, is_at(locator, 0, primary->port));
}

TEST(a_replica_is_never_taken_for_the_primary)
{
    struct rig *rig = rig_new();
    struct test_redis *redis = test_redis_start(NULL);
    test_redis_text(redis, "REPLICAOF 127.0.0.1 %d", test_free_port());
    add_server(rig, start_lone_sentinel(TEST_SENTINEL_MASTER, redis->port));
    struct locator *locator = locate(rig, REDIS_SENTINEL);
    RUN_UNTIL(rig, test_matches(locator_problem(locator), "*ROLE is not master"));
    ck_assert_ptr_null(locator_address(locator, 0));
    test_redis_text(redis, "REPLICAOF NO ONE");
    RUN_UNTIL(rig, is_at(locator, 0, redis->port));
}

TEST(a_sentinel_that_keeps_naming_a_dead_primary_is_left)
{
    struct rig *rig = rig_new();
    struct test_redis *old = test_redis_start(NULL);
    struct test_redis *promoted = test_redis_start(NULL);
    add_server(rig, start_lone_sentinel(TEST_SENTINEL_MASTER, old->port));
    add_server(rig, start_lone_sentinel(TEST_SENTINEL_MASTER, promoted->port));
    struct locator *locator = locate(rig, REDIS_SENTINEL);
    RUN_UNTIL(rig, is_at(locator, 0, old->port));
    test_redis_kill(old);
    locator_hurry(locator);
    RUN_UNTIL(rig, is_at(locator, 0, promoted->port));
}

TEST(a_seed_that_is_no_cluster_is_named)
{
    struct rig *rig = rig_new();
    add_server(rig, test_redis_start(NULL)->port);
    struct locator *locator = locate(rig, REDIS_CLUSTER);
    RUN_UNTIL(rig, test_matches(locator_problem(locator), "*127.0.0.1:*cluster support disabled"));
}

FULL_TEST(buckets_are_followed_after_the_only_seed_has_died)
{
    struct rig *rig = rig_new();
    struct test_cluster *cluster = test_cluster_start(NULL, true);
    add_server(rig, cluster->shards[0].primary->port);
    struct locator *locator = locate(rig, REDIS_CLUSTER);
    for (int round = 0; round < 2; round++) {
        if (round)
            test_cluster_crash_primary(cluster, 0);
        for (unsigned bucket = 0; bucket < CLUSTER_BUCKETS; bucket++) {
            int shard = cluster->shard_of[cluster_keys_slot(bucket)];
            RUN_UNTIL(rig, is_at(locator, bucket, cluster->shards[shard].primary->port));
        }
    }
}

FULL_TEST(a_moved_outranks_the_slot_table_only_for_a_while)
{
    struct rig *rig = rig_new();
    struct test_cluster *cluster = test_cluster_start(NULL, false);
    int owner = cluster->shards[0].primary->port;
    struct address other = rig_address("127.0.0.1", cluster->shards[1].primary->port);
    add_server(rig, owner);
    struct locator *locator = locate(rig, REDIS_CLUSTER);
    RUN_UNTIL(rig, is_at(locator, 0, owner));

    usec moved_at = clock_now();
    locator_moved(locator, 0, &other);
    RUN_UNTIL(rig, is_at(locator, 0, owner));
    ck_assert_int_ge(clock_now() - moved_at, SECOND);
}
