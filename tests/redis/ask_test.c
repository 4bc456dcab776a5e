#include "support/fixtures.h"
#include "support/test_cluster.h"

TEST(a_bucket_follows_ask_once_all_its_keys_have_moved)
{
    struct test_cluster *cluster = test_cluster_start(NULL, false);
    struct test_daemon *daemon = test_daemon_start(NULL, test_cluster_settings(cluster, ""));
    struct test_client *holder = test_client_connect(daemon);
    struct test_client *other = test_client_connect(daemon);
    EXPECT(holder, "LOCK orders SHARED", "OK *");

    int slot = test_cluster_find_slot(cluster, "*}orders");
    int to = (cluster->shard_of[slot] + 1) % TEST_CLUSTER_SHARDS;
    test_cluster_begin_move(cluster, slot, to);
    ck_assert_uint_eq(test_cluster_move_keys(cluster, slot, to, 1), 1);
    EXPECT(other, "LOCK orders", "ERR UNAVAILABLE *moving*");

    ck_assert_uint_eq(test_cluster_move_keys(cluster, slot, to, 100), 2);
    WAIT_UNTIL(test_matches(test_client_ask(other, "LOCK orders"), "BUSY*"));
    EXPECT(holder, "RENEW orders", "OK *");
    test_client_send(other, "LOCK orders WAIT FOREVER");
    EXPECT(holder, "UNLOCK orders", "OK count=0");
    ck_assert(test_matches(test_client_read(other), "OK *"));

    test_cluster_finish_move(cluster, slot, to);
    EXPECT(holder, "LOCK orders", "BUSY*");
    EXPECT(other, "UNLOCK orders", "OK count=0");
}
