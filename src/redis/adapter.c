#include "redis/adapter.h"

#include "base/memory.h"

#include <event2/event.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct adapter {
    redisAsyncContext *redis;
    struct event *readable;
    struct event *writable;
    bool is_drained; /* the socket took all of the last write */
    void (*ending)(redisAsyncContext *redis);
};

static void on_readable(evutil_socket_t socket, short events, void *context)
{
    (void)socket, (void)events;
    struct adapter *adapter = context;
    redisAsyncHandleRead(adapter->redis);
}

static void on_writable(evutil_socket_t socket, short events, void *context)
{
    (void)socket, (void)events;
    struct adapter *adapter = context;
    adapter->is_drained = false;
    redisAsyncHandleWrite(adapter->redis);
}

static void want_write(void *context)
{
    struct adapter *adapter = context;
    if (adapter->is_drained)
        event_active(adapter->writable, EV_WRITE, 0);
    else
        event_add(adapter->writable, NULL);
}

static void wrote_all(void *context)
{
    struct adapter *adapter = context;
    adapter->is_drained = true;
    event_del(adapter->writable);
}

static void detach(void *context)
{
    struct adapter *adapter = context;
    memset(&adapter->redis->ev, 0, sizeof adapter->redis->ev);
    event_free(adapter->readable);
    event_free(adapter->writable);
    adapter->ending(adapter->redis);
    free(adapter);
}

void adapter_attach(redisAsyncContext *redis, struct event_base *base,
                    void (*ending)(redisAsyncContext *redis))
{
    struct adapter *adapter = memory_zeroed(sizeof *adapter);
    adapter->redis = redis;
    adapter->ending = ending;
    adapter->readable =
        memory_check(event_new(base, redis->c.fd, EV_READ | EV_PERSIST, on_readable, adapter));
    adapter->writable =
        memory_check(event_new(base, redis->c.fd, EV_WRITE | EV_PERSIST, on_writable, adapter));
    event_add(adapter->readable, NULL);

    redis->ev.data = adapter;
    redis->ev.addWrite = want_write;
    redis->ev.delWrite = wrote_all;
    redis->ev.cleanup = detach;
}
