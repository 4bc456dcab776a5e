/* The fault proxy does what it says, between a plain client and a real Redis. */
#include "support/fixtures.h"
#include "support/test_proxy.h"

#define SHORT_WHILE (100 * MILLISECOND)

static struct test_redis *redis;
static struct test_proxy *proxy;

static struct test_client *connect_through(void)
{
    return test_client_connect_port(test_proxy_port(proxy));
}

static struct test_client *start(void)
{
    redis = test_redis_start(NULL);
    proxy = test_proxy_start(redis->port);
    struct test_client *client = connect_through();
    EXPECT(client, "PING", "+PONG*");
    return client;
}

static const char *counter(void)
{
    return test_redis_text(redis, "GET counter");
}

TEST(a_held_request_arrives_after_its_link_was_given_up)
{
    struct test_client *client = start();
    test_proxy_arm(proxy, "counter", PROXY_HOLD_REQUEST);
    test_client_send(client, "INCR counter");
    test_proxy_await_trap(proxy);
    test_client_close(client);
    test_proxy_await_abandoned(proxy);
    EXPECT(connect_through(), "EXISTS counter", ":0*");
    test_proxy_deliver_late(proxy);
    ck_assert_str_eq(counter(), "1");
}

TEST(a_held_reply_comes_at_healing)
{
    struct test_client *client = start();
    test_proxy_arm(proxy, "counter", PROXY_HOLD_REPLY);
    test_client_send(client, "INCR counter");
    test_proxy_await_trap(proxy);
    ck_assert_str_eq(counter(), "1");
    EXPECT_SILENCE(client, SHORT_WHILE);
    test_proxy_heal(proxy);
    EXPECT_LINE(client, ":1*");
}

static const struct {
    enum test_proxy_trap trap;
    const char *counter;
} cuts[] = {{PROXY_DROP_REQUEST, "(nil)"}, {PROXY_CUT_REQUEST, "(nil)"}, {PROXY_DROP_REPLY, "1"}};

TEST_EACH(a_trap_cuts_the_link, COUNT_OF(cuts))
{
    struct test_client *client = start();
    test_proxy_arm(proxy, "counter", cuts[_i].trap);
    test_client_send(client, "INCR counter");
    EXPECT_CLOSED(client);
    ck_assert_str_eq(counter(), cuts[_i].counter);
}

TEST(refusing_subscribers_spares_commands)
{
    struct test_client *client = start();
    test_proxy_refuse(proxy, PROXY_SUBSCRIBERS);
    struct test_client *subscriber = connect_through();
    test_client_send(subscriber, "*2\r\n$9\r\nSUBSCRIBE\r\n$1\r\nc\r");
    EXPECT_CLOSED(subscriber);
    EXPECT(client, "PING", "+PONG*");
}

TEST(a_black_hole_keeps_what_it_swallows)
{
    struct test_client *client = start();
    test_proxy_watch(proxy, "counter");
    test_proxy_black_hole(proxy, PROXY_ALL);
    test_client_send(client, "INCR counter");
    test_proxy_await_sightings(proxy, 1);
    EXPECT_SILENCE(client, SHORT_WHILE);
    ck_assert_str_eq(counter(), "(nil)");
    test_proxy_heal(proxy);
    EXPECT_LINE(client, ":1*");
}

TEST(a_delay_applies_each_way)
{
    struct test_client *client = start();
    test_proxy_delay(proxy, PROXY_ALL, 50);
    usec sent = clock_now();
    EXPECT(client, "PING", "+PONG*");
    ck_assert_int_ge(clock_now() - sent, 100 * MILLISECOND);
}
