#include "redis/redis.h"

#include "base/log.h"
#include "redis/lane.h"
#include "redis/subscriber.h"
#include "redis/timer.h"

#include <stdlib.h>
#include <string.h>

struct redis {
    struct lane_setting setting;
    struct lane **lanes;
    struct subscriber *subscriber;
    bool awaits_subscription;
    struct event *review;

    enum redis_health health;
    struct problem trouble; /* the latest cause of being down */
    struct problem logged_trouble;
    usec troubles_quiet_until;
    usec mishaps_quiet_until;
    void (*health_changed)(void *context);
    void *health_context;
};

static struct redis *redis_of(const struct store *store)
{
    return CONTAINER_OF(store, struct redis, setting.store);
}

static enum redis_health present_health(const struct redis *redis)
{
    bool is_starting = redis->awaits_subscription;
    for (unsigned i = 0; i < redis->setting.store.shards; i++) {
        if (lane_health(redis->lanes[i]) == LANE_DOWN)
            return REDIS_DOWN;
        is_starting |= lane_health(redis->lanes[i]) == LANE_STARTING;
    }
    if (redis->setting.channel_refusal)
        return REDIS_DOWN;
    return is_starting && redis->health == REDIS_STARTING ? REDIS_STARTING : REDIS_UP;
}

/* An outage's first cause, and now and then a new one. */
static void log_trouble(struct redis *redis)
{
    if (redis->health != REDIS_DOWN)
        redis->troubles_quiet_until = 0;
    else if (strcmp(redis->trouble.text, redis->logged_trouble.text) == 0)
        return;
    if (!log_is_due(&redis->troubles_quiet_until))
        return;
    redis->logged_trouble = redis->trouble;
    log_warning("Redis is unavailable: %s", redis->trouble.text);
}

static void review_health(struct redis *redis)
{
    enum redis_health health = present_health(redis);
    if (health == REDIS_DOWN)
        log_trouble(redis);
    if (health == redis->health)
        return;
    if (redis->health == REDIS_DOWN)
        log_info("Redis is available again");
    redis->health = health;
    if (redis->health_changed)
        redis->health_changed(redis->health_context);
}

static void on_start_over(evutil_socket_t unused, short events, void *context)
{
    (void)unused, (void)events;
    struct redis *redis = context;
    redis->awaits_subscription = false;
    review_health(redis);
}

static void on_lane_health(struct lane_setting *setting, const char *why)
{
    struct redis *redis = redis_of(&setting->store);
    if (why)
        problem_set(&redis->trouble, "%s", why);
    review_health(redis);
}

static void on_mishap(struct lane_setting *setting, const char *why)
{
    if (log_is_due(&redis_of(&setting->store)->mishaps_quiet_until))
        log_warning("%s", why);
}

static void on_message(void *context, const char *key)
{
    const struct lane_setting *setting = &((struct redis *)context)->setting;
    const char *name = keys_name_in(&setting->keys, key);
    if (name)
        setting->store.events->wake(setting->store.context, name);
}

static void on_subscription(void *context, const char *refusal)
{
    struct redis *redis = context;
    struct lane_setting *setting = &redis->setting;
    free(setting->channel_refusal);
    setting->channel_refusal = NULL;
    redis->awaits_subscription = false;
    /* Any other refusal passes, or stops the batches too. */
    if (refusal && strstr(refusal, "NOPERM")) {
        problem_set(&redis->trouble, "Redis refused the channels %slockbroker:*: %.300s",
                    setting->keys.prefix, refusal);
        setting->channel_refusal = memory_copy_string(redis->trouble.text);
    }
    review_health(redis);
}

static void on_located(void *context)
{
    struct redis *redis = context;
    /* Cluster passes messages to every node, so any will do. */
    const struct address *address = locator_address(redis->setting.locator, 0);
    if (address)
        subscriber_follow(redis->subscriber, address);
    for (unsigned i = 0; i < redis->setting.store.shards; i++)
        lane_stir(redis->lanes[i]);
}

static unsigned shard_of(const struct store *store, const char *name)
{
    return keys_bucket_of(&redis_of(store)->setting.keys, name);
}

static void submit(struct store *store, struct op *op)
{
    lane_submit(redis_of(store)->lanes[op->shard], op);
}

static void trust(struct store *store, unsigned shard)
{
    lane_trust(redis_of(store)->lanes[shard]);
}

struct redis *redis_new(struct event_base *base, const struct redis_options *options,
                        struct problem *problem)
{
    static const struct subscriber_events events = {on_message, on_subscription};
    struct link_pool *pool = link_pool_new(base, options, problem);
    if (!pool)
        return NULL;
    struct redis *redis = memory_zeroed(sizeof *redis);
    struct lane_setting *setting = &redis->setting;
    keys_init(&setting->keys, options);
    unsigned buckets = keys_buckets(&setting->keys);
    setting->store =
        (struct store){.shards = buckets, .shard_of = shard_of, .submit = submit, .trust = trust};
    setting->nodes = (struct nodes){.base = base, .pool = pool, .options = options};
    setting->locator = locator_new(base, pool, options, on_located, redis);
    setting->health = on_lane_health;
    setting->mishap = on_mishap;

    redis->lanes = memory_zeroed(buckets * sizeof(struct lane *));
    for (unsigned i = 0; i < buckets; i++)
        redis->lanes[i] = lane_new(setting, i);
    redis->subscriber = subscriber_new(base, pool, setting->keys.channel, &events, redis);
    redis->awaits_subscription = true;
    redis->review = timer_new(base, on_start_over, redis);
    timer_start(redis->review, SECOND);
    return redis;
}

void redis_free(struct redis *redis)
{
    struct lane_setting *setting = &redis->setting;
    for (unsigned i = 0; i < setting->store.shards; i++)
        lane_free(redis->lanes[i]);
    free(redis->lanes);
    subscriber_free(redis->subscriber);
    locator_free(setting->locator);
    link_pool_free(setting->nodes.pool);
    keys_clear(&setting->keys);
    free(setting->channel_refusal);
    event_free(redis->review);
    free(redis);
}

struct store *redis_store(struct redis *redis)
{
    return &redis->setting.store;
}

enum redis_health redis_health(const struct redis *redis)
{
    return redis->health;
}

void redis_watch_health(struct redis *redis, void (*changed)(void *context), void *context)
{
    redis->health_changed = changed;
    redis->health_context = context;
}

bool redis_reload_tls(struct redis *redis, struct problem *problem)
{
    return link_pool_reload_tls(redis->setting.nodes.pool, problem);
}
