/* Counts of spans in fixed buckets, as Prometheus wants them. */
#pragma once

#include "base/clock.h"

enum {
    HISTOGRAM_BOUNDS = 18,
};

/* Rising, inclusive upper bounds. */
extern const usec histogram_bounds[HISTOGRAM_BOUNDS];

struct histogram {
    uint64_t counts[HISTOGRAM_BOUNDS + 1]; /* not cumulative; the last is for all longer spans */
    usec sum;
};

void histogram_observe(struct histogram *histogram, usec span);
