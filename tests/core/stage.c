#include "stage.h"

static usec read_clock(void *context)
{
    return ((struct core_stage *)context)->now;
}

static void wake_at(void *context, usec when)
{
    ((struct core_stage *)context)->alarm = when;
}

static unsigned shard_of(const struct store *store, const char *name)
{
    (void)store, (void)name;
    return 0;
}

static void submit(struct store *store, struct op *op)
{
    struct core_stage *stage = CONTAINER_OF(store, struct core_stage, store);
    STAILQ_INSERT_TAIL(&stage->ops, op, link);
    stage->pending++;
}

static void trust(struct store *store, unsigned shard)
{
    (void)shard;
    CONTAINER_OF(store, struct core_stage, store)->trusted++;
}

static void on_answered(void *context, struct request *request)
{
    (void)context, (void)request;
}

static void on_lost(void *context, const char *name, const char *owner, int64_t fence,
                    enum loss why)
{
    (void)name, (void)owner, (void)fence;
    struct core_stage *stage = context;
    stage->losses++;
    stage->last_loss = why;
}

static void tear_down(void *context)
{
    struct core_stage *stage = context;
    if (stage->client)
        core_stage_close(stage, CLIENT_DROPPED);
    core_free(stage->core);
}

struct core_stage *core_stage_new(void)
{
    static const struct client_events events = {.answered = on_answered, .lost = on_lost};
    static const struct limits limits = {30000, 3600000, 10, 100000};
    struct core_stage *stage = test_keep(memory_zeroed(sizeof *stage));
    stage->store =
        (struct store){.shards = 1, .shard_of = shard_of, .submit = submit, .trust = trust};
    stage->now = 1000 * SECOND;
    stage->alarm = NEVER;
    STAILQ_INIT(&stage->ops);
    stage->core = core_new(&stage->store, (struct core_clock){read_clock, wake_at, stage}, &limits,
                           &(struct text_list){0});
    stage->client = client_new(stage->core, &events, stage);
    test_defer(tear_down, stage);
    return stage;
}

struct request *core_stage_submit(struct core_stage *stage, struct request request)
{
    struct request *copy = test_keep(memory_zeroed(sizeof *copy));
    *copy = request;
    copy->name = request.name ? request.name : "a";
    copy->owner = request.owner ? request.owner : "";
    client_submit(stage->client, copy);
    return copy;
}

bool core_stage_is_answered(const struct request *request)
{
    return request->client == NULL;
}

struct op *core_stage_take(struct core_stage *stage, enum op_kind kind)
{
    struct op *op = STAILQ_FIRST(&stage->ops);
    if (!op)
        test_fail("the store has no operation");
    ck_assert_int_eq(op->kind, kind);
    STAILQ_REMOVE_HEAD(&stage->ops, link);
    stage->pending--;
    op->result = (struct op_result){.sent = stage->now, .why = "the test says so", .count = 1};
    return op;
}

void core_stage_complete(struct op *op, enum op_status status, int64_t value, int64_t left_ms)
{
    op->result.status = status;
    op->result.value = value;
    op->result.left_ms = left_ms;
    op->done(op);
}

struct request *core_stage_hold(struct core_stage *stage, struct terms terms)
{
    struct request *request =
        core_stage_submit(stage, (struct request){.kind = REQUEST_LOCK, .terms = terms});
    core_stage_complete(core_stage_take(stage, OP_LOCK), OP_OK, 7, terms.ttl_ms);
    ck_assert(core_stage_is_answered(request));
    ck_assert_int_eq(request->answer.status, ANSWER_OK);
    return request;
}

void core_stage_pass(struct core_stage *stage, usec span)
{
    usec end = stage->now + span;
    while (stage->alarm <= end) {
        stage->now = clock_later(stage->now, stage->alarm);
        stage->alarm = NEVER;
        core_tick(stage->core);
    }
    stage->now = end;
}

void core_stage_close(struct core_stage *stage, enum client_ending ending)
{
    client_close(stage->client, ending);
    stage->client = NULL;
}
