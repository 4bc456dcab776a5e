/* The store on Redis: a single server, a primary found through Sentinel, or a Cluster. */
#pragma once

#include "redis/options.h"

struct event_base;
struct redis;
struct store;

enum redis_health {
    REDIS_STARTING, /* for a second at most */
    REDIS_UP,
    REDIS_DOWN, /* in Cluster: for any of the buckets */
};

/* Starts connecting, and keeps at it. `options` must outlive the result. Fails only for bad TLS
 * files. */
struct redis *redis_new(struct event_base *base, const struct redis_options *options,
                        struct problem *problem);

/* Operations not yet completed never will be. */
void redis_free(struct redis *redis);

struct store *redis_store(struct redis *redis);
enum redis_health redis_health(const struct redis *redis);

/* Calls `changed`, from the event loop, whenever redis_health changes. */
void redis_watch_health(struct redis *redis, void (*changed)(void *context), void *context);

/* Reads the TLS files again, for links made from now on. A failure changes nothing. */
bool redis_reload_tls(struct redis *redis, struct problem *problem);
