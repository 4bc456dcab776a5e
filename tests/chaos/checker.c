#include "chaos/checker.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

/* Redis counts in whole milliseconds. */
#define ROUNDING (2 * MILLISECOND)

enum {
    SHOWN_PER_FINDING = 5,
};

/* A grant's fence gives its place in Redis's order, which clients' clocks alone cannot. */
struct grant {
    const struct attempt *attempt;
    usec held_until;
    const struct attempt *first_answered; /* of this grant and those with higher fences */
};

/* All that happened to one name. */
struct trial {
    const struct history *history;
    struct verdict *verdict;
    const struct attempt *locks;
    size_t lock_count;
    const struct attempt *breaks;
    size_t break_count;
    struct grant *grants;
    size_t grant_count;
};

const char *checker_finding_name(enum finding finding)
{
    static const char *const names[FINDINGS] = {
        [FINDING_OVERLAP] = "overlaps while Redis kept its data",
        [FINDING_FENCE] = "fences out of order",
        [FINDING_UNFAIR] = "waiters passed",
        [FINDING_VANISHED] = "holds ended early",
        [FINDING_OVERLONG] = "holds past MAXHOLD",
        [FINDING_STRANDED] = "locks stranded",
        [FINDING_REPLY] = "wrong or missing replies",
    };
    return names[finding];
}

size_t checker_count_violations(const struct verdict *verdict)
{
    size_t count = 0;
    for (int i = 0; i < FINDINGS; i++)
        count += verdict->findings[i];
    return count;
}

static void show_time(FILE *file, const char *label, usec time)
{
    if (time && time != NEVER)
        fprintf(file, " %s=%.4f", label, (double)time / SECOND);
}

static void show_attempt(FILE *file, const struct attempt *attempt)
{
    static const char *const kinds[] = {"exclusive", "shared", "semaphore", "break"};
    fprintf(file, "    name=%d %s%s%s client=%d daemon=%d fence=%" PRId64, attempt->name,
            kinds[attempt->kind], attempt->is_kept ? " keep" : "",
            attempt->may_be_dropped ? " droppable" : "", attempt->client, attempt->daemon,
            attempt->fence);
    show_time(file, "linger", attempt->linger);
    show_time(file, "min_hold", attempt->min_hold);
    show_time(file, "max_hold", attempt->max_hold);
    show_time(file, "sent", attempt->sent);
    show_time(file, "queued", attempt->queued);
    show_time(file, "waits_until", attempt->waits_until);
    show_time(file, "answered", attempt->answered);
    show_time(file, "confirmed", attempt->confirmed);
    show_time(file, "lease_until", attempt->lease_until);
    show_time(file, "unwarned", attempt->unwarned);
    show_time(file, "dropped", attempt->dropped);
    show_time(file, "resumed", attempt->resumed);
    show_time(file, "released", attempt->released);
    show_time(file, "gone", attempt->gone);
    fputc('\n', file);
}

static void report(const struct trial *trial, enum finding finding, const struct attempt *first,
                   const struct attempt *second)
{
    FILE *file = trial->verdict->evidence;
    if (++trial->verdict->findings[finding] > SHOWN_PER_FINDING || !file)
        return;
    fprintf(file, "  %s:\n", checker_finding_name(finding));
    show_attempt(file, first);
    if (second)
        show_attempt(file, second);
}

static usec or_never(usec time)
{
    return time ? time : NEVER;
}

static usec first_break(const struct trial *trial, const struct attempt *hold)
{
    usec first = NEVER;
    for (size_t i = 0; i < trial->break_count; i++) {
        const struct attempt *breaker = &trial->breaks[i];
        if (breaker->fence ? breaker->fence == hold->fence
                           : hold->sent < or_never(breaker->answered))
            first = clock_earlier(first, breaker->sent);
    }
    return first;
}

