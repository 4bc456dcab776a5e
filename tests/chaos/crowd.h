/* The client processes of a round. */
#pragma once

#include "chaos/arena.h"
#include "chaos/checker.h"

enum {
    CROWD_SIZE = 8,
};

struct crowd_member {
    struct test_process *process;
    const char *journal_path;
};

struct crowd {
    const struct arena *arena;
    struct history *history;
    struct verdict *verdict;
    FILE *diary; /* of the faults dealt */
    bool has_long_leases;
    struct crowd_member members[CROWD_SIZE];
};

/* All but `members` must be set. */
void crowd_start(struct crowd *crowd);

/* Kills one, adds what it saw to the history, and starts another. */
void crowd_replace(struct crowd *crowd, int index);

/* Lets all finish what they have begun, and adds what they saw to the history. */
void crowd_finish(struct crowd *crowd);
