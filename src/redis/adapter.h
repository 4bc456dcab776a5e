/* Runs a hiredis context on libevent at three system calls per round trip, where the stock adapter
 * takes eight: reading stays on, and a write is tried before it is waited for. */
#pragma once

#include <hiredis/async.h>

struct event_base;

/* The adapter ends with the context. `ending` runs just before, whatever the cause, and must not
 * call hiredis. */
void adapter_attach(redisAsyncContext *redis, struct event_base *base,
                    void (*ending)(redisAsyncContext *redis));
