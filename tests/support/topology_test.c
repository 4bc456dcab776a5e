/* The Sentinel and Cluster fixtures do what they say, with no daemon in the way. */
#include "support/fixtures.h"
#include "support/test_cluster.h"
#include "support/test_sentinel.h"

static const struct test_node_options variants[] = {
    {0},
    {.password = "secret", .sentinel_password = "other", .use_tls = true},
};

FULL_TEST_EACH(sentinel_fails_over_both_ways, COUNT_OF(variants))
{
    struct test_sentinel *set = test_sentinel_start(&variants[_i]);
    struct test_node *first = set->primary;
    test_redis_text(first->redis, "SET kept yes");
    test_node_await_replicated(set->primary, set->replica);

    test_sentinel_fail_over(set);
    ck_assert(set->primary != first);
    test_sentinel_rejoin(set);
    test_sentinel_crash_primary(set);
    test_sentinel_rejoin(set);

    ck_assert(set->primary == first);
    ck_assert(test_node_says(first, "INFO replication", "role:master"));
    ck_assert_str_eq(test_redis_text(first->redis, "GET kept"), "yes");
}

FULL_TEST_EACH(a_key_survives_resharding_and_failovers, COUNT_OF(variants))
{
    struct test_cluster *cluster = test_cluster_start(&variants[_i], true);
    struct test_node *source = cluster->shards[0].primary;
    struct test_shard *target = &cluster->shards[1];
    test_redis_text(source->redis, "SET b kept");
    int slot = test_cluster_find_slot(cluster, "b");

    test_cluster_begin_move(cluster, slot, 1);
    ck_assert_uint_eq(test_cluster_move_keys(cluster, slot, 1, 10), 1);
    ck_assert(test_node_says(source, "GET b", "ASK"));
    test_cluster_finish_move(cluster, slot, 1);
    ck_assert(test_node_says(source, "GET b", "MOVED"));

    test_cluster_fail_over(cluster, 1);
    test_cluster_rejoin(cluster, 1);
    test_cluster_crash_primary(cluster, 1);
    test_cluster_rejoin(cluster, 1);
    ck_assert_str_eq(test_redis_text(target->primary->redis, "GET b"), "kept");
    ck_assert_uint_eq(test_cluster_count_lock_keys(cluster), 1);
}
