#include "base/timers.h"
#include "support/test.h"

#include <stdlib.h>

enum {
    TIMER_COUNT = 100,
};

TEST(a_timer_is_due_at_its_time_and_only_once)
{
    struct timers timers = {0};
    struct timer timer = {0};
    timers_set(&timers, &timer, 10);
    ck_assert_ptr_null(timers_take_due(&timers, 9));
    ck_assert_ptr_eq(timers_take_due(&timers, 10), &timer);
    ck_assert_ptr_null(timers_take_due(&timers, 11));
    ck_assert_int_eq(timers_next(&timers), NEVER);
    timers_clear(&timers);
}

static usec earliest(const usec *times)
{
    usec result = NEVER;
    for (size_t i = 0; i < TIMER_COUNT; i++)
        result = clock_earlier(result, times[i]);
    return result;
}

TEST(random_changes_agree_with_a_plain_array)
{
    struct timers timers = {0};
    struct timer all[TIMER_COUNT] = {0};
    usec times[TIMER_COUNT];
    for (size_t i = 0; i < TIMER_COUNT; i++)
        times[i] = NEVER;

    unsigned seed = 1;
    for (int step = 0; step < 10000; step++) {
        int chosen = rand_r(&seed) % TIMER_COUNT;
        times[chosen] = rand_r(&seed) % 4 ? rand_r(&seed) % 500 : NEVER;
        timers_set(&timers, &all[chosen], times[chosen]);
        ck_assert_int_eq(timers_next(&timers), earliest(times));

        struct timer *due = step % 5 ? NULL : timers_take_due(&timers, 250);
        if (due) {
            ck_assert_int_eq(times[due - all], earliest(times));
            times[due - all] = NEVER;
        }
    }
    timers_clear(&timers);
}
