/* Starts each request when its turn comes: a hold serves one at a time. */
#pragma once

#include "core/state.h"

/* Starts the request, or puts it in its hold's line. */
void turn_start(struct request *request);

/* Ends every change to a hold: starts the requests in its line, then plans its upkeep or frees it.
 * The hold must not be used afterwards. */
void turn_settle(struct core *core, struct hold *hold);
