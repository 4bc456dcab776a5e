/* A process that ends the command's group in time, whatever becomes of `run`.
 *
 * `run` sends it each new deadline. It sends SIGTERM a grace before the deadline, or as soon as
 * `run` tells it to or dies, and SIGKILL after the grace. If the guard itself is killed, or is
 * stopped past the deadline, the kernel sends the SIGKILL. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <sys/types.h>

struct guard {
    pid_t pid;
    int fd; /* turns readable once the guard has begun to end the group, or is dead */
};

/* Once it is armed, the guard writes a byte to `gate`. False, with errno set, if it cannot start.
 */
bool guard_start(struct guard *guard, pid_t group, usec deadline, usec grace, int gate);

void guard_set_deadline(const struct guard *guard, usec deadline);
bool guard_has_fired(const struct guard *guard);
void guard_fire(const struct guard *guard);

/* Ends the guard, and with it whatever is left of the group. */
void guard_stop(struct guard *guard);
