/* chaos SEED DURATION [SET-UP]
 *
 * Plays rounds on each Redis set-up in turn, or on the one named, until the time is up or a promise
 * is broken. The seed fixes the choices, not the timing. */
#include "base/duration.h"
#include "base/text.h"
#include "chaos/dice.h"
#include "chaos/round.h"
#include "support/fixtures.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#define ROUND_SPAN (12 * SECOND)
#define REDIS_TIMEOUT "500ms" /* short enough for many faults to outlast it */

/* Tenths of the time. Only the single server has its links go through the fault proxy. */
static const int shares[ARENA_KINDS] = {
    [ARENA_SINGLE] = 4, [ARENA_SENTINEL] = 2, [ARENA_CONFIRMED] = 1, [ARENA_CLUSTER] = 3};

static size_t count_faults(const struct tally *tally)
{
    size_t count = 0;
    for (int i = 0; i < FAULT_KINDS; i++)
        count += tally->faults[i];
    return count;
}

static void play_on(enum arena_kind kind, usec span, struct tally *tally)
{
    const struct arena *arena = arena_start(kind, ARENA_MAX_DAEMONS, REDIS_TIMEOUT);
    usec end = clock_now() + span;
    usec round_span = clock_earlier(ROUND_SPAN, span / 2);
    for (int round = 0; round < 2 || clock_now() < end; round++) {
        enum fault_level level = round % 2 ? FAULTS_HARSH : FAULTS_MILD;
        round_play(arena, level, round_span, tally);
        printf("%-9s %-5s  %9zu grants %6zu faults so far\n", arena_name(kind),
               level == FAULTS_MILD ? "mild" : "harsh", tally->verdict.grants, count_faults(tally));
        if (checker_count_violations(&tally->verdict) > 0) {
            printf("the logs are in %s\n", test_file_path(""));
            return;
        }
    }
    test_finish();
}

static void print_tally(const struct tally *tally)
{
    const struct verdict *verdict = &tally->verdict;
    printf("\n%9zu faults\n", count_faults(tally));
    for (int i = 0; i < FAULT_KINDS; i++)
        printf("%9zu   %s\n", tally->faults[i], faults_name(i));
    printf("%9zu grants\n", verdict->grants);
    printf("%9zu waits judged for fairness\n", verdict->waits_judged);
    printf("%9zu overlaps after Redis lost data\n", verdict->overlaps_after_loss);
    printf("%9zu violations\n", checker_count_violations(verdict));
    for (int i = 0; i < FINDINGS; i++)
        printf("%9zu   %s\n", verdict->findings[i], checker_finding_name((enum finding)i));
}

static enum arena_kind parse_arena(const char *name)
{
    for (enum arena_kind kind = 0; kind < ARENA_KINDS; kind++) {
        if (strcmp(name, arena_name(kind)) == 0)
            return kind;
    }
    errx(EXIT_FAILURE, "SETUP is single, sentinel, confirmed or cluster, not \"%s\"", name);
}

int main(int argc, char **argv)
{
    int64_t seed = 0;
    int64_t duration_ms = 0;
    struct problem problem;
    if (argc < 3 || argc > 4)
        errx(EXIT_FAILURE, "usage: chaos SEED DURATION [SETUP]");
    if (!text_to_number(argv[1], 0, UINT32_MAX, &seed))
        errx(EXIT_FAILURE, "SEED is a number below 2^32, not \"%s\"", argv[1]);
    if (!duration_parse(argv[2], &duration_ms, &problem))
        errx(EXIT_FAILURE, "DURATION: %s", problem.text);

    setlinebuf(stdout);
    signal(SIGPIPE, SIG_IGN);
    dice_seed(seed);
    struct tally tally = {.verdict.evidence = stdout};
    usec span = duration_ms * MILLISECOND;
    if (argc == 4)
        play_on(parse_arena(argv[3]), span, &tally);
    for (enum arena_kind kind = 0; argc == 3 && kind < ARENA_KINDS; kind++) {
        if (checker_count_violations(&tally.verdict) == 0)
            play_on(kind, span * shares[kind] / 10, &tally);
    }
    print_tally(&tally);
    return checker_count_violations(&tally.verdict) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
