#include "chaos/plan.h"

#include "chaos/dice.h"

#include <stdio.h>
#include <string.h>

enum {
    HOT_NAMES = 6,
    SHORTEST_AUTO_MS = 300,
};

/* A third of the names are mutexes, a third read-write locks, and a third semaphores. */
static void choose_lock(struct plan *plan, bool is_hasty)
{
    if (is_hasty)
        plan->name = dice_roll(HOT_NAMES, HISTORY_NAMES - 1);
    else
        plan->name = dice_roll(0, (dice_one_in(4) ? HOT_NAMES : PLAN_QUEUED_NAMES) - 1);
    if (plan->name % 3 == 1 && !dice_one_in(4)) {
        plan->kind = ATTEMPT_SHARED;
    } else if (plan->name % 3 == 2 && !dice_one_in(10)) {
        plan->kind = ATTEMPT_SEMAPHORE;
        plan->limit = 2 + plan->name % 2;
    }
}

static void choose_lease(struct plan *plan, bool has_long_leases)
{
    plan->is_kept = dice_one_in(10);
    plan->is_auto = !plan->is_kept && dice_one_in(2);
    if (has_long_leases && !plan->is_kept && dice_one_in(2))
        plan->ttl_ms = PLAN_LONG_TTL_MS;
    else if (dice_one_in(2))
        plan->ttl_ms = dice_roll(1000, 1500);
    else
        plan->ttl_ms = plan->is_auto ? dice_roll(SHORTEST_AUTO_MS, 600) : dice_roll(10, 300);
    if (dice_one_in(30))
        plan->min_hold_ms = dice_roll(5, 40);
    if (dice_one_in(10))
        plan->max_hold_ms = dice_roll(50, 400);
}

struct plan plan_make(bool is_hasty, bool has_long_leases)
{
    struct plan plan = {.kind = ATTEMPT_EXCLUSIVE};
    choose_lock(&plan, is_hasty);
    choose_lease(&plan, has_long_leases);
    if (is_hasty)
        plan.wait_ms = dice_one_in(2) ? dice_roll(1, 15) : 0;
    else if (dice_one_in(10))
        plan.wait_ms = PLAN_FOREVER;
    else if (!dice_one_in(4))
        plan.wait_ms = dice_one_in(2) ? dice_roll(1, 20) : dice_roll(20, 400);
    return plan;
}

static void append(struct plan_text *options, bool applies, const char *word, int number,
                   const char *unit)
{
    size_t used = strlen(options->text);
    if (applies)
        snprintf(options->text + used, sizeof options->text - used, " %s %d%s", word, number, unit);
}

struct plan_text plan_options(const struct plan *plan)
{
    struct plan_text options;
    snprintf(options.text, sizeof options.text, "%dms%s%s%s%s", plan->ttl_ms,
             plan->is_auto ? " AUTO" : "", plan->is_kept ? " KEEP" : "",
             plan->kind == ATTEMPT_SHARED ? " SHARED" : "",
             plan->wait_ms == PLAN_FOREVER ? " WAIT FOREVER" : "");
    append(&options, plan->wait_ms > 0, "WAIT", plan->wait_ms, "ms");
    append(&options, plan->limit, "LIMIT", plan->limit, "");
    append(&options, plan->min_hold_ms, "MINHOLD", plan->min_hold_ms, "ms");
    append(&options, plan->max_hold_ms, "MAXHOLD", plan->max_hold_ms, "ms");
    return options;
}
