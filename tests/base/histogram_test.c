#include "base/histogram.h"
#include "support/test.h"

TEST(a_bound_belongs_to_its_own_bucket)
{
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++) {
        struct histogram histogram = {0};
        histogram_observe(&histogram, histogram_bounds[i]);
        histogram_observe(&histogram, histogram_bounds[i] + 1);
        ck_assert_uint_eq(histogram.counts[i], 1);
        ck_assert_uint_eq(histogram.counts[i + 1], 1);
        ck_assert_int_eq(histogram.sum, 2 * histogram_bounds[i] + 1);
    }
}
