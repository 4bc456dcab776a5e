/* Judges a history by what docs/guarantees.md promises. It reports only what the recorded times
 * prove, so a slow machine hides violations and never invents them. */
#pragma once

#include "chaos/history.h"

#include <stdio.h>

enum finding {
    FINDING_OVERLAP,  /* granted while conflicting holds were certain */
    FINDING_FENCE,    /* not above that of an earlier grant */
    FINDING_UNFAIR,   /* granted past a waiter */
    FINDING_VANISHED, /* reported gone while it was still promised */
    FINDING_OVERLONG, /* held or promised past MAXHOLD */
    FINDING_STRANDED, /* a key, hold or wait left after all have ended; found by round.c */
    FINDING_REPLY,    /* wrong or missing; found by the clients */
    FINDINGS,
};

/* Sums up any number of histories, which must follow one another in time. */
struct verdict {
    size_t findings[FINDINGS];
    size_t overlaps_after_loss; /* no violation: Redis had lost data */
    size_t grants;
    size_t waits_judged; /* for fairness */
    int64_t last_fence[HISTORY_NAMES];
    FILE *evidence; /* gets the first few findings of each kind; may be NULL */
};

/* Reorders the attempts. */
void checker_judge(struct history *history, struct verdict *verdict);

size_t checker_count_violations(const struct verdict *verdict);
const char *checker_finding_name(enum finding finding);
