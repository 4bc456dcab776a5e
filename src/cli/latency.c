#include "cli/latency.h"

void latency_observe(struct latency *latency, usec span)
{
    size_t shift = 0;
    while (span >> shift >= (usec)2 * LATENCY_STEPS)
        shift++;
    latency->buckets[shift * LATENCY_STEPS + (size_t)(span >> shift)]++;
    latency->count++;
    latency->longest = clock_later(latency->longest, span);
}

/* `part` is how far into the bucket. A whole microsecond stands for half of one to either side. */
static double span_in_bucket(size_t bucket, double part)
{
    size_t shift = bucket < LATENCY_STEPS ? 0 : bucket / LATENCY_STEPS - 1;
    double steps = (double)(bucket - shift * LATENCY_STEPS) + part;
    return steps * (double)((uint64_t)1 << shift) - 0.5;
}

double latency_percentile(const struct latency *latency, double fraction)
{
    double rank = fraction * (double)latency->count;
    for (size_t bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
        double count = (double)latency->buckets[bucket];
        if (count > 0 && rank <= count) {
            double span = span_in_bucket(bucket, rank / count);
            return span < 0 ? 0 : span > (double)latency->longest ? (double)latency->longest : span;
        }
        rank -= count;
    }
    return 0;
}
