/* A request or its reply is lost, cut or late. The daemon may answer either way, but Redis must end
 * up agreeing with the answer. */
#include "stage.h"

static const enum test_proxy_trap cuts[] = {PROXY_DROP_REQUEST, PROXY_DROP_REPLY, PROXY_CUT_REQUEST,
                                            PROXY_CUT_REPLY};

static void await_no_keys(const struct stage *stage)
{
    WAIT_UNTIL(test_redis_count_lock_keys(stage->redis) == 0);
}

static void await_recovery(const struct stage *stage)
{
    EXPECT_EVENTUALLY(stage->a, "INFO other", "OK *");
}

TEST_EACH(a_cut_lock_is_held_once_or_not_at_all, COUNT_OF(cuts))
{
    struct stage stage = stage_start("");
    test_proxy_arm(stage.proxy, NAME, cuts[_i]);
    bool is_held = stage_try(stage.a, "LOCK " NAME " 1h", "OK * count=1 *");
    test_proxy_await_trap(stage.proxy);
    await_recovery(&stage);
    if (is_held) {
        EXPECT(stage.b, "LOCK " NAME, "BUSY*");
        EXPECT(stage.a, "UNLOCK " NAME, "OK count=0");
    }
    await_no_keys(&stage);
    EXPECT(stage.a, "LOCK " NAME " 1h", "OK * count=1 *");
    EXPECT(stage.a, "UNLOCK " NAME, "OK count=0");
    EXPECT(stage.b, "LOCK " NAME, "OK *");
}

TEST_EACH(a_cut_reentry_is_counted_only_if_confirmed, COUNT_OF(cuts))
{
    struct stage stage = stage_start("");
    EXPECT(stage.a, "LOCK " NAME " 1h", "OK * count=1 *");
    test_proxy_arm(stage.proxy, NAME, cuts[_i]);
    int count = 1 + stage_try(stage.a, "LOCK " NAME " 1h", "OK * count=2 *");
    await_recovery(&stage);
    EXPECT_EVENTUALLY(stage.b, "INFO " NAME, test_format("ITEM * count=%d *", count));
    while (count--)
        EXPECT(stage.a, "UNLOCK " NAME, test_format("OK count=%d", count));
    EXPECT(stage.b, "LOCK " NAME, "OK *");
}

TEST_EACH(a_cut_unlock_gives_up_exactly_one_level, COUNT_OF(cuts))
{
    struct stage stage = stage_start("");
    EXPECT(stage.a, "LOCK " NAME " 1h", "OK * count=1 *");
    EXPECT(stage.a, "LOCK " NAME " 1h", "OK * count=2 *");
    test_proxy_arm(stage.proxy, NAME, cuts[_i]);
    stage_try(stage.a, "UNLOCK " NAME, "OK count=1");
    await_recovery(&stage);
    EXPECT_EVENTUALLY(stage.b, "INFO " NAME, "ITEM * count=1 *");

    test_proxy_arm(stage.proxy, NAME, cuts[_i]);
    stage_try(stage.a, "UNLOCK " NAME, "OK count=0");
    await_no_keys(&stage);
    EXPECT(stage.a, "UNLOCK " NAME, "ERR NOT_HELD *");
}

TEST_EACH(a_cut_in_a_batch_leaves_just_the_confirmed_locks, COUNT_OF(cuts))
{
    enum {
        LOCKS = 100
    };
    struct stage stage = stage_start("");
    const char *requests = "";
    for (int i = 0; i < LOCKS; i++)
        requests = test_format("%s%sLOCK orders/%d 1h", requests, i ? "\n" : "", i);
    test_proxy_arm(stage.proxy, NAME, cuts[_i]);
    test_client_send(stage.a, requests);

    bool is_held[LOCKS];
    for (int i = 0; i < LOCKS; i++) {
        const char *reply = test_client_read(stage.a);
        is_held[i] = test_matches(reply, "OK * count=1 *");
        ck_assert_msg(is_held[i] || test_matches(reply, "ERR UNAVAILABLE *"), "%s", reply);
    }
    for (int i = 0; i < LOCKS; i++)
        WAIT_UNTIL(test_redis_integer(stage.redis, "EXISTS lock:orders/%d", i) == is_held[i]);
    test_client_close(stage.a);
    await_no_keys(&stage);
}

TEST_EACH(a_cut_arrival_in_the_queue_leaves_nothing_behind, COUNT_OF(cuts))
{
    struct stage stage = stage_start("");
    EXPECT(stage.b, "LOCK " NAME " 1h", "OK *");
    test_proxy_arm(stage.proxy, NAME, cuts[_i]);
    test_client_send(stage.a, "LOCK " NAME " WAIT 1m");
    test_proxy_await_trap(stage.proxy);
    EXPECT(stage.b, "UNLOCK " NAME, "OK count=0");
    EXPECT_LINE(stage.a, "OK * count=1 *");
    EXPECT(stage.a, "UNLOCK " NAME, "OK count=0");
    await_no_keys(&stage);
}

