#include "support/fixtures.h"

#include <string.h>

TEST(limits_change_and_nobody_is_dropped)
{
    struct test_daemon *daemon = test_daemon_start(NULL, "");
    struct test_client *client = test_client_connect(daemon);
    EXPECT(client, "LOCK a 1h", "OK *");
    test_daemon_reload(daemon, "locks = { default_ttl = \"5s\"; max_ttl = \"1m\"; };"
                               "clients = { max = 1; max_holds = 2; };");
    test_daemon_await_log(daemon, "reloaded the settings");

    EXPECT(client, "LOCK b 1h", "ERR LIMIT *locks.max_ttl*");
    ck_assert_int_le(test_client_number(EXPECT(client, "LOCK b", "OK *"), "ttl_ms"), 5000);
    EXPECT(client, "LOCK c", "ERR LIMIT *clients.max_holds*");
    EXPECT_LINE(test_client_connect(daemon), "ERR LIMIT *clients.max*");
    EXPECT(client, "UNLOCK a", "OK count=0");
    ck_assert_ptr_null(strstr(test_process_output(daemon->process), "takes a restart"));
}

TEST(a_bad_file_changes_nothing)
{
    struct test_daemon *daemon = test_daemon_start(NULL, "");
    test_daemon_reload(daemon, "locks = { max_ttl = \"1m\"; };\nlog_level = 3;");
    const char *log = test_daemon_await_log(daemon, "reload failed, nothing changed");
    ck_assert_ptr_nonnull(strstr(log, ".conf:2: log_level"));
    EXPECT(test_client_connect(daemon), "LOCK a 1h", "OK *");
}

TEST(the_log_level_changes)
{
    struct test_daemon *daemon = test_daemon_start(NULL, "");
    test_daemon_reload(daemon, "log_level = \"warning\"; redis = { timeout = \"3s\"; };");
    test_daemon_await_log(daemon, "redis.timeout has changed, which takes a restart");
    ck_assert_int_eq(test_daemon_stop(daemon, SIGTERM), 0);
    ck_assert_ptr_null(strstr(test_daemon_await_log(daemon, "takes a restart"), " info: "));
}

TEST(naming_a_redis_takes_a_restart_and_the_store_stays_private)
{
    struct test_redis *redis = test_redis_start(NULL);
    struct test_daemon *daemon = test_daemon_start(NULL, "");
    test_daemon_reload(daemon, test_format("redis = { url = \"%s\"; };", redis->url));
    test_daemon_await_log(daemon, "redis.url has changed, which takes a restart");
    EXPECT(test_client_connect(daemon), "HELLO", "OK *store=private*");
}
