#include "net/alarm.h"

#include "base/memory.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

struct alarm {
    struct event *event;
    void (*ring)(void *context);
    void *context;
};

static void on_readable(evutil_socket_t timer, short events, void *context)
{
    (void)events;
    struct alarm *alarm = context;
    uint64_t expirations;
    if (read(timer, &expirations, sizeof expirations) > 0)
        alarm->ring(alarm->context);
}

struct alarm *alarm_new(struct event_base *base, void (*ring)(void *context), void *context)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (timer < 0)
        return NULL;
    struct alarm *alarm = memory_zeroed(sizeof *alarm);
    alarm->event = memory_check(event_new(base, timer, EV_READ | EV_PERSIST, on_readable, alarm));
    alarm->ring = ring;
    alarm->context = context;
    event_add(alarm->event, NULL);
    return alarm;
}

void alarm_free(struct alarm *alarm)
{
    int timer = event_get_fd(alarm->event);
    event_free(alarm->event);
    close(timer);
    free(alarm);
}

void alarm_set(struct alarm *alarm, usec when)
{
    usec span = clock_later(when - clock_now(), 1); /* zero would disarm it */
    struct itimerspec setting = {
        .it_value = {.tv_sec = span / SECOND, .tv_nsec = span % SECOND * 1000},
    };
    timerfd_settime(event_get_fd(alarm->event), 0, &setting, NULL);
}
