#include "chaos/round.h"

#include "support/fixtures.h"

#include <stdlib.h>
#include <string.h>

/* Counts what is left, and describes it to `file` if that is not NULL. */
static size_t count_keys(struct test_redis *redis, FILE *file)
{
    const redisReply *keys = test_redis_command(redis, "KEYS *chaos/*");
    for (size_t i = 0; file && i < keys->elements; i++) {
        const char *key = keys->element[i]->str;
        fprintf(file, "    %s: ttl_ms=%lld", key, test_redis_integer(redis, "PTTL %s", key));
        const redisReply *parts =
            test_redis_command(redis, strchr(key, ' ') ? "ZRANGE %s 0 -1" : "HGETALL %s", key);
        for (size_t j = 0; j < parts->elements; j++)
            fprintf(file, " [%s]", parts->element[j]->str);
        fputc('\n', file);
    }
    return keys->elements;
}

static size_t count_in_daemon(const struct test_daemon *daemon, FILE *file)
{
    struct test_client *client = test_client_connect(daemon);
    const char *stats = EXPECT(client, "STATS", "OK *");
    test_client_close(client);
    int64_t count = test_client_number(stats, "holds") + test_client_number(stats, "waiters");
    if (file && count)
        fprintf(file, "    %s: %s\n", daemon->address, stats);
    return (size_t)count;
}

static size_t count_left(const struct arena *arena, FILE *file)
{
    size_t count = 0;
    for (int i = 0; i < arena_count_primaries(arena); i++)
        count += count_keys(arena_primary(arena, i), file);
    for (int i = 0; i < arena->daemon_count; i++)
        count += count_in_daemon(arena->daemons[i], file);
    return count;
}

static void judge_leftovers(const struct arena *arena, struct verdict *verdict)
{
    for (usec end = clock_now() + arena->patience; clock_now() < end;) {
        if (count_left(arena, NULL) == 0)
            return;
        test_sleep(100 * MILLISECOND);
    }
    fprintf(verdict->evidence, "  %s:\n", checker_finding_name(FINDING_STRANDED));
    verdict->findings[FINDING_STRANDED] += count_left(arena, verdict->evidence);
}

void round_play(const struct arena *arena, enum fault_level level, usec span, struct tally *tally)
{
    struct verdict *verdict = &tally->verdict;
    size_t earlier_violations = checker_count_violations(verdict);
    struct history history = {0};
    char *diary = NULL;
    size_t diary_size = 0;
    struct crowd crowd = {.arena = arena,
                          .history = &history,
                          .verdict = verdict,
                          .diary = memory_check(open_memstream(&diary, &diary_size)),
                          .has_long_leases = level < FAULTS_HARSH};
    crowd_start(&crowd);
    faults_deal(&crowd, level, span, tally->faults);
    crowd_finish(&crowd);
    judge_leftovers(arena, verdict);
    checker_judge(&history, verdict);

    fclose(crowd.diary);
    if (checker_count_violations(verdict) > earlier_violations)
        fprintf(verdict->evidence, "  the faults of this round:\n%s", diary);
    free(diary);
    history_clear(&history);
}
