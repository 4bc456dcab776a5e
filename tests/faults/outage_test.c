/* Redis is cut off, frozen or restarted. */
#include "stage.h"

TEST(the_daemon_starts_without_redis_and_serves_once_it_is_there)
{
    struct test_redis *redis = test_redis_start(NULL);
    test_redis_kill(redis);
    struct test_daemon *daemon = test_daemon_start(redis, "");
    struct test_client *client = test_client_connect(daemon);
    EXPECT(client, "PING", "OK");
    EXPECT(client, "STATS", "OK *redis=down*");
    for (const char *const *request = ARGS("LOCK a", "LOCK a WAIT 1h", "INFO a", "LIST", "BREAK a");
         *request; request++)
        EXPECT(client, *request, "ERR UNAVAILABLE *Connection refused*");
    ck_assert_uint_eq(stage_count_in_log(daemon, "Connection refused"), 1);

    test_redis_restart(redis);
    EXPECT_EVENTUALLY(client, "LOCK a", "OK * count=1 *");
    EXPECT(client, "STATS", "OK *redis=up*");
}

FULL_TEST(a_new_cause_of_an_outage_is_logged_too)
{
    struct test_redis *redis = test_redis_start(ARGS("--requirepass", "secret"));
    test_redis_kill(redis);
    struct test_daemon *daemon = test_daemon_start(redis, SHORT_TIMEOUT);
    test_daemon_await_log(daemon, "Connection refused");
    test_redis_restart(redis);
    test_daemon_await_log(daemon, "NOAUTH");
}

TEST(a_frozen_redis_is_unavailable_and_nothing_is_left_when_it_thaws)
{
    struct test_redis *redis = test_redis_start(NULL);
    struct test_client *client = stage_client(test_daemon_start(redis, SHORT_TIMEOUT));
    test_process_signal(redis->process, SIGSTOP);
    EXPECT(client, "LOCK a 1h", "ERR UNAVAILABLE *redis.timeout*");
    EXPECT(client, "PING", "OK");
    test_process_signal(redis->process, SIGCONT);
    EXPECT_EVENTUALLY(client, "LIST", "OK count=0");
}

TEST(a_cut_between_requests_goes_unnoticed)
{
    struct stage stage = stage_start("");
    EXPECT(stage.a, "LOCK " NAME, "OK *");
    test_proxy_cut(stage.proxy, PROXY_ALL);
    test_proxy_await_links(stage.proxy, PROXY_SUBSCRIBERS, 1);
    EXPECT(stage.a, "UNLOCK " NAME, "OK count=0");
}

TEST(an_unlock_during_an_outage_is_finished_afterwards)
{
    struct stage stage = stage_start(SHORT_TIMEOUT);
    struct test_client *dropped = stage_client(stage.near);
    EXPECT(stage.a, "LOCK " NAME " 1h", "OK *");
    EXPECT(dropped, "LOCK other 1h", "OK *");
    const char *token = test_client_field(EXPECT(stage.b, "LOCK kept 1h KEEP", "OK *"), "token");
    test_proxy_refuse(stage.proxy, PROXY_ALL);
    test_client_close(dropped);
    EXPECT(stage.a, test_format("UNLOCK kept %s", token), "ERR UNAVAILABLE *");
    EXPECT(stage.a, "UNLOCK " NAME, "ERR UNAVAILABLE *");
    EXPECT(stage.a, "UNLOCK " NAME, "ERR NOT_HELD *");
    test_proxy_heal(stage.proxy);
    WAIT_UNTIL(test_redis_count_lock_keys(stage.redis) == 0);
}

FULL_TEST_EACH(a_hold_outlives_an_outage_of_half_its_lease, 2)
{
    struct stage stage = stage_start(SHORT_TIMEOUT);
    EXPECT(stage.a, "LOCK " NAME " 4s AUTO", "OK *");
    (_i ? test_proxy_black_hole : test_proxy_refuse)(stage.proxy, PROXY_ALL);
    EXPECT_SILENCE(stage.a, 2 * SECOND);
    test_proxy_cut(stage.proxy, PROXY_ALL);
    test_proxy_heal(stage.proxy);
    EXPECT_SILENCE(stage.a, 12 * SECOND);
    EXPECT(stage.b, "LOCK " NAME, "BUSY*");
    EXPECT(stage.a, "UNLOCK " NAME, "OK count=0");
}

