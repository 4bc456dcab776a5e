/* Orders of events and exact times that a real Redis cannot be made to produce at will. */
#include "stage.h"

static const struct terms watched = {.ttl_ms = 30000, .style = STYLE_AUTO};
static const struct terms fixed = {.ttl_ms = 1000, .style = STYLE_FIXED};
static const struct terms kept = {.ttl_ms = 1000, .style = STYLE_KEEP};

TEST(a_lease_counts_from_the_send_and_ends_before_it_does_in_redis)
{
    struct core_stage *stage = core_stage_new();
    struct request *lock = core_stage_submit(stage, (struct request){.terms = fixed});
    struct op *op = core_stage_take(stage, OP_LOCK);
    usec sent = stage->now;
    core_stage_pass(stage, 400 * MILLISECOND);
    core_stage_complete(op, OP_OK, 7, 1000);
    ck_assert_int_eq(lock->answer.lease_end, sent + 997 * MILLISECOND);

    core_stage_pass(stage, 597 * MILLISECOND - 1);
    ck_assert_int_eq(stage->losses, 0);
    core_stage_pass(stage, 1);
    ck_assert_int_eq(stage->losses, 1);
    ck_assert_int_eq(stage->last_loss, LOSS_EXPIRED);
}

TEST(a_grant_that_arrives_after_its_lease_is_withdrawn)
{
    struct core_stage *stage = core_stage_new();
    struct request *lock = core_stage_submit(stage, (struct request){.terms = fixed});
    struct op *op = core_stage_take(stage, OP_LOCK);
    core_stage_pass(stage, SECOND);
    core_stage_complete(op, OP_OK, 7, 1000);
    ck_assert_int_eq(lock->answer.status, ANSWER_UNAVAILABLE);
    core_stage_take(stage, OP_WITHDRAW);
    ck_assert_int_eq(stage->losses, 0);
}

TEST(the_watchdog_renews_at_each_third)
{
    struct core_stage *stage = core_stage_new();
    core_stage_hold(stage, watched);
    for (int i = 0; i < 10; i++) {
        core_stage_pass(stage, 9900 * MILLISECOND);
        ck_assert_uint_eq(stage->pending, 0);
        core_stage_pass(stage, 100 * MILLISECOND);
        core_stage_complete(core_stage_take(stage, OP_EXTEND), OP_OK, 0, 30000);
    }
    ck_assert_int_eq(stage->losses, 0);
}

TEST(a_failed_renewal_is_repeated_until_the_lease_ends)
{
    struct core_stage *stage = core_stage_new();
    core_stage_hold(stage, watched);
    core_stage_pass(stage, 10 * SECOND);
    for (int i = 0; i < 20; i++) {
        ck_assert_int_eq(stage->losses, 0);
        core_stage_complete(core_stage_take(stage, OP_EXTEND), OP_UNKNOWN, 0, -1);
        core_stage_pass(stage, SECOND);
    }
    ck_assert_int_eq(stage->losses, 1);
    ck_assert_int_eq(stage->last_loss, LOSS_UNREACHABLE);

    /* A success that comes too late revives nothing. */
    core_stage_complete(core_stage_take(stage, OP_EXTEND), OP_OK, 0, 30000);
    core_stage_complete(core_stage_take(stage, OP_RELEASE), OP_OK, 0, -1);
    core_stage_pass(stage, 60 * SECOND);
    ck_assert_uint_eq(stage->pending, 0);
    ck_assert(core_is_settled(stage->core));
}

TEST(after_a_stall_a_loss_is_told_before_any_grant)
{
    struct core_stage *stage = core_stage_new();
    core_stage_hold(stage, fixed);
    core_stage_submit(stage, (struct request){.name = "b", .terms = watched});
    struct op *op = core_stage_take(stage, OP_LOCK);
    stage->now += 2 * SECOND; /* the alarm has had no chance to ring */
    core_stage_complete(op, OP_OK, 8, 30000);
    ck_assert_int_eq(stage->losses, 1);
}

TEST(a_withdrawal_never_passes_the_lock_that_it_undoes)
{
    struct core_stage *stage = core_stage_new();
    core_stage_submit(stage, (struct request){.terms = watched});
    core_stage_close(stage, CLIENT_DROPPED);
    struct op *lock = core_stage_take(stage, OP_LOCK);
    struct op *withdrawal = core_stage_take(stage, OP_WITHDRAW);
    ck_assert(!withdrawal->is_upkeep);

    core_stage_complete(lock, OP_OK, 7, 30000);
    core_stage_complete(withdrawal, OP_UNKNOWN, 0, -1);
    ck_assert(!core_is_settled(stage->core));
    core_stage_pass(stage, SECOND);
    core_stage_complete(core_stage_take(stage, OP_WITHDRAW), OP_OK, 0, -1);
    ck_assert(core_is_settled(stage->core));
}

TEST(pairs_that_were_never_sent_leave_nothing_to_release)
{
    struct core_stage *stage = core_stage_new();
    core_stage_submit(stage, (struct request){.terms = watched});
    struct request *unlock = core_stage_submit(stage, (struct request){.kind = REQUEST_UNLOCK});
    core_stage_complete(core_stage_take(stage, OP_LOCK), OP_NOT_SENT, 0, -1);
    core_stage_complete(core_stage_take(stage, OP_RELEASE), OP_NOT_SENT, 0, -1);
    ck_assert_int_eq(unlock->answer.status, ANSWER_NOT_HELD);
    ck_assert(core_is_settled(stage->core));
}

