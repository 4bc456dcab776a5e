/* Many clients mix every verb, mode, drop and timeout, and the checker judges what they saw. */
#include "chaos/dice.h"
#include "chaos/round.h"
#include "support/fixtures.h"

#include <string.h>

#define SEED 7
#define PATIENT_TIMEOUT "10s"

TEST(random_clients_on_two_daemons_see_every_promise_kept)
{
    dice_seed(SEED);
    const struct arena *arena = arena_start(ARENA_SINGLE, 2, PATIENT_TIMEOUT);
    struct tally tally = {.verdict.evidence = stderr};
    while (tally.verdict.grants < 2000 || tally.verdict.waits_judged < 50) {
        round_play(arena, FAULTS_CLIENTS, 3 * SECOND, &tally);
        ck_assert_uint_eq(checker_count_violations(&tally.verdict), 0);
    }
}

/* Daemons built around a script with one line changed; see mutants/. */
static const struct {
    const char *name;
    enum finding finding;
} mutants[] = {
    {"semaphore-admits-too-many", FINDING_OVERLAP},
    {"newcomer-passes-waiters", FINDING_UNFAIR},
    {"fence-falls", FINDING_FENCE},
    {"withdrawal-keeps-the-lock", FINDING_STRANDED},
};

static void expect_caught(int mutant)
{
    const char *script = test_format("mutants/%s-script/script.lua", mutants[mutant].name);
    ck_assert_msg(strcmp(test_file_read(test_file_built(script)),
                         test_file_read(test_file_built("script.lua"))) != 0,
                  "tests/chaos/mutants/%s.sed no longer matches lua/", mutants[mutant].name);
    dice_seed(SEED);
    struct arena *arena = arena_start(ARENA_SINGLE, 2, PATIENT_TIMEOUT);
    arena->patience = 3 * SECOND;
    const char *program = test_file_built(test_format("mutants/%s", mutants[mutant].name));
    for (int i = 0; i < arena->daemon_count; i++) {
        struct test_process *process = arena->daemons[i]->process;
        process->arguments = test_process_join(ARGS(program), process->arguments + 1);
        test_daemon_restart(arena->daemons[i]);
    }
    struct tally tally = {.verdict.evidence = stderr};
    WAIT_WITHIN(2 * TEST_PATIENCE, (round_play(arena, FAULTS_CLIENTS, SECOND, &tally),
                                    tally.verdict.findings[mutants[mutant].finding] > 0));
}

TEST(the_checker_catches_a_broken_script)
{
    expect_caught(0);
}

FULL_TEST_EACH(the_checker_catches_other_broken_scripts, COUNT_OF(mutants) - 1)
{
    expect_caught(_i + 1);
}
