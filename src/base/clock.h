/* Monotonic time. A name ending in _ms is in milliseconds; every `usec` is in microseconds. */
#pragma once

#include <stdint.h>
#include <sys/time.h>

typedef int64_t usec;

#define MILLISECOND ((usec)1000)
#define SECOND (1000 * MILLISECOND)
#define NEVER INT64_MAX

usec clock_now(void);

/* A span as libevent takes it. A negative span becomes zero. */
struct timeval clock_timeval(usec span);

static inline usec clock_earlier(usec a, usec b)
{
    return a < b ? a : b;
}

static inline usec clock_later(usec a, usec b)
{
    return a > b ? a : b;
}
