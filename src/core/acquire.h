/* LOCK for a new hold, from its first try to a grant or a refusal. */
#pragma once

#include "core/state.h"

void acquire_start(struct request *request);

/* Asks Redis whether the waiting hold's turn has come. */
void acquire_claim(struct core *core, struct hold *hold);

/* Stops acquiring, and has whatever reached Redis undone. The request is left to the caller. */
void acquire_abandon(struct core *core, struct hold *hold);

/* Ends a wait whose time is up. */
void acquire_time_out(struct core *core, struct hold *hold);
