#include "chaos/checker.h"
#include "support/test.h"

#define MS(count) ((count)*MILLISECOND)

static struct history history;

static struct attempt *add(struct attempt attempt)
{
    return history_add_attempts(&history, &attempt, 1);
}

/* Asked for at `sent_ms`, granted 1 ms later for 100 ms. Valid until the next is added. */
static struct attempt *grant(int64_t fence, usec sent_ms)
{
    return add((struct attempt){.fence = fence,
                                .sent = MS(sent_ms),
                                .answered = MS(sent_ms + 1),
                                .confirmed = MS(sent_ms),
                                .lease_until = MS(sent_ms + 100)});
}

static struct attempt *grant_as(enum attempt_kind kind, int64_t fence, usec sent_ms)
{
    struct attempt *hold = grant(fence, sent_ms);
    hold->kind = kind;
    hold->limit = 2;
    return hold;
}

static void upset(usec from_ms, usec until_ms, int daemon, bool loses_data)
{
    history_add_upset(&history, (struct upset){MS(from_ms), MS(until_ms), daemon, loses_data});
}

/* The history must have `count` violations, all of one kind. It is then forgotten. */
static struct verdict expect(enum finding finding, size_t count)
{
    struct verdict verdict = {.evidence = stderr};
    checker_judge(&history, &verdict);
    history_clear(&history);
    ck_assert_uint_eq(verdict.findings[finding], count);
    ck_assert_uint_eq(checker_count_violations(&verdict), count);
    return verdict;
}

/* Each hold was granted at 10 ms with a lease until 110 ms; a rival is granted at 51 ms. */
static const struct {
    struct attempt hold;
    size_t overlaps;
} endings[] = {
    {{.lease_until = MS(110)}, 1},
    {{.lease_until = MS(50)}, 0},
    {{.lease_until = MS(110), .released = MS(50)}, 0},
    {{.lease_until = MS(110), .released = MS(60)}, 1},
    {{.lease_until = MS(110), .released = MS(20), .min_hold = MS(60)}, 1},
    {{.lease_until = MS(110), .dropped = MS(20)}, 0},
    {{.lease_until = MS(110), .dropped = MS(20), .linger = MS(40)}, 1},
    {{.lease_until = MS(110), .dropped = MS(20), .is_kept = true}, 1},
    {{.lease_until = MS(110), .may_be_dropped = true, .confirmed = MS(10), .linger = MS(40)}, 0},
    {{.lease_until = MS(110), .may_be_dropped = true, .confirmed = MS(20), .linger = MS(40)}, 1},
    {{.lease_until = MS(20), .confirmed = MS(60)}, 1},
    {{.lease_until = MS(20), .unwarned = MS(60)}, 1},
    {{.lease_until = MS(20), .unwarned = MS(60), .may_be_dropped = true}, 0},
};

TEST(a_hold_counts_for_as_long_as_it_is_certain)
{
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        test_note("ending %zu", i);
        struct attempt *hold = add(endings[i].hold);
        hold->fence = 1;
        hold->sent = MS(10);
        hold->answered = MS(11);
        grant(2, 50);
        expect(FINDING_OVERLAP, endings[i].overlaps);
    }
}

TEST(an_overlap_shows_even_if_the_first_reply_came_last)
{
    grant(1, 10)->answered = MS(90);
    grant(2, 50)->released = MS(52);
    expect(FINDING_OVERLAP, 1);
}

TEST(names_are_judged_apart)
{
    grant(2, 10)->name = 1;
    grant(1, 20);
    ck_assert_uint_eq(expect(FINDING_OVERLAP, 0).grants, 2);
}

TEST(readers_share_with_readers_alone)
{
    grant_as(ATTEMPT_SHARED, 1, 10);
    grant_as(ATTEMPT_SHARED, 2, 20);
    grant_as(ATTEMPT_SHARED, 3, 30);
    grant(4, 40);
    expect(FINDING_OVERLAP, 1);
}

TEST(a_semaphore_admits_its_limit)
{
    grant_as(ATTEMPT_SEMAPHORE, 1, 10)->released = MS(25);
    grant_as(ATTEMPT_SEMAPHORE, 2, 20);
    grant_as(ATTEMPT_SEMAPHORE, 3, 30);
    grant_as(ATTEMPT_SEMAPHORE, 4, 40);
    expect(FINDING_OVERLAP, 1);
}

