/* A precise timer on the monotonic clock. libevent's own are some milliseconds off, or cost a
 * system call on every turn of the loop. */
#pragma once

#include "base/clock.h"

struct alarm;
struct event_base;

/* NULL, with errno set, if no descriptor is to be had. */
struct alarm *alarm_new(struct event_base *base, void (*ring)(void *context), void *context);
void alarm_free(struct alarm *alarm);

/* Rings once at `when`, in place of any earlier setting. */
void alarm_set(struct alarm *alarm, usec when);