TEST(a_reentry_that_nobody_heard_of_is_taken_back_while_the_hold_lingers)
{
    struct core_stage *stage = core_stage_new();
    client_set_linger(stage->client, 5000);
    core_stage_hold(stage, watched);
    core_stage_submit(stage, (struct request){.terms = watched});
    core_stage_close(stage, CLIENT_DROPPED);
    struct op *reentry = core_stage_take(stage, OP_UPDATE);
    ck_assert_int_eq(reentry->count, 2);
    core_stage_complete(reentry, OP_OK, 7, 30000);

    struct op *correction = core_stage_take(stage, OP_UPDATE);
    ck_assert_int_eq(correction->count, 1);
    ck_assert_int_eq(correction->ttl_ms, 0);
}

TEST_EACH(a_keep_hold_outlives_its_client_only_once_its_ok_is_written, 2)
{
    struct core_stage *stage = core_stage_new();
    struct request *lock = core_stage_hold(stage, kept);
    ck_assert(lock->answer.needs_receipt);
    if (_i)
        client_receipt(stage->client, &lock->answer.token);
    core_stage_close(stage, CLIENT_DROPPED);
    ck_assert_uint_eq(stage->pending, _i ? 0 : 1);
}

TEST_EACH(a_resumed_hold_is_released_only_once_its_ok_is_written, 2)
{
    struct core_stage *stage = core_stage_new();
    struct request *resume = core_stage_submit(
        stage, (struct request){.kind = REQUEST_RESUME, .has_token = true, .token = token_new()});
    struct op *op = core_stage_take(stage, OP_RESUME);
    op->result.terms = watched;
    core_stage_complete(op, OP_OK, 7, 30000);
    if (_i)
        client_receipt(stage->client, &resume->token);
    core_stage_close(stage, CLIENT_DROPPED);
    ck_assert_uint_eq(stage->pending, _i ? 1 : 0);
}

TEST(a_wake_up_that_overtakes_the_reply_to_the_arrival_is_not_lost)
{
    struct core_stage *stage = core_stage_new();
    core_stage_submit(stage, (struct request){.terms = watched, .wait_ms = WAIT_FOREVER});
    struct op *arrival = core_stage_take(stage, OP_LOCK);
    stage->store.events->wake(stage->store.context, "a");
    core_stage_complete(arrival, OP_QUEUED, 99, 30000);
    ck_assert_int_eq(core_stage_take(stage, OP_CLAIM)->ticket, 99);
}

TEST(a_wake_up_that_a_grant_has_answered_costs_no_claim)
{
    struct core_stage *stage = core_stage_new();
    static const char *const owners[] = {"first", "second"};
    for (int i = 0; i < 2; i++) {
        core_stage_submit(
            stage, (struct request){.owner = owners[i], .terms = watched, .wait_ms = WAIT_FOREVER});
        struct op *arrival = core_stage_take(stage, OP_LOCK);
        ck_assert_int_eq(arrival->is_unhurried, i == 1);
        core_stage_complete(arrival, OP_QUEUED, 98 + i, 30000);
    }
    stage->store.events->wake(stage->store.context, "a");
    struct op *claim = core_stage_take(stage, OP_CLAIM);
    stage->store.events->wake(stage->store.context, "a");
    core_stage_complete(claim, OP_OK, 100, 30000);
    ck_assert_uint_eq(stage->pending, 0);
}

TEST_EACH(a_wait_ends_busy_only_if_redis_has_lately_said_so, 2)
{
    struct core_stage *stage = core_stage_new();
    struct request *lock =
        core_stage_submit(stage, (struct request){.terms = watched, .wait_ms = 1100});
    core_stage_complete(core_stage_take(stage, OP_LOCK), OP_QUEUED, 99, 30000);
    for (int i = 0; i < 5; i++) {
        core_stage_pass(stage, 200 * MILLISECOND);
        if (_i)
            core_stage_complete(core_stage_take(stage, OP_CLAIM), OP_QUEUED, 99, 29000);
    }
    ck_assert(!core_stage_is_answered(lock));
    core_stage_pass(stage, 100 * MILLISECOND);
    ck_assert_int_eq(lock->answer.status, _i ? ANSWER_BUSY : ANSWER_UNAVAILABLE);
}

TEST(a_check_adopts_a_shorter_lease_and_restores_the_count)
{
    struct core_stage *stage = core_stage_new();
    core_stage_hold(stage, fixed);
    stage->store.events->doubt(stage->store.context, 0);
    ck_assert_int_eq(stage->trusted, 0);
    struct op *check = core_stage_take(stage, OP_UPDATE);
    check->result.count = 2;
    core_stage_complete(check, OP_OK, 7, 100);
    ck_assert_int_eq(stage->trusted, 1);
    ck_assert_int_eq(core_stage_take(stage, OP_UPDATE)->count, 1);
    core_stage_pass(stage, 100 * MILLISECOND);
    ck_assert_int_eq(stage->losses, 1);
}

TEST(a_big_drop_is_released_a_window_at_a_time)
{
    enum {
        HOLDS = 5000
    };
    struct core_stage *stage = core_stage_new();
    for (int i = 0; i < HOLDS; i++) {
        core_stage_submit(stage, (struct request){.name = test_format("%d", i), .terms = watched});
        core_stage_complete(core_stage_take(stage, OP_LOCK), OP_OK, 7, 30000);
    }
    core_stage_close(stage, CLIENT_DROPPED);
    for (int i = 0; i < HOLDS; i++) {
        ck_assert_uint_le(stage->pending, 512);
        core_stage_complete(core_stage_take(stage, OP_RELEASE), OP_OK, 0, -1);
    }
    ck_assert(core_is_settled(stage->core));
}