/* Until when the client had the right to count on the hold. */
static usec promised_until(const struct attempt *hold)
{
    usec until = clock_earlier(hold->lease_until, or_never(hold->released));
    if (hold->is_kept)
        return until;
    if (hold->may_be_dropped)
        until = clock_earlier(until, hold->confirmed + hold->linger);
    return hold->dropped ? clock_earlier(until, hold->dropped + hold->linger) : until;
}

/* Until when its place must have been taken: as promised, or as hindsight shows. */
static usec held_until(const struct trial *trial, const struct attempt *hold)
{
    usec until = clock_later(promised_until(hold), hold->confirmed);
    until = clock_later(until, hold->sent + hold->min_hold - ROUNDING);
    if (!hold->may_be_dropped)
        until = clock_later(until, hold->unwarned);
    return clock_earlier(until, first_break(trial, hold));
}

static bool may_be_lost_by(const struct trial *trial, const struct attempt *hold, usec time)
{
    for (size_t i = 0; i < trial->history->upset_count; i++) {
        const struct upset *upset = &trial->history->upsets[i];
        if (upset->loses_data && hold->sent < upset->until && time > upset->from)
            return true;
    }
    return false;
}

static bool was_upset(const struct trial *trial, int daemon, usec from, usec until)
{
    for (size_t i = 0; i < trial->history->upset_count; i++) {
        const struct upset *upset = &trial->history->upsets[i];
        if ((upset->daemon == daemon || upset->daemon == HISTORY_EVERY_DAEMON) &&
            from < upset->until && until > upset->from)
            return true;
    }
    return false;
}

static bool conflict(const struct attempt *a, const struct attempt *b)
{
    return a->kind != b->kind || a->kind == ATTEMPT_EXCLUSIVE;
}

/* One of the `earlier` grants that left no room for `late`, or NULL. */
static const struct attempt *find_obstacle(const struct trial *trial, const struct grant *earlier,
                                           size_t count, const struct attempt *late,
                                           bool forgive_loss)
{
    int peers = 0;
    for (size_t i = 0; i < count; i++) {
        const struct attempt *holder = earlier[i].attempt;
        if (earlier[i].held_until <= late->answered ||
            (forgive_loss && may_be_lost_by(trial, holder, late->answered)))
            continue;
        if (conflict(holder, late) || (late->kind == ATTEMPT_SEMAPHORE && ++peers >= late->limit))
            return holder;
    }
    return NULL;
}

static size_t keep_held_after(struct grant *grants, size_t count, usec time)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (grants[i].held_until > time)
            grants[kept++] = grants[i];
    }
    return kept;
}

static void judge_overlaps(const struct trial *trial)
{
    struct grant *earlier = memory_resize(NULL, trial->grant_count + 1, sizeof *earlier);
    size_t count = 0;
    for (size_t i = 0; i < trial->grant_count; i++) {
        const struct grant *grant = &trial->grants[i];
        count = keep_held_after(earlier, count, grant->first_answered->answered);
        const struct attempt *obstacle = find_obstacle(trial, earlier, count, grant->attempt, true);
        if (obstacle)
            report(trial, FINDING_OVERLAP, obstacle, grant->attempt);
        else if (find_obstacle(trial, earlier, count, grant->attempt, false))
            trial->verdict->overlaps_after_loss++;
        earlier[count++] = *grant;
    }
    free(earlier);
}

static void judge_fences(const struct trial *trial)
{
    for (size_t i = 0; i < trial->grant_count; i++) {
        const struct attempt *hold = trial->grants[i].attempt;
        const struct attempt *first_answered = trial->grants[i].first_answered;
        int64_t *last_fence = &trial->verdict->last_fence[hold->name];
        if (hold->fence <= *last_fence)
            report(trial, FINDING_FENCE, hold, NULL);
        else if (first_answered->answered < hold->sent)
            report(trial, FINDING_FENCE, first_answered, hold);
        if (hold->fence > *last_fence)
            *last_fence = hold->fence;
    }
}

