/* A round: clients work under faults, the faults are mended, the clients finish, and all that they
 * saw is judged. Nothing of theirs may then be left in Redis or in a daemon. */
#pragma once

#include "chaos/faults.h"

struct tally {
    struct verdict verdict; /* its `evidence` must be set */
    size_t faults[FAULT_KINDS];
};

void round_play(const struct arena *arena, enum fault_level level, usec span, struct tally *tally);
