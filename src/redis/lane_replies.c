/* What becomes of a batch that was sent:
 *
 *   it ran             its operations complete, after the replicas' confirmation if that is asked
 *   Redis refused it   nothing was applied, so it and those behind it go back to the backlog
 *   no reply in time   its operations are unknown, and are never sent again
 */
#include "redis/lane_state.h"

#include "base/memory.h"
#include "redis/cluster_keys.h"
#include "redis/resp.h"

#define SHORTEST_PAUSE (2 * MILLISECOND)
#define LONGEST_PAUSE (100 * MILLISECOND)

static void start_checking(struct lane *lane)
{
    const struct store *store = &lane->setting->store;
    lane->trust = LANE_CHECKING;
    store->events->doubt(store->context, lane->bucket);
}

static void land(struct lane *lane, struct flight *flight)
{
    const struct store *store = &lane->setting->store;
    struct batch *batch = &flight->batch;
    /* Mail goes first, so that a holder hears of its loss before its successor is granted, and
     * again after, for holds that this very batch granted. */
    batch_deliver_mail(batch, store, lane->bucket);
    flight_complete(&batch->ops);
    if (!batch_deliver_mail(batch, store, lane->bucket) && lane->trust != LANE_DOUBTED)
        start_checking(lane);
    for (size_t i = 0; i < batch->woken.count; i++)
        store->events->wake(store->context, batch->woken.items[i]);
    flight_free(flight);
}

static void land_in_order(struct lane *lane)
{
    struct flight *flight;
    while ((flight = STAILQ_FIRST(&lane->flights)) && flight->stage == FLIGHT_OVER) {
        STAILQ_REMOVE_HEAD(&lane->flights, link);
        lane->flying--;
        land(lane, flight);
    }
    lane_stir(lane);
}

static void recall(struct lane *lane, struct flight *refused, const char *why)
{
    struct op_queue ops = STAILQ_HEAD_INITIALIZER(ops);
    for (struct flight *flight = refused; flight; flight = STAILQ_NEXT(flight, link)) {
        flight->is_recalled = true;
        flight_give_back(flight, &ops);
    }
    backlog_take_back(&lane->backlog, &ops);
    lane->after = lane->last_run;

    usec now = clock_now();
    lane->retry_at = now + lane->retry_pause;
    lane->retry_pause = clock_earlier(2 * lane->retry_pause + SHORTEST_PAUSE, LONGEST_PAUSE);
    lane_trouble(lane, now, why);
}

static void on_error(struct lane *lane, struct flight *flight, const char *error)
{
    const struct address *sender = node_address(lane->node);
    struct address target;
    if (text_starts_with(error, "MOVED"))
        detour_close(&lane->detour);
    if (text_starts_with(error, "NOSCRIPT"))
        node_reload_script(lane->node);
    else if (text_starts_with(error, "ASK") && cluster_keys_redirect(error, sender, &target))
        detour_consider(&lane->detour, lane->node, lane->bucket, &target);
    else if (text_starts_with(error, "MOVED") && cluster_keys_redirect(error, sender, &target))
        locator_moved(lane->setting->locator, lane->bucket, &target);
    else
        locator_hurry(lane->setting->locator);

    bool is_moving = text_starts_with(error, "ASK") || text_starts_with(error, "TRYAGAIN");
    struct problem why;
    problem_set(&why, "Redis at %s %s: %.300s", address_format(sender).text,
                is_moving ? "is moving the lock's slot" : "refused", error);
    if (text_starts_with(error, "MOVED") && !lane->setting->keys.is_cluster)
        problem_set(&why, "Redis at %s is part of a Cluster; list it in redis.cluster",
                    address_format(sender).text);
    recall(lane, flight, why.text);
}