static void judge_length(const struct trial *trial, const struct attempt *hold)
{
    if (hold->gone && hold->gone < promised_until(hold) && hold->gone < first_break(trial, hold) &&
        !hold->may_be_moved && !may_be_lost_by(trial, hold, hold->gone))
        report(trial, FINDING_VANISHED, hold, NULL);
    if (hold->max_hold && clock_later(hold->lease_until, hold->confirmed) >
                              hold->answered + hold->max_hold + ROUNDING)
        report(trial, FINDING_OVERLONG, hold, NULL);
}

static bool passes(const struct attempt *hold, const struct attempt *waiter)
{
    if (hold->sent <= waiter->queued)
        return false;
    if (waiter->fence)
        return hold->fence < waiter->fence;
    /* BUSY may hide a grant that came too late to report, beside which another had room. */
    return conflict(hold, waiter) && hold->answered < waiter->waits_until - ROUNDING;
}

/* A wait with no answer may have been granted unseen, so it proves nothing. */
static void judge_wait(const struct trial *trial, const struct attempt *waiter)
{
    if (!waiter->queued || !(waiter->fence || waiter->was_busy) ||
        was_upset(trial, waiter->daemon, waiter->sent, waiter->answered))
        return;
    trial->verdict->waits_judged++;
    for (size_t i = 0; i < trial->grant_count; i++) {
        if (passes(trial->grants[i].attempt, waiter)) {
            report(trial, FINDING_UNFAIR, waiter, trial->grants[i].attempt);
            return;
        }
    }
}

static void collect_grants(struct trial *trial)
{
    trial->grants = memory_resize(NULL, trial->lock_count + 1, sizeof *trial->grants);
    for (size_t i = 0; i < trial->lock_count; i++) {
        const struct attempt *hold = &trial->locks[i];
        if (hold->fence)
            trial->grants[trial->grant_count++] =
                (struct grant){hold, held_until(trial, hold), hold};
    }
    for (size_t i = trial->grant_count; i > 1; i--) {
        const struct attempt *later = trial->grants[i - 1].first_answered;
        if (later->answered < trial->grants[i - 2].attempt->answered)
            trial->grants[i - 2].first_answered = later;
    }
}

static void judge_name(struct trial *trial)
{
    collect_grants(trial);
    trial->verdict->grants += trial->grant_count;
    judge_overlaps(trial);
    judge_fences(trial);
    for (size_t i = 0; i < trial->grant_count; i++)
        judge_length(trial, trial->grants[i].attempt);
    for (size_t i = 0; i < trial->lock_count; i++)
        judge_wait(trial, &trial->locks[i]);
    free(trial->grants);
}

/* By name; then LOCKs by fence; then BREAKs. */
static int compare_attempts(const void *first, const void *second)
{
    const struct attempt *a = first;
    const struct attempt *b = second;
    if (a->name != b->name)
        return a->name - b->name;
    if ((a->kind == ATTEMPT_BREAK) != (b->kind == ATTEMPT_BREAK))
        return a->kind == ATTEMPT_BREAK ? 1 : -1;
    return (a->fence > b->fence) - (a->fence < b->fence);
}

void checker_judge(struct history *history, struct verdict *verdict)
{
    if (history->attempt_count == 0)
        return;
    qsort(history->attempts, history->attempt_count, sizeof *history->attempts, compare_attempts);
    const struct attempt *end = history->attempts + history->attempt_count;
    for (const struct attempt *next = history->attempts; next < end;) {
        struct trial trial = {.history = history, .verdict = verdict, .locks = next};
        for (; next < end && next->name == trial.locks->name; next++)
            ++*(next->kind == ATTEMPT_BREAK ? &trial.break_count : &trial.lock_count);
        trial.breaks = trial.locks + trial.lock_count;
        judge_name(&trial);
    }
}