TEST_EACH(a_cut_off_holder_is_told_before_the_next_is_granted, 2)
{
    struct stage stage = stage_start("");
    EXPECT(stage.a, "LOCK " NAME " 1s AUTO", "OK *");
    (_i ? test_proxy_black_hole : test_proxy_refuse)(stage.proxy, PROXY_ALL);
    EXPECT(stage.b, "LOCK " NAME " WAIT FOREVER", "OK *");
    EXPECT_LINE(stage.a, "\\* LOST name=" NAME " fence=* reason=unreachable");
    test_proxy_heal(stage.proxy);
    EXPECT(stage.a, "UNLOCK " NAME, "ERR NOT_HELD *");
    EXPECT(stage.b, "RENEW " NAME, "OK *");
}

/* The order is strict only while the daemon gets the processor, so Redis's side of the comparison
 * is given a head start: a slow link makes the lease there begin later than the daemon assumes. */
TEST(lost_is_sent_while_redis_still_keeps_others_out)
{
    struct stage stage = stage_start("");
    test_proxy_delay(stage.proxy, PROXY_COMMANDS, 400);
    EXPECT(stage.a, "LOCK " NAME " 1500ms AUTO", "OK *");
    test_proxy_black_hole(stage.proxy, PROXY_ALL);
    EXPECT_LINE(stage.a, "\\* LOST name=" NAME " fence=* reason=unreachable");
    EXPECT(stage.b, "LOCK " NAME, "BUSY*");
    test_proxy_heal(stage.proxy);
}

TEST(a_frozen_daemon_reports_the_loss_and_leaves_the_successor_alone)
{
    struct stage stage = stage_start("");
    EXPECT(stage.a, "LOCK " NAME " 600ms AUTO", "OK *");
    test_process_signal(stage.near->process, SIGSTOP);
    test_client_send(stage.a, "RENEW " NAME);
    EXPECT(stage.b, "LOCK " NAME " WAIT FOREVER", "OK *");
    test_process_signal(stage.near->process, SIGCONT);
    const char *first = test_client_read(stage.a);
    const char *both = test_format("%s\n%s", first, test_client_read(stage.a));
    ck_assert(test_matches(both, "*LOST name=*") && test_matches(both, "*ERR NOT_HELD*"));
    EXPECT(stage.b, "RENEW " NAME, "OK *");
}

TEST(a_release_is_noticed_without_the_subscription)
{
    struct stage stage = stage_start("");
    test_proxy_await_links(stage.proxy, PROXY_SUBSCRIBERS, 1);
    test_proxy_refuse(stage.proxy, PROXY_SUBSCRIBERS);
    EXPECT(stage.b, "LOCK " NAME " 60s", "OK *");
    stage_enqueue(stage.a, stage_client(stage.near), NAME);
    EXPECT(stage.b, "UNLOCK " NAME, "OK count=0");
    const char *grant = test_client_read_within(stage.a, SECOND);
    ck_assert(grant && test_matches(grant, "OK *"));
}

TEST(a_waiter_keeps_its_place_through_a_short_outage)
{
    struct stage stage = stage_start(SHORT_TIMEOUT);
    struct test_client *later = stage_client(stage.far);
    EXPECT(stage.b, "LOCK " NAME, "OK *");
    stage_enqueue(stage.a, stage_client(stage.near), NAME);
    stage_enqueue(later, stage.b, NAME);
    test_proxy_refuse(stage.proxy, PROXY_ALL);
    EXPECT(stage.b, "UNLOCK " NAME, "OK count=0");
    EXPECT_EVENTUALLY(test_client_connect(stage.near), "STATS", "OK *redis=down*");
    test_proxy_heal(stage.proxy);
    EXPECT_LINE(stage.a, "OK *");
    EXPECT(stage.a, "UNLOCK " NAME, "OK count=0");
    EXPECT_LINE(later, "OK *");
}

FULL_TEST(a_waiter_taken_for_dead_gets_its_place_back)
{
    struct stage stage = stage_start(SHORT_TIMEOUT);
    EXPECT(stage.b, "LOCK " NAME, "OK *");
    stage_enqueue(stage.a, stage_client(stage.near), NAME);
    test_proxy_refuse(stage.proxy, PROXY_ALL);
    EXPECT_EVENTUALLY(stage.b, "INFO " NAME, "*waiters=0");
    stage_enqueue(stage_client(stage.far), stage.b, NAME);
    test_proxy_heal(stage.proxy);
    EXPECT_EVENTUALLY(stage.b, "INFO " NAME, "*waiters=2");
    EXPECT(stage.b, "UNLOCK " NAME, "OK count=0");
    EXPECT_LINE(stage.a, "OK *");
}

