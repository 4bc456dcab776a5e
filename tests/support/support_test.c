#include "support/fixtures.h"

TEST(a_child_is_fed_heard_and_restarted)
{
    struct test_process *cat = test_process_start(ARGS("cat"));
    test_process_write(cat, "one two\n");
    ck_assert_str_eq(test_process_await(cat, "two"), "two\n");
    test_process_restart(cat);
    ck_assert_str_eq(test_process_output(cat), "");
    ck_assert_int_eq(test_process_stop(cat, SIGTERM), 128 + SIGTERM);
}

TEST(redis_restarts_empty_on_its_port)
{
    struct test_redis *redis = test_redis_start(NULL);
    ck_assert_str_eq(test_redis_text(redis, "SET %s 1", "a key"), "OK");
    ck_assert_uint_eq(test_redis_count_lock_keys(redis), 1);
    EXPECT(test_client_connect_port(redis->port), "PING", "+PONG\r");
    test_redis_restart(redis);
    ck_assert_str_eq(test_redis_text(redis, "GET %s", "a key"), "(nil)");
}
