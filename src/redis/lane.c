/* Operations gather in the backlog during a turn of the loop, and leave as a batch at its end.
 * Brief trouble (a new connection, a NOSCRIPT, a slot on the move) only delays them. Once it has
 * lasted, the lane is down and they fail at once. */
#include "redis/lane_state.h"

#include "redis/timer.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_FLYING = 2, /* Redis runs one while the next is on its way */
};

/* Empty batches collect the mail, show that the daemon lives, and find a dead link. */
#define BEAT_WITH_HOLDS (400 * MILLISECOND)
#define IDLE_BEAT SECOND
#define WAIT_FOR_COMPANY MILLISECOND

void lane_stir(struct lane *lane)
{
    event_active(lane->stir, EV_TIMEOUT, 0);
}

void lane_trouble(struct lane *lane, usec since, const char *why)
{
    lane->trouble_since = clock_earlier(lane->trouble_since, since);
    snprintf(lane->trouble, sizeof lane->trouble, "%.*s", (int)sizeof lane->trouble - 1, why);
    lane_stir(lane);
}

void lane_doubt(struct lane *lane)
{
    lane->trust = LANE_DOUBTED;
    lane->epoch++;
}

void lane_set_health(struct lane *lane, enum lane_health health)
{
    if (health == LANE_UP && lane->health == LANE_UP)
        return;
    lane->health = health;
    const char *why = health == LANE_DOWN ? lane->trouble : NULL;
    const struct store *store = &lane->setting->store;
    lane->setting->health(lane->setting, why);
    store->events->health(store->context, lane->bucket, why);
}

static const struct address *right_address(const struct lane *lane)
{
    const struct address *owner = locator_address(lane->setting->locator, lane->bucket);
    return detour_is_open(&lane->detour) ? &lane->detour.target : owner;
}

static bool is_on_right_node(const struct lane *lane)
{
    const struct address *address = right_address(lane);
    return lane->node && address && address_equal(address, node_address(lane->node));
}

/* Only between flights, so that each is answered by the node it went to. */
static void follow_locator(struct lane *lane, usec now)
{
    detour_review(&lane->detour, locator_address(lane->setting->locator, lane->bucket), now);
    if (lane->flying > 0 || is_on_right_node(lane))
        return;
    const struct address *address = right_address(lane);
    if (!address) {
        snprintf(lane->trouble, sizeof lane->trouble, "%s",
                 locator_problem(lane->setting->locator));
        return;
    }
    if (lane->node)
        node_leave(lane->node, &lane->user);
    lane->node = node_join(&lane->setting->nodes, address, &lane->user);
    lane->retry_at = now;
    lane_doubt(lane);
    lane_trouble(lane, now, node_problem(lane->node));
}

static usec goes_down_at(const struct lane *lane)
{
    if (lane->health == LANE_DOWN || lane->trouble_since == NEVER)
        return NEVER;
    return lane->trouble_since + clock_earlier(SECOND, lane->timeout / 2);
}

/* The rest of the timeout is left for Redis to answer in. */
static usec backlog_patience(const struct lane *lane)
{
    return lane->health == LANE_DOWN ? 0 : lane->timeout - lane->timeout / 8;
}

static void fail_unsent(struct op *op, const char *why)
{
    op->result = (struct op_result){.status = OP_NOT_SENT, .why = why};
    op->done(op);
}

static void expire_backlog(struct lane *lane, usec now)
{
    struct op_queue expired = STAILQ_HEAD_INITIALIZER(expired);
    backlog_take_older(&lane->backlog, now - backlog_patience(lane), &expired);
    if (STAILQ_EMPTY(&expired))
        return;
    const char *why = "Redis did not answer within redis.timeout";
    if (lane->trouble_since != NEVER || lane->retry_pause > 0)
        why = lane->trouble;
    else if (lane->trust == LANE_CHECKING)
        why = "still checking the holds after a break in the link to Redis";
    if (lane->health != LANE_DOWN && lane->flying == 0)
        lane->setting->mishap(lane->setting, why);
    struct op *op;
    STAILQ_FOREACH (op, &expired, link)
        op->result = (struct op_result){.status = OP_NOT_SENT, .why = why};
    flight_complete(&expired);
}

static const char *objection_to(const struct lane *lane, struct op *op)
{
    if (op->kind == OP_LOCK)
        return lane->setting->channel_refusal;
    if (op->kind != OP_LIST)
        return NULL;
    if (op->page->cursor[0] && op->page->epoch != lane->epoch)
        return "the link to Redis broke during the listing";
    op->page->epoch = lane->epoch;
    return NULL;
}

static void take_batch(struct lane *lane, struct op_queue *ops)
{
    struct op_queue taken = STAILQ_HEAD_INITIALIZER(taken);
    backlog_take_batch(&lane->backlog, lane->trust != LANE_TRUSTED, lane->flying == 0, &taken);
    while (!STAILQ_EMPTY(&taken)) {
        struct op *op = STAILQ_FIRST(&taken);
        STAILQ_REMOVE_HEAD(&taken, link);
        const char *objection = objection_to(lane, op);
        if (objection) {
            fail_unsent(op, objection);
            lane_stir(lane);
        } else {
            STAILQ_INSERT_TAIL(ops, op, link);
        }
    }
}