TEST(a_break_excuses_only_the_holds_it_could_end)
{
    static const struct {
        struct attempt breaker;
        size_t overlaps;
    } breaks[] = {
        {{.sent = MS(20), .answered = MS(21), .fence = 1}, 0},
        {{.sent = MS(20), .answered = MS(21), .fence = 7}, 1},
        {{.sent = MS(20), .answered = MS(21)}, 0},
        {{.sent = MS(1), .answered = MS(2)}, 1},
        {{.sent = MS(1)}, 0},
        {{.sent = MS(60), .answered = MS(61)}, 1},
    };
    for (size_t i = 0; i < COUNT_OF(breaks); i++) {
        add(breaks[i].breaker)->kind = ATTEMPT_BREAK;
        grant(1, 10);
        grant(2, 50);
        expect(FINDING_OVERLAP, breaks[i].overlaps);
    }
}

TEST(overlaps_after_data_loss_are_counted_apart)
{
    grant(1, 10);
    upset(20, 30, HISTORY_EVERY_DAEMON, true);
    grant(2, 40);
    grant(3, 50);
    ck_assert_uint_eq(expect(FINDING_OVERLAP, 1).overlaps_after_loss, 1);
}

TEST(other_faults_excuse_no_overlap)
{
    grant(1, 10);
    upset(20, 30, HISTORY_EVERY_DAEMON, false);
    grant(2, 40);
    expect(FINDING_OVERLAP, 1);
}

TEST(nothing_excuses_a_fence_that_falls_or_repeats)
{
    upset(0, 1000, HISTORY_EVERY_DAEMON, true);
    grant(2, 10);
    grant(1, 200);
    grant(3, 400);
    grant(3, 400);
    expect(FINDING_FENCE, 2);
}

TEST(fences_rise_from_one_history_to_the_next)
{
    grant(5, 10);
    struct verdict verdict = expect(FINDING_FENCE, 0);
    grant(4, 200);
    checker_judge(&history, &verdict);
    history_clear(&history);
    ck_assert_uint_eq(verdict.findings[FINDING_FENCE], 1);
}

TEST(a_hold_may_not_vanish_within_its_lease)
{
    grant(1, 10)->gone = MS(110);
    grant(2, 200)->gone = MS(250);
    expect(FINDING_VANISHED, 1);
}

TEST(a_stray_resume_excuses_a_loss_but_no_overlap)
{
    struct attempt *moved = grant(1, 10);
    moved->may_be_moved = true;
    moved->gone = MS(30);
    grant(2, 50);
    expect(FINDING_OVERLAP, 1);
}

TEST(no_lease_passes_maxhold)
{
    grant(1, 10)->max_hold = MS(100);
    grant(2, 200)->max_hold = MS(50);
    expect(FINDING_OVERLONG, 1);
}

static void wait_and_be_granted_second(usec queued_ms)
{
    struct attempt *waiter = grant(2, 10);
    waiter->queued = MS(queued_ms);
    waiter->answered = MS(60);
    grant(1, 30)->released = MS(40);
}

TEST(only_a_later_arrival_is_unfair)
{
    wait_and_be_granted_second(20);
    expect(FINDING_UNFAIR, 1);
    wait_and_be_granted_second(35);
    ck_assert_uint_eq(expect(FINDING_UNFAIR, 0).waits_judged, 1);
}

TEST(a_waiter_may_lose_its_place_when_its_own_daemon_is_upset)
{
    wait_and_be_granted_second(20);
    upset(15, 25, 0, false);
    expect(FINDING_UNFAIR, 0);
    wait_and_be_granted_second(20);
    upset(15, 25, 1, false);
    expect(FINDING_UNFAIR, 1);
}

TEST_EACH(a_waiter_that_gives_up_counts_until_then, 2)
{
    add((struct attempt){.sent = MS(10),
                         .queued = MS(20),
                         .waits_until = MS(50),
                         .answered = MS(70),
                         .was_busy = true});
    grant(1, _i ? 30 : 55);
    expect(FINDING_UNFAIR, (size_t)_i);
}
