#include "support/test_sentinel.h"

#include "support/test.h"
#include "support/test_file.h"

#include <stdlib.h>
#include <string.h>

enum {
    CALM_DOWN_AFTER_MS = 600000, /* a loaded machine must not cause a failover */
    ALERT_DOWN_AFTER_MS = 300,
};

static const char *sentinel_file(const struct test_sentinel *set, int index)
{
    const struct test_node_options *options = &set->options;
    const char *text =
        test_format("sentinel myid %040d\n"
                    "sentinel monitor " TEST_SENTINEL_MASTER " 127.0.0.1 %d 1\n"
                    "sentinel down-after-milliseconds " TEST_SENTINEL_MASTER " %d\n"
                    "sentinel failover-timeout " TEST_SENTINEL_MASTER " 3000\n"
                    "sentinel known-replica " TEST_SENTINEL_MASTER " 127.0.0.1 %d\n",
                    index + 1, set->primary->port, CALM_DOWN_AFTER_MS, set->replica->port);
    for (int other = 0; other < TEST_SENTINELS; other++) {
        if (other != index)
            text = test_format("%ssentinel known-sentinel %s 127.0.0.1 %d %040d\n", text,
                               TEST_SENTINEL_MASTER, set->sentinels[other]->port, other + 1);
    }
    if (options->password)
        text = test_format("%ssentinel auth-pass %s \"%s\"\n", text, TEST_SENTINEL_MASTER,
                           options->password);
    if (options->sentinel_password)
        text = test_format("%srequirepass \"%s\"\n", text, options->sentinel_password);
    return test_file_write(test_format("sentinel-%d.conf", set->sentinels[index]->port), text);
}

static void disconnect(void *argument)
{
    struct test_redis *redis = argument;
    redisFree(redis->connection);
}

static void launch_sentinel(struct test_sentinel *set, int index)
{
    struct test_node *node = set->sentinels[index];
    struct test_redis *redis = node->redis = test_keep(memory_zeroed(sizeof *redis));
    redis->port = set->options.use_tls ? test_free_port() : node->port;
    redis->url = test_format("redis://127.0.0.1:%d", redis->port);
    redis->directory = test_file_make_directory(test_format("sentinel-%d", node->port));
    redis->password = set->options.sentinel_password;
    redis->process = test_process_start(test_process_join(
        ARGS(test_redis_program(), sentinel_file(set, index), "--sentinel", "--port",
             test_format("%d", redis->port), "--bind", "127.0.0.1", "--dir", redis->directory),
        set->options.use_tls ? test_node_tls_arguments(node->port) : NULL));
    test_defer(disconnect, redis);
    test_process_await(redis->process, "+monitor");
}

static void follow_primary(struct test_sentinel *set)
{
    test_redis_text(set->replica->redis, "REPLICAOF 127.0.0.1 %d", set->primary->port);
    test_node_await_replicated(set->primary, set->replica);
}

struct test_sentinel *test_sentinel_start(const struct test_node_options *options)
{
    struct test_sentinel *set = test_keep(memory_zeroed(sizeof *set));
    if (options)
        set->options = *options;
    set->primary = test_node_start(&set->options, NULL);
    set->replica = test_node_start(&set->options, NULL);
    follow_primary(set);

    for (int i = 0; i < TEST_SENTINELS; i++) {
        set->sentinels[i] = test_keep(memory_zeroed(sizeof *set->sentinels[i]));
        set->sentinels[i]->port = test_free_port();
    }
    for (int i = 0; i < TEST_SENTINELS; i++)
        launch_sentinel(set, i);
    return set;
}

const char *test_sentinel_settings(const struct test_sentinel *set, const char *more)
{
    const char *nodes = "";
    for (int i = 0; i < TEST_SENTINELS; i++)
        nodes = test_format("%s%s\"127.0.0.1:%d\"", nodes, i ? ", " : "", set->sentinels[i]->port);
    const char *password = set->options.sentinel_password;
    return test_format("redis = { sentinel = { master = \"%s\"; nodes = [ %s ]; %s}; %s%s };\n",
                       TEST_SENTINEL_MASTER, nodes,
                       password ? test_format("password = \"%s\"; ", password) : "",
                       test_node_settings(&set->options), more);
}

static bool is_alive(struct test_node *node)
{
    return test_process_is_running(node->redis->process);
}

static struct test_node *leader(struct test_sentinel *set)
{
    for (int i = TEST_SENTINELS - 1; i >= 0; i--) {
        if (is_alive(set->sentinels[i]))
            return set->sentinels[i];
    }
    test_fail("no sentinel is alive");
}

static bool names_as_primary(struct test_node *sentinel, const struct test_node *node)
{
    const redisReply *reply = test_redis_command(
        sentinel->redis, "SENTINEL GET-MASTER-ADDR-BY-NAME " TEST_SENTINEL_MASTER);
    return reply->elements == 2 && strtol(reply->element[1]->str, NULL, 10) == node->port;
}

static void await_switch(struct test_sentinel *set)
{
    struct test_node *promoted = set->replica;
    for (int i = 0; i < TEST_SENTINELS; i++)
        WAIT_UNTIL(!is_alive(set->sentinels[i]) || names_as_primary(set->sentinels[i], promoted));
    set->replica = set->primary;
    set->primary = promoted;
}

void test_sentinel_fail_over(struct test_sentinel *set)
{
    WAIT_UNTIL(test_node_says(leader(set), "SENTINEL FAILOVER " TEST_SENTINEL_MASTER, "OK"));
    await_switch(set);
}

static void set_down_after(struct test_node *sentinel, int ms)
{
    test_redis_text(sentinel->redis, "SENTINEL SET %s down-after-milliseconds %d",
                    TEST_SENTINEL_MASTER, ms);
}

/* Only the leader suspects the primary, so the vote is never split. */
void test_sentinel_crash_primary(struct test_sentinel *set)
{
    test_redis_kill(set->primary->redis);
    set_down_after(leader(set), ALERT_DOWN_AFTER_MS);
    await_switch(set);
    set_down_after(leader(set), CALM_DOWN_AFTER_MS);
}

void test_sentinel_rejoin(struct test_sentinel *set)
{
    if (!is_alive(set->replica))
        test_redis_restart(set->replica->redis);
    WAIT_UNTIL(test_node_says(set->replica, "PING", "PONG"));
    follow_primary(set);
}