static void send_batch(struct lane *lane, struct op_queue *ops)
{
    lane->last_sent = clock_now();
    struct flight *flight = flight_new(ops, lane->last_sent, lane->timeout);
    struct batch *batch = &flight->batch;
    flight->lane = lane;
    batch->after = lane->after;
    batch->serial = lane->after = ++lane->serial;
    if (batch->count > 0)
        batch->deadline_ms = (flight->deadline + lane->clock_offset) / MILLISECOND;
    STAILQ_INSERT_TAIL(&lane->flights, flight, link);
    lane->flying++;
    batch->is_asking = detour_announce(&lane->detour, node_link(lane->node));

    size_t size;
    const char *bytes =
        batch_encode(batch, &lane->setting->keys, lane->stem, node_sha(lane->node), &size);
    link_send(node_link(lane->node), lane_on_reply, flight, bytes, size);
}

static bool can_send(const struct lane *lane)
{
    return lane->flying < MAX_FLYING && is_on_right_node(lane) && node_sha(lane->node);
}

static usec next_beat(const struct lane *lane)
{
    if (lane->flying > 0 || !can_send(lane))
        return NEVER;
    if (lane->trouble_since != NEVER)
        return lane->retry_at;
    const struct store *store = &lane->setting->store;
    bool has_holds = store->events->has_holds(store->context, lane->bucket);
    return lane->last_sent + (has_holds ? BEAT_WITH_HOLDS : IDLE_BEAT);
}

static usec backlog_leaves_at(const struct lane *lane)
{
    usec oldest = backlog_oldest(&lane->backlog);
    if (oldest == NEVER)
        return NEVER;
    return lane->backlog.is_hurried ? 0 : oldest + WAIT_FOR_COMPANY;
}

static void send_what_is_due(struct lane *lane, usec now)
{
    struct op_queue ops = STAILQ_HEAD_INITIALIZER(ops);
    while (lane->trouble_since == NEVER && can_send(lane) && backlog_leaves_at(lane) <= now) {
        take_batch(lane, &ops);
        if (STAILQ_EMPTY(&ops))
            break;
        send_batch(lane, &ops);
    }
    if (next_beat(lane) <= now)
        send_batch(lane, &ops);
}

static void arm_timer(struct lane *lane, usec now)
{
    usec when = clock_earlier(next_beat(lane), goes_down_at(lane));
    usec oldest = backlog_oldest(&lane->backlog);
    if (oldest != NEVER)
        when = clock_earlier(when, oldest + backlog_patience(lane));
    if (backlog_leaves_at(lane) > now)
        when = clock_earlier(when, backlog_leaves_at(lane));
    const struct flight *flight;
    STAILQ_FOREACH (flight, &lane->flights, link)
        when = clock_earlier(when, flight->deadline);
    if (when < lane->timer_at) {
        lane->timer_at = when;
        timer_start(lane->timer, clock_later(when - now, MILLISECOND));
    }
}

static void on_stir(evutil_socket_t unused, short events, void *context)
{
    (void)unused, (void)events;
    struct lane *lane = context;
    usec now = clock_now();
    follow_locator(lane, now);
    lane_give_up_overdue(lane, now);
    if (lane->health == LANE_DOWN || goes_down_at(lane) <= now)
        lane_set_health(lane, LANE_DOWN); /* again, since the cause may have changed */
    expire_backlog(lane, now);
    send_what_is_due(lane, now);
    arm_timer(lane, now);
}

static void on_timer(evutil_socket_t unused, short events, void *context)
{
    struct lane *lane = context;
    lane->timer_at = NEVER;
    on_stir(unused, events, lane);
}

struct lane *lane_new(struct lane_setting *setting, unsigned bucket)
{
    struct lane *lane = memory_check(malloc(sizeof *lane));
    *lane = (struct lane){
        .setting = setting,
        .bucket = bucket,
        .stem = keys_stem(&setting->keys, bucket),
        .timeout = setting->nodes.options->timeout_ms * MILLISECOND,
        .user = {.changed = lane_on_node_change, .confirmed = lane_on_confirmed},
        .trouble_since = clock_now(),
        .stir = timer_new(setting->nodes.base, on_stir, lane),
        .timer = timer_new(setting->nodes.base, on_timer, lane),
        .timer_at = NEVER,
    };
    backlog_init(&lane->backlog);
    STAILQ_INIT(&lane->flights);
    lane_stir(lane);
    return lane;
}

void lane_free(struct lane *lane)
{
    while (!STAILQ_EMPTY(&lane->flights)) {
        struct flight *flight = STAILQ_FIRST(&lane->flights);
        STAILQ_REMOVE_HEAD(&lane->flights, link);
        flight_free(flight);
    }
    if (lane->node)
        node_leave(lane->node, &lane->user);
    event_free(lane->stir);
    event_free(lane->timer);
    free(lane->stem);
    free(lane);
}

enum lane_health lane_health(const struct lane *lane)
{
    return lane->health;
}

void lane_submit(struct lane *lane, struct op *op)
{
    op->submitted = clock_now();
    backlog_add(&lane->backlog, op);
    lane_stir(lane);
}

void lane_trust(struct lane *lane)
{
    if (lane->trust == LANE_CHECKING)
        lane->trust = LANE_TRUSTED;
    lane_stir(lane);
}
