/* What a daemon that stops leaves in Redis. */
#include "stage.h"

#define RELEASE_ON_SHUTDOWN "locks = { on_shutdown = \"release\"; };"

TEST(a_killed_daemons_lease_runs_out)
{
    struct stage stage = stage_start("");
    EXPECT(stage.a, "LOCK " NAME " 1500ms AUTO", "OK *");
    test_daemon_stop(stage.near, SIGKILL);
    EXPECT(stage.b, "LOCK " NAME, "BUSY*");
    EXPECT(stage.b, "LOCK " NAME " WAIT FOREVER", "OK *");
}

TEST(a_clean_stop_keeps_holds_and_withdraws_waiters)
{
    struct stage stage = stage_start("");
    EXPECT(stage.a, "LOCK mine", "OK *");
    EXPECT(stage.b, "LOCK " NAME, "OK *");
    stage_enqueue(stage.a, stage.b, NAME);
    ck_assert_int_eq(test_daemon_stop(stage.near, SIGTERM), 0);
    ck_assert_int_eq(test_redis_integer(stage.redis, "EXISTS %s", KEY " queue"), 0);
    EXPECT(stage.b, "LOCK mine", "BUSY*");
}

TEST(a_clean_stop_can_release_all_but_kept_holds)
{
    struct stage stage = stage_start(RELEASE_ON_SHUTDOWN);
    EXPECT(stage.a, "LOCK " NAME " 1h", "OK *");
    EXPECT(stage.a, "LOCK " NAME " 1h", "OK * count=2 *");
    EXPECT(stage.a, "LOCK kept 1h KEEP", "OK *");
    ck_assert_int_eq(test_daemon_stop(stage.near, SIGTERM), 0);
    EXPECT(stage.b, "LOCK " NAME, "OK *");
    EXPECT(stage.b, "LOCK kept", "BUSY*");
}

TEST(a_clean_stop_finishes_a_pending_release)
{
    struct stage stage = stage_start("");
    EXPECT(stage.a, "LOCK " NAME " 1h", "OK *");
    test_proxy_refuse(stage.proxy, PROXY_ALL);
    test_client_close(stage.a);
    struct test_client *watcher = test_client_connect(stage.near);
    EXPECT_EVENTUALLY(watcher, "STATS", "OK *connections=1 *");
    test_process_signal(stage.near->process, SIGTERM);
    test_proxy_heal(stage.proxy);
    ck_assert_int_eq(test_process_wait(stage.near->process), 0);
    EXPECT(stage.b, "LOCK " NAME, "OK *");
}

TEST(a_grant_in_flight_at_a_clean_stop_is_reported_or_undone)
{
    struct stage stage = stage_start("");
    test_proxy_arm(stage.proxy, NAME, PROXY_HOLD_REPLY);
    test_client_send(stage.a, "LOCK " NAME " 1h");
    test_proxy_await_trap(stage.proxy);
    test_process_signal(stage.near->process, SIGTERM);
    test_daemon_await_log(stage.near, "stopping");
    test_proxy_heal(stage.proxy);
    ck_assert_int_eq(test_process_wait(stage.near->process), 0);
    const char *reply = test_client_read_within(stage.a, SECOND);
    EXPECT(stage.b, "LOCK " NAME, reply && test_matches(reply, "OK *") ? "BUSY*" : "OK *");
}

TEST(a_clean_stop_does_not_wait_for_ever_on_a_silent_redis)
{
    struct stage stage = stage_start(SHORT_TIMEOUT RELEASE_ON_SHUTDOWN);
    EXPECT(stage.a, "LOCK " NAME, "OK *");
    test_proxy_black_hole(stage.proxy, PROXY_ALL);
    ck_assert_int_eq(test_daemon_stop(stage.near, SIGTERM), 0);
}
