/* A heap of timers embedded in their owners, at 20 bytes each against libevent's 128. It reads no
 * clock. A zeroed heap is empty and a zeroed timer is off. */
#pragma once

#include "base/clock.h"

#include <stddef.h>

struct timer {
    uint32_t place; /* in the heap, from 1 */
};

struct timers {
    struct timer_slot *slots;
    size_t count;
    size_t capacity;
};

/* NEVER turns the timer off. */
void timers_set(struct timers *timers, struct timer *timer, usec when);

/* When the earliest timer is due, or NEVER. */
usec timers_next(const struct timers *timers);

/* Turns off and returns the earliest timer if it is due by `now`; otherwise NULL. */
struct timer *timers_take_due(struct timers *timers, usec now);

void timers_clear(struct timers *timers);
