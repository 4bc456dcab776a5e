/* Holds that outlive a daemon or a connection. */
#include "stage.h"

static const char *resume_of(const char *grant)
{
    return test_format("RESUME " NAME " %s", test_client_field(grant, "token"));
}

static const char *same_hold(const char *grant, int count)
{
    return test_format("OK token=%s fence=%s count=%d ttl_ms=*", test_client_field(grant, "token"),
                       test_client_field(grant, "fence"), count);
}

static void await_drop(struct test_daemon *daemon)
{
    EXPECT_EVENTUALLY(test_client_connect(daemon), "STATS", "OK *connections=1 *");
}

TEST_EACH(a_hold_is_resumed_elsewhere_after_its_daemon_ended, 2)
{
    struct stage stage = stage_start("");
    const char *grant = EXPECT(stage.a, "LOCK " NAME, "OK *");
    EXPECT(stage.a, "LOCK " NAME, "OK * count=2 *");
    ck_assert_int_eq(test_daemon_stop(stage.near, _i ? SIGTERM : SIGKILL), _i ? 0 : 128 + SIGKILL);
    EXPECT(stage.b, "LOCK " NAME, "BUSY*");
    EXPECT(stage.b, resume_of(grant), same_hold(grant, 2));
    EXPECT(stage.b, resume_of(grant), same_hold(grant, 2));
    EXPECT(stage.b, "UNLOCK " NAME, "OK count=1");
    EXPECT(stage.b, "UNLOCK " NAME, "OK count=0");
    ck_assert_uint_eq(test_redis_count_lock_keys(stage.redis), 0);
}

TEST(a_hold_resumed_after_a_restart_keeps_its_watchdog_and_its_ceiling)
{
    struct stage stage = stage_start("");
    const char *grant = EXPECT(stage.a, "LOCK " NAME " 1500ms AUTO MAXHOLD 3500ms", "OK *");
    test_daemon_restart(stage.near);
    struct test_client *client = stage_listener(stage.near);
    EXPECT(client, resume_of(grant), same_hold(grant, 1));
    EXPECT_LINE(client, "\\* LOST name=" NAME " * reason=maxhold");
}

TEST_EACH(a_resumed_place_keeps_its_mode, 2)
{
    struct stage stage = stage_start("");
    const char *lock = _i ? "LOCK " NAME " SHARED" : "LOCK " NAME " LIMIT 2";
    const char *grant = EXPECT(stage.a, lock, "OK *");
    test_daemon_stop(stage.near, SIGKILL);
    EXPECT(stage.b, resume_of(grant), same_hold(grant, 1));
    EXPECT(stage.b, "LOCK " NAME, "ERR CONFLICT *");
    EXPECT(stage.b, lock, same_hold(grant, 2));
    EXPECT(stage_client(stage.far), lock, "OK * count=1 *");
}

TEST_EACH(the_old_connection_is_told_and_has_no_more_power, 2)
{
    struct stage stage = stage_start("");
    struct test_client *heir = _i ? stage.b : stage_client(stage.near);
    const char *grant = EXPECT(stage.a, "LOCK " NAME, "OK *");
    const char *unlock = test_format("UNLOCK " NAME " %s", test_client_field(grant, "token"));
    EXPECT(heir, unlock, "ERR DENIED *RESUME*");
    EXPECT(heir, resume_of(grant), same_hold(grant, 1));
    EXPECT_LINE(stage.a, "\\* LOST name=" NAME " * reason=removed");
    EXPECT(stage.a, "RENEW " NAME, "ERR NOT_HELD *");
    EXPECT(stage.a, unlock, "ERR DENIED *");
    EXPECT(stage.a, "QUIT", "OK");
    EXPECT(heir, "UNLOCK " NAME, "OK count=0");
}

TEST(a_release_by_the_old_daemon_that_has_not_heard_does_nothing)
{
    struct stage stage = stage_start("");
    const char *grant = EXPECT(stage.a, "LOCK " NAME, "OK *");
    test_proxy_black_hole(stage.proxy, PROXY_ALL);
    test_proxy_watch(stage.proxy, NAME);
    test_client_close(stage.a);
    test_proxy_await_sightings(stage.proxy, 1);
    EXPECT(stage.b, resume_of(grant), same_hold(grant, 1));
    test_proxy_heal(stage.proxy);
    EXPECT_EVENTUALLY(test_client_connect(stage.near), "INFO " NAME, "*OK holders=1 *");
    EXPECT(stage.b, "UNLOCK " NAME, "OK count=0");
}

