#include "base/timers.h"

#include "base/memory.h"

#include <stdlib.h>

struct timer_slot {
    usec when;
    struct timer *timer;
};

static void put(struct timers *timers, size_t place, struct timer_slot slot)
{
    timers->slots[place] = slot;
    slot.timer->place = place;
}

/* Fills the gap at `place` with `slot`, moving others up or down to keep the order. */
static void settle(struct timers *timers, size_t place, struct timer_slot slot)
{
    const struct timer_slot *slots = timers->slots;
    for (; place > 1 && slot.when < slots[place / 2].when; place /= 2)
        put(timers, place, slots[place / 2]);
    for (size_t child = 2 * place; child <= timers->count; child = 2 * place) {
        if (child < timers->count && slots[child + 1].when < slots[child].when)
            child++;
        if (slot.when <= slots[child].when)
            break;
        put(timers, place, slots[child]);
        place = child;
    }
    put(timers, place, slot);
}

static void turn_off(struct timers *timers, struct timer *timer)
{
    if (timer->place == 0)
        return;
    struct timer_slot last = timers->slots[timers->count--];
    if (last.timer != timer)
        settle(timers, timer->place, last);
    timer->place = 0;
}

void timers_set(struct timers *timers, struct timer *timer, usec when)
{
    if (when == NEVER) {
        turn_off(timers, timer);
        return;
    }
    if (timer->place == 0) {
        timer->place = ++timers->count;
        if (timers->count >= timers->capacity) {
            timers->capacity = 2 * timers->count;
            timers->slots = memory_resize(timers->slots, timers->capacity, sizeof *timers->slots);
        }
    }
    settle(timers, timer->place, (struct timer_slot){when, timer});
}

usec timers_next(const struct timers *timers)
{
    return timers->count > 0 ? timers->slots[1].when : NEVER;
}

struct timer *timers_take_due(struct timers *timers, usec now)
{
    if (timers_next(timers) > now)
        return NULL;
    struct timer *timer = timers->slots[1].timer;
    turn_off(timers, timer);
    return timer;
}

void timers_clear(struct timers *timers)
{
    free(timers->slots);
    *timers = (struct timers){0};
}
