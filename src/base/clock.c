#include "base/clock.h"

#include <time.h>

usec clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

struct timeval clock_timeval(usec span)
{
    span = clock_later(span, 0);
    return (struct timeval){.tv_sec = span / SECOND, .tv_usec = span % SECOND};
}
