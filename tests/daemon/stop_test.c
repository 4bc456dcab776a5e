#include "support/fixtures.h"

#define RELEASE "locks = { on_shutdown = \"release\"; };"

TEST_EACH(holds_follow_on_shutdown_and_waits_are_withdrawn, 2)
{
    bool release = _i;
    struct test_redis *redis = test_redis_start(NULL);
    struct test_daemon *daemon = test_daemon_start(redis, release ? RELEASE : "");
    struct test_client *observer = test_client_connect(test_daemon_start(redis, ""));
    struct test_client *client = test_client_connect(daemon);
    struct test_client *lingerer = test_client_connect(daemon);
    EXPECT(lingerer, "HELLO LINGER 1m", "OK *");
    EXPECT(lingerer, "LOCK lingering 5m", "OK *");
    test_client_close(lingerer);
    EXPECT(observer, "LOCK wanted", "OK *");
    EXPECT(client, "LOCK held 5m", "OK *");
    EXPECT(client, "LOCK kept 5m KEEP", "OK *");
    test_client_send(client, "LOCK wanted WAIT FOREVER");
    EXPECT_EVENTUALLY(observer, "INFO wanted", "*waiters=1");

    ck_assert_int_eq(test_daemon_stop(daemon, SIGTERM), 0);
    ck_assert(test_matches(test_client_ask(observer, "INFO wanted"), "*waiters=0"));
    EXPECT(observer, "LOCK held", release ? "OK *" : "BUSY*");
    EXPECT(observer, "LOCK lingering", release ? "OK *" : "BUSY*");
    EXPECT(observer, "LOCK kept", "BUSY*");
}

TEST(a_frozen_redis_does_not_hold_up_the_stop)
{
    struct test_redis *redis = test_redis_start(NULL);
    struct test_daemon *daemon = test_daemon_start(redis, RELEASE "redis = { timeout = \"1s\"; };");
    EXPECT_EVENTUALLY(test_client_connect(daemon), "LOCK a 5m", "OK *");
    test_process_signal(redis->process, SIGSTOP);
    ck_assert_int_eq(test_daemon_stop(daemon, SIGTERM), 0);
    test_daemon_await_log(daemon, "Redis did not confirm every release");
}
