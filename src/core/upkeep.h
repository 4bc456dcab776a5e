/* What holds need without being asked: the watchdog's renewals, checks after a break in the link,
 * and releases. Only a window of it is in the store at a time, so that requests get through. */
#pragma once

#include "core/state.h"

/* Sets the hold's timer, and puts it on the due list if it needs something now. */
void upkeep_plan(struct core *core, struct hold *hold);
void upkeep_pump(struct core *core, unsigned shard);
void upkeep_on_timer(struct core *core, struct timer *timer, usec now);

/* Checks every hold of the shard, then has the store trust it again. */
void upkeep_check_all(struct core *core, unsigned shard);