TEST_EACH(a_cut_claim_still_ends_in_one_grant, COUNT_OF(cuts))
{
    struct stage stage = stage_start("");
    EXPECT(stage.b, "LOCK " NAME " 1h", "OK *");
    stage_enqueue(stage.a, stage_client(stage.near), NAME);
    test_proxy_delay(stage.proxy, PROXY_COMMANDS, 20);
    test_proxy_arm(stage.proxy, NAME, cuts[_i]);
    EXPECT(stage.b, "UNLOCK " NAME, "OK count=0");
    EXPECT_LINE(stage.a, "OK * count=1 *");
    EXPECT(stage.a, "UNLOCK " NAME, "OK count=0");
    await_no_keys(&stage);
}

TEST_EACH(no_renewal_follows_a_release_that_overtook_its_grant, 2)
{
    struct stage stage = stage_start("");
    test_proxy_arm(stage.proxy, NAME, PROXY_HOLD_REPLY);
    test_client_send(stage.a, "@1 LOCK " NAME " 1500ms AUTO");
    test_proxy_await_trap(stage.proxy);
    if (_i)
        test_client_send(stage.a, "@2 UNLOCK " NAME);
    else
        test_client_reset(stage.a);
    EXPECT(test_client_connect(stage.near), "PING", "OK");
    test_proxy_heal(stage.proxy);
    await_no_keys(&stage);
    test_proxy_watch(stage.proxy, NAME);
    test_sleep(700 * MILLISECOND);
    ck_assert_uint_eq(test_proxy_sightings(stage.proxy), 0);
}

TEST(a_grant_that_timed_out_is_released_long_before_its_lease_ends)
{
    struct stage stage = stage_start(SHORT_TIMEOUT);
    test_proxy_arm(stage.proxy, NAME, PROXY_HOLD_REPLY);
    EXPECT(stage.a, "LOCK " NAME " 1h KEEP", "ERR UNAVAILABLE *");
    EXPECT(stage.b, "LOCK " NAME " WAIT FOREVER", "OK *");
}

TEST(a_grant_whose_lease_ended_on_the_way_is_not_reported)
{
    struct stage stage = stage_start("");
    test_proxy_arm(stage.proxy, NAME, PROXY_HOLD_REPLY);
    test_client_send(stage.a, "LOCK " NAME " 100ms");
    test_proxy_await_trap(stage.proxy);
    EXPECT(stage.b, "LOCK " NAME " WAIT FOREVER", "OK *");
    test_proxy_heal(stage.proxy);
    EXPECT_LINE(stage.a, "ERR UNAVAILABLE *");
    EXPECT(stage.b, "RENEW " NAME, "OK *");
}

TEST(the_time_left_is_counted_from_the_request)
{
    struct stage stage = stage_start("");
    test_proxy_delay(stage.proxy, PROXY_COMMANDS, 150);
    const char *grant = EXPECT(stage.a, "LOCK " NAME " 10s", "OK *");
    ck_assert_int_le(test_client_number(grant, "ttl_ms"), 10000 - 300);
}

TEST(a_lock_that_arrives_after_its_clean_up_takes_nothing)
{
    struct stage stage = stage_start(SHORT_TIMEOUT);
    test_proxy_arm(stage.proxy, NAME, PROXY_HOLD_REQUEST);
    EXPECT(stage.a, "LOCK " NAME " 1h", "ERR UNAVAILABLE *");
    test_proxy_await_abandoned(stage.proxy);
    await_recovery(&stage);
    test_proxy_deliver_late(stage.proxy);
    EXPECT(stage.b, "LOCK " NAME, "OK *");
}

TEST(a_lock_that_arrives_after_its_daemon_died_takes_nothing)
{
    struct stage stage = stage_start(SHORT_TIMEOUT);
    test_proxy_hold_requests(stage.proxy, PROXY_COMMANDS);
    EXPECT(stage.a, "LOCK " NAME " 1h", "ERR UNAVAILABLE *");
    test_daemon_stop(stage.near, SIGKILL);
    test_sleep(SECOND);
    test_proxy_deliver_late(stage.proxy);
    EXPECT(stage.b, "LOCK " NAME, "OK *");
}

TEST_EACH(a_late_request_leaves_the_successor_alone, 3)
{
    struct stage stage = stage_start(SHORT_TIMEOUT);
    EXPECT(stage.a, "LOCK " NAME " 1h", "OK *");
    test_proxy_arm(stage.proxy, NAME, PROXY_HOLD_REQUEST);
    stage_try(stage.a, ARGS("UNLOCK " NAME, "RENEW " NAME " 2h", "LOCK " NAME)[_i], "OK *");
    test_proxy_await_abandoned(stage.proxy);
    test_client_close(stage.a);

    EXPECT(stage.b, "LOCK " NAME " 1m WAIT FOREVER", "OK *");
    test_proxy_deliver_late(stage.proxy);
    ck_assert_int_le(test_redis_integer(stage.redis, "PTTL " KEY), 60000);
    EXPECT(stage.b, "UNLOCK " NAME, "OK count=0");
}

TEST(an_unconfirmed_renewal_does_not_move_the_deadline)
{
    struct stage stage = stage_start(SHORT_TIMEOUT);
    EXPECT(stage.a, "LOCK " NAME " 2500ms", "OK *");
    test_proxy_hold_replies(stage.proxy, PROXY_COMMANDS);
    EXPECT(stage.a, "RENEW " NAME " 1h", "ERR UNAVAILABLE *");
    EXPECT_LINE(stage.a, "\\* LOST name=" NAME " *");
    test_proxy_heal(stage.proxy);
    await_no_keys(&stage);
}
