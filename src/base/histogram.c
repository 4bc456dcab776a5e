#include "base/histogram.h"

#include <stddef.h>

const usec histogram_bounds[HISTOGRAM_BOUNDS] = {
    100,    250,    500,    1000,    2500,    5000,     10000,    25000,     50000,
    100000, 250000, 500000, 1000000, 2500000, 10000000, 60000000, 600000000, 3600000000,
};

void histogram_observe(struct histogram *histogram, usec span)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && span > histogram_bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum += span;
}