TEST(a_wait_that_ends_during_an_outage_is_not_called_busy)
{
    struct stage stage = stage_start(SHORT_TIMEOUT);
    EXPECT(stage.b, "LOCK " NAME, "OK *");
    test_client_send(stage.a, "LOCK " NAME " WAIT 2s");
    EXPECT_EVENTUALLY(stage.b, "INFO " NAME, "*waiters=1");
    test_proxy_refuse(stage.proxy, PROXY_ALL);
    EXPECT_LINE(stage.a, "ERR UNAVAILABLE *");
    test_proxy_heal(stage.proxy);
    EXPECT(stage.b, "UNLOCK " NAME, "OK count=0");
    WAIT_UNTIL(test_redis_count_lock_keys(stage.redis) == 0);
}

TEST(after_an_empty_restart_the_holder_is_told_first_and_fences_go_on)
{
    struct stage stage = stage_start("");
    int64_t fence = test_client_number(EXPECT(stage.a, "LOCK " NAME " 1h", "OK *"), "fence");
    test_client_send(stage.a, "@next LOCK " NAME " OWNER next WAIT FOREVER");
    EXPECT_EVENTUALLY(stage.a, "STATS", "OK * waiters=1 *");
    test_redis_restart(stage.redis);
    EXPECT_LINE(stage.a, "\\* LOST name=" NAME " fence=* reason=removed");
    ck_assert_int_gt(test_client_number(EXPECT_LINE(stage.a, "@next OK *"), "fence"), fence);
}

TEST(after_a_flush_the_holder_is_told_before_its_daemon_grants_the_name)
{
    struct stage stage = stage_start("");
    EXPECT(stage.a, "LOCK " NAME " 1h", "OK *");
    test_redis_text(stage.redis, "FLUSHALL");
    EXPECT(stage.a, "LOCK " NAME " OWNER next", "\\* LOST name=" NAME " * reason=removed");
    EXPECT_LINE(stage.a, "OK *");
}

TEST(holds_and_the_queue_outlive_a_restart_with_persistence)
{
    struct stage stage = stage_start_on(
        test_redis_start(ARGS("--appendonly", "yes", "--appendfsync", "always")), "");
    EXPECT(stage.a, "LOCK " NAME, "OK *");
    stage_enqueue(stage.b, stage_client(stage.far), NAME);
    test_redis_restart(stage.redis);
    EXPECT_EVENTUALLY(stage.a, "INFO " NAME, "ITEM role=holder *waiters=1");
    EXPECT(stage.a, "LOCK " NAME, "OK * count=2 *");
    EXPECT(stage.a, "UNLOCK " NAME, "OK count=1");
    EXPECT_SILENCE(stage.b, 10 * MILLISECOND);
    EXPECT(stage.a, "UNLOCK " NAME, "OK count=0");
    EXPECT_LINE(stage.b, "OK *");
}

TEST(a_restart_from_an_old_snapshot_loses_only_the_later_holds)
{
    struct stage stage = stage_start("");
    EXPECT(stage.a, "LOCK early 1h", "OK *");
    test_redis_text(stage.redis, "SAVE");
    int64_t fence = test_client_number(EXPECT(stage.a, "LOCK late 1h", "OK *"), "fence");
    test_redis_restart(stage.redis);
    EXPECT_LINE(stage.a, "\\* LOST name=late * reason=removed");
    EXPECT(stage.a, "RENEW early", "OK *");
    const char *grant = EXPECT(stage.b, "LOCK late WAIT FOREVER", "OK *");
    ck_assert_int_gt(test_client_number(grant, "fence"), fence);
}

/* Redis forgets that a waiter has left, by giving up (0, 1) or by its grant (2, 3). The next waiter
 * is of another daemon (0, 2) or of the same. */
TEST_EACH(a_waiter_that_an_old_snapshot_brings_back_blocks_nobody, 4)
{
    struct stage stage = stage_start("");
    struct test_client *next = stage_client(_i % 2 ? stage.far : stage.near);
    struct test_client *observer = stage_client(stage.far);
    EXPECT(stage.a, "LOCK " NAME " 1h", "OK *");
    stage_enqueue(stage.b, observer, NAME);
    stage_enqueue(next, observer, NAME);
    test_redis_text(stage.redis, "SAVE");
    if (_i < 2) {
        test_client_close(stage.b);
    } else {
        EXPECT(stage.a, "UNLOCK " NAME, "OK count=0");
        EXPECT_LINE(stage.b, "OK *");
    }
    EXPECT_EVENTUALLY(observer, "INFO " NAME, "*waiters=1");

    test_redis_restart(stage.redis);
    test_redis_integer(stage.redis, "DEL " KEY);
    EXPECT_LINE(next, "OK *");
    EXPECT_EVENTUALLY(observer, "INFO " NAME, "*OK holders=1 waiters=0");
}
