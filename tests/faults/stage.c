#include "stage.h"

#include <inttypes.h>

struct test_client *stage_client(const struct test_daemon *daemon)
{
    struct test_client *client = test_client_connect(daemon);
    EXPECT_EVENTUALLY(client, "STATS", "OK *redis=up*");
    return client;
}

struct test_client *stage_listener(const struct test_daemon *daemon)
{
    struct test_client *client = stage_client(daemon);
    EXPECT(client, "HELLO EVENTS", "OK *");
    return client;
}

struct stage stage_start_on(struct test_redis *redis, const char *settings)
{
    struct stage stage = {.redis = redis, .proxy = test_proxy_start(redis->port)};
    stage.near = test_daemon_start_at(test_proxy_url(stage.proxy), settings);
    stage.far = test_daemon_start(redis, "");
    stage.a = stage_listener(stage.near);
    stage.b = stage_client(stage.far);
    return stage;
}

struct stage stage_start(const char *settings)
{
    return stage_start_on(test_redis_start(NULL), settings);
}

void stage_enqueue(struct test_client *waiter, struct test_client *observer, const char *name)
{
    const char *info = test_format("INFO %s", name);
    int64_t before = test_client_number(test_client_ask(observer, info), "waiters");
    test_client_send(waiter, test_format("LOCK %s WAIT FOREVER", name));
    EXPECT_EVENTUALLY(observer, info, test_format("*OK * waiters=%" PRId64, before + 1));
}

bool stage_try(struct test_client *client, const char *request, const char *pattern)
{
    const char *reply = test_client_ask(client, request);
    if (test_matches(reply, "ERR UNAVAILABLE *"))
        return false;
    ck_assert_msg(test_matches(reply, pattern), "%s: wanted %s, got %s", request, pattern, reply);
    return true;
}

size_t stage_count_in_log(const struct test_daemon *daemon, const char *text)
{
    return test_count_occurrences(test_process_output(daemon->process), text);
}
