/* Operations on holds, and what follows each. */
#pragma once

#include "core/state.h"

/* Fill in the rest of its operation, then submit it. `finish` gets the result, and the hold is
 * settled after it. */
struct job *job_new(struct core *core, struct hold *hold, enum op_kind kind,
                    struct request *request, void (*finish)(struct job *job));
void job_submit(struct job *job);

/* Puts off the hold's upkeep after `job` failed. */
void job_back_off(const struct job *job);
