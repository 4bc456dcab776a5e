#include "redis/sentinel.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "redis/poller.h"
#include "redis/resp.h"

#include <stdio.h>
#include <stdlib.h>

#define POLL_INTERVAL (200 * MILLISECOND)

struct sentinel {
    struct link_pool *pool;
    const char *master;
    struct node_map *map;
    struct poller *poller;
    struct address candidate;
    struct link *check; /* to the candidate, while its role is being asked */
    bool is_in_doubt;
};

static void end_check(struct sentinel *sentinel)
{
    if (sentinel->check)
        link_free(sentinel->check);
    sentinel->check = NULL;
}

/* The sentinel that named it may be cut off from the others. */
static void reject_candidate(void *context, const char *why)
{
    struct sentinel *sentinel = context;
    node_map_complain(sentinel->map, "Sentinel names %s as the primary of %s, but: %s",
                      address_format(&sentinel->candidate).text, sentinel->master, why);
    end_check(sentinel);
    poller_rotate(sentinel->poller);
}

static void accept_candidate(struct sentinel *sentinel)
{
    end_check(sentinel);
    sentinel->is_in_doubt = false;
    node_map_settle(sentinel->map);
    if (node_map_set(sentinel->map, 0, &sentinel->candidate))
        log_info("the primary of %s is %s", sentinel->master,
                 address_format(&sentinel->candidate).text);
}

static void on_role(void *context, const redisReply *reply)
{
    struct sentinel *sentinel = context;
    if (!reply)
        return;
    if (resp_starts_with(reply, "master"))
        accept_candidate(sentinel);
    else if (reply->type == REDIS_REPLY_ERROR)
        reject_candidate(sentinel, reply->str);
    else
        reject_candidate(sentinel, "its ROLE is not master");
}

static void ask_role(void *context)
{
    struct sentinel *sentinel = context;
    link_command(sentinel->check, on_role, sentinel, "ROLE");
}

static void consider(struct sentinel *sentinel, const struct address *named)
{
    static const struct link_events events = {.up = ask_role, .down = reject_candidate};
    if (sentinel->check && address_equal(named, &sentinel->candidate))
        return;
    end_check(sentinel);
    const struct address *primary = node_map_get(sentinel->map, 0);
    if (primary && address_equal(named, primary) && !sentinel->is_in_doubt)
        return;
    sentinel->candidate = *named;
    sentinel->check = link_new(sentinel->pool, named, LINK_TO_REDIS, &events, sentinel);
}

static bool read_address(const redisReply *reply, struct address *address)
{
    const char *host = resp_text(resp_element(reply, 0));
    const char *port_text = resp_text(resp_element(reply, 1));
    int64_t port = 0;
    if (!host || !text_is_word(host, sizeof address->host - 1) || !port_text ||
        !text_to_number(port_text, 1, UINT16_MAX, &port))
        return false;
    *address = (struct address){.port = (uint16_t)port};
    snprintf(address->host, sizeof address->host, "%s", host);
    return true;
}

static void on_answer(void *context, const struct address *server, const redisReply *reply)
{
    struct sentinel *sentinel = context;
    struct address named;
    if (read_address(reply, &named)) {
        consider(sentinel, &named);
        return;
    }
    node_map_complain(sentinel->map, "the sentinel at %s does not know %s (redis.sentinel.master)",
                      address_format(server).text, sentinel->master);
    poller_rotate(sentinel->poller);
}

static void on_failure(void *context, const struct address *server, const char *why)
{
    struct sentinel *sentinel = context;
    node_map_complain(sentinel->map, "cannot ask the sentinel at %s: %s",
                      address_format(server).text, why);
}

struct sentinel *sentinel_new(struct event_base *base, struct link_pool *pool,
                              const struct redis_options *options, struct node_map *map)
{
    struct sentinel *sentinel = memory_zeroed(sizeof *sentinel);
    sentinel->pool = pool;
    sentinel->master = options->sentinel_master;
    sentinel->map = map;
    sentinel->poller = poller_new(&(struct poller_setup){
        .base = base,
        .pool = pool,
        .peer = LINK_TO_SENTINEL,
        .servers = &options->addresses,
        .interval = POLL_INTERVAL,
        .question = "SENTINEL get-master-addr-by-name %s",
        .argument = options->sentinel_master,
        .answered = on_answer,
        .failed = on_failure,
        .context = sentinel,
    });
    return sentinel;
}

void sentinel_free(struct sentinel *sentinel)
{
    end_check(sentinel);
    poller_free(sentinel->poller);
    free(sentinel);
}

void sentinel_doubt(struct sentinel *sentinel)
{
    sentinel->is_in_doubt = true;
    poller_hurry(sentinel->poller);
}