static void on_ran(struct lane *lane, struct flight *flight, const redisReply *reply)
{
    struct lane_setting *setting = lane->setting;
    struct batch *batch = &flight->batch;
    lane->last_run = batch->serial;
    const char *warning = batch_decode(batch, &setting->keys, reply);
    if (batch->errors.count > 0 && !STAILQ_EMPTY(&batch->ops))
        setting->mishap(setting, batch->errors.items[0]);
    else if (warning)
        setting->mishap(setting, warning);

    if (batch->count > 0 || lane->trouble_since == NEVER)
        lane->retry_pause = 0;
    lane->trouble_since = NEVER;
    lane_set_health(lane, LANE_UP);
    if (lane->trust == LANE_DOUBTED)
        start_checking(lane);

    if (setting->nodes.options->min_replicas > 0 && flight_has_promises(flight)) {
        flight->stage = FLIGHT_CONFIRMING;
        flight->round = node_confirm(lane->node);
    }
}

static void on_verdict(struct lane *lane, struct flight *flight, const redisReply *reply)
{
    int64_t redis_now_ms = resp_integer(resp_element(reply, 1));
    lane->clock_offset = redis_now_ms * MILLISECOND - clock_now();
    switch (resp_integer(resp_element(reply, 0))) {
    case BATCH_RAN:
        on_ran(lane, flight, reply);
        break;
    case BATCH_BEHIND:
        lane->setting->mishap(lane->setting, "Redis is missing recent writes; checking every hold");
        lane->last_run = 0;
        lane_doubt(lane);
        recall(lane, flight, "Redis is missing recent writes");
        break;
    default:
        recall(lane, flight, "Redis did not answer within redis.timeout");
    }
}

void lane_on_reply(void *context, const redisReply *reply)
{
    struct flight *flight = context;
    struct lane *lane = flight->lane;
    if (!reply) {
        flight_fail(flight, OP_UNKNOWN, "the link to Redis broke before it answered");
        lane->after = lane->last_run;
        lane_trouble(lane, flight->sent, "Redis does not answer");
    } else if (!flight->is_recalled && reply->type == REDIS_REPLY_ERROR) {
        on_error(lane, flight, reply->str);
    } else if (!flight->is_recalled) {
        on_verdict(lane, flight, reply);
    }
    if (flight->stage == FLIGHT_SENT)
        flight->stage = FLIGHT_OVER;
    land_in_order(lane);
}

static void end_confirming(struct lane *lane, uint64_t round, enum op_status status,
                           const char *why)
{
    struct flight *flight;
    STAILQ_FOREACH (flight, &lane->flights, link) {
        if (flight->stage != FLIGHT_CONFIRMING || flight->round > round)
            continue;
        if (why)
            flight_fail(flight, status, why);
        flight->stage = FLIGHT_OVER;
    }
    land_in_order(lane);
}

void lane_on_confirmed(struct node_user *user, uint64_t round, const char *why)
{
    struct lane *lane = CONTAINER_OF(user, struct lane, user);
    if (why)
        lane->setting->mishap(lane->setting, why);
    end_confirming(lane, round, OP_FAILED, why);
}

void lane_on_node_change(struct node_user *user, bool is_lost)
{
    struct lane *lane = CONTAINER_OF(user, struct lane, user);
    if (!node_sha(lane->node))
        lane_trouble(lane, clock_now(), node_problem(lane->node));
    if (is_lost) {
        lane_doubt(lane);
        locator_hurry(lane->setting->locator);
        end_confirming(lane, UINT64_MAX, OP_UNKNOWN, node_problem(lane->node));
    }
    lane_stir(lane);
}

void lane_give_up_overdue(struct lane *lane, usec now)
{
    /* From the front, even if only a later one is overdue: operations complete in order. */
    struct flight *last_overdue = NULL;
    struct flight *flight;
    STAILQ_FOREACH (flight, &lane->flights, link) {
        if (flight->deadline <= now)
            last_overdue = flight;
    }
    for (flight = STAILQ_FIRST(&lane->flights); last_overdue; flight = STAILQ_NEXT(flight, link)) {
        struct op_queue ops = STAILQ_HEAD_INITIALIZER(ops);
        if (flight->stage != FLIGHT_OVER)
            flight_fail(flight, OP_UNKNOWN, "Redis did not confirm within redis.timeout");
        flight_give_back(flight, &ops);
        flight_complete(&ops);
        if (flight == last_overdue)
            break;
    }
}