TEST(a_hold_can_go_there_and_back)
{
    struct stage stage = stage_start("");
    struct test_client *first = stage_client(stage.near);
    const char *grant = EXPECT(first, "LOCK " NAME, "OK *");
    for (int i = 0; i < 5; i++) {
        EXPECT(stage.b, resume_of(grant), same_hold(grant, 1));
        EXPECT(first, resume_of(grant), same_hold(grant, 1));
    }
    EXPECT(first, "RENEW " NAME, "OK *");
    EXPECT(first, "UNLOCK " NAME, "OK count=0");
}

TEST(resume_refuses_what_it_must)
{
    struct stage stage = stage_start("");
    const char *ended = EXPECT(stage.a, "LOCK " NAME, "OK *");
    EXPECT(stage.a, "UNLOCK " NAME, "OK count=0");
    EXPECT(stage.b, resume_of(ended), "ERR NOT_HELD *");

    const char *shared = EXPECT(stage.a, "LOCK " NAME " SHARED", "OK *");
    EXPECT(stage.b, "LOCK " NAME " SHARED", "OK *");
    EXPECT(stage.b, resume_of(shared), "ERR CONFLICT *");
    EXPECT(stage.a, "UNLOCK " NAME, "OK count=0");
    EXPECT(stage.b, "UNLOCK " NAME, "OK count=0");

    const char *kept = EXPECT(stage.a, "LOCK " NAME " 1h KEEP", "OK *");
    EXPECT(stage.b, resume_of(kept), "ERR CONFLICT *");
}

TEST_EACH(an_unconfirmed_resume_never_leads_to_a_release, 2)
{
    struct stage stage = stage_start(SHORT_TIMEOUT);
    const char *grant = EXPECT(stage.b, "LOCK " NAME " 1h", "OK *");
    test_daemon_stop(stage.far, SIGKILL);
    test_proxy_hold_replies(stage.proxy, PROXY_COMMANDS);
    test_proxy_watch(stage.proxy, NAME);
    test_client_send(stage.a, resume_of(grant));
    test_proxy_await_sightings(stage.proxy, 1);
    if (_i)
        EXPECT_LINE(stage.a, "ERR UNAVAILABLE *");
    test_client_reset(stage.a);
    await_drop(stage.near);
    test_proxy_heal(stage.proxy);

    struct test_client *again = stage_client(stage.near);
    EXPECT_EVENTUALLY(again, "INFO " NAME, "*OK holders=1 *");
    EXPECT(again, resume_of(grant), same_hold(grant, 1));
}

TEST_EACH(a_lingering_hold_is_resumed_and_outlasts_the_linger, 2)
{
    struct stage stage = stage_start("");
    EXPECT(stage.a, "HELLO LINGER 1s", "OK *");
    const char *grant = EXPECT(stage.a, "LOCK " NAME, "OK *");
    test_client_reset(stage.a);
    await_drop(stage.near);
    struct test_client *heir = stage_listener(_i ? stage.far : stage.near);
    EXPECT(heir, resume_of(grant), same_hold(grant, 1));
    EXPECT_SILENCE(heir, 1200 * MILLISECOND);
    EXPECT(stage.b, "LOCK " NAME, "BUSY*");
    EXPECT(heir, "UNLOCK " NAME, "OK count=0");
}

TEST(after_the_linger_there_is_nothing_to_resume)
{
    struct stage stage = stage_start("");
    EXPECT(stage.a, "HELLO LINGER 100ms", "OK *");
    const char *grant = EXPECT(stage.a, "LOCK " NAME " 1h", "OK *");
    test_client_reset(stage.a);
    WAIT_UNTIL(test_redis_count_lock_keys(stage.redis) == 0);
    EXPECT(stage.b, resume_of(grant), "ERR NOT_HELD *");
}
