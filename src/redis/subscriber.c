#include "redis/subscriber.h"

#include "redis/timer.h"

#include <stdlib.h>
#include <string.h>

#define HEARTBEAT SECOND

struct subscriber {
    struct link_pool *pool;
    char *channel;
    struct subscriber_events events;
    void *context;
    struct address address;
    struct link *link;
    struct event *heartbeat;
    bool is_subscribed;
    bool is_asking;
};

static void on_confirmed(void *context, const redisReply *reply)
{
    struct subscriber *subscriber = context;
    if (!reply)
        return;
    subscriber->is_asking = false;
    timer_start(subscriber->heartbeat, HEARTBEAT);
    if (subscriber->is_subscribed)
        return;
    subscriber->is_subscribed = true;
    subscriber->events.verdict(subscriber->context, NULL);
}

/* Also the heartbeat: hiredis 0.14 mislays the answer to a PING while subscribed. */
static void subscribe(void *context)
{
    struct subscriber *subscriber = context;
    subscriber->is_asking = true;
    link_command(subscriber->link, on_confirmed, subscriber, "SUBSCRIBE %s", subscriber->channel);
}

static void on_heartbeat(evutil_socket_t unused, short events, void *context)
{
    (void)unused, (void)events;
    struct subscriber *subscriber = context;
    if (link_is_up(subscriber->link))
        subscribe(subscriber);
}

static void forget_subscription(struct subscriber *subscriber)
{
    subscriber->is_subscribed = false;
    subscriber->is_asking = false;
    evtimer_del(subscriber->heartbeat);
}

static bool starts_with_error_code(const char *text)
{
    size_t capitals = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return capitals > 1 && text[capitals] == ' ';
}

/* hiredis answers a refused SUBSCRIBE by ending the connection, with Redis's error as the cause. */
static void on_down(void *context, const char *why)
{
    struct subscriber *subscriber = context;
    bool was_refused = subscriber->is_asking && starts_with_error_code(why);
    forget_subscription(subscriber);
    if (was_refused)
        subscriber->events.verdict(subscriber->context, why);
}

static void on_message(void *context, const char *text)
{
    struct subscriber *subscriber = context;
    subscriber->events.message(subscriber->context, text);
}

struct subscriber *subscriber_new(struct event_base *base, struct link_pool *pool,
                                  const char *channel, const struct subscriber_events *events,
                                  void *context)
{
    struct subscriber *subscriber = memory_zeroed(sizeof *subscriber);
    subscriber->pool = pool;
    subscriber->channel = memory_copy_string(channel);
    subscriber->events = *events;
    subscriber->context = context;
    subscriber->heartbeat = timer_new(base, on_heartbeat, subscriber);
    return subscriber;
}

void subscriber_free(struct subscriber *subscriber)
{
    if (subscriber->link)
        link_free(subscriber->link);
    event_free(subscriber->heartbeat);
    free(subscriber->channel);
    free(subscriber);
}

void subscriber_follow(struct subscriber *subscriber, const struct address *address)
{
    static const struct link_events events = {.up = subscribe, .down = on_down};
    if (subscriber->link && address_equal(&subscriber->address, address))
        return;
    if (subscriber->link)
        link_free(subscriber->link);
    forget_subscription(subscriber);
    subscriber->address = *address;
    subscriber->link = link_new(subscriber->pool, address, LINK_TO_REDIS, &events, subscriber);
    link_listen(subscriber->link, on_message);
}
