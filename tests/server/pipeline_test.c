/* A pipeline and the real core, on a store whose answers the test gives, in any order. */
#include "server/pipeline.h"
#include "store/store.h"
#include "support/test.h"

static struct op *ops[1000];
static size_t op_count;
static usec clock_lead; /* of the core's clock */
static struct pipeline pipeline;
static struct service service;

static unsigned shard_of(const struct store *store, const char *name)
{
    (void)store;
    (void)name;
    return 0;
}

static void submit(struct store *store, struct op *op)
{
    (void)store;
    ck_assert_uint_lt(op_count, COUNT_OF(ops));
    ops[op_count++] = op;
}

static usec now(void *context)
{
    (void)context;
    return clock_now() + clock_lead;
}

static void wake_at(void *context, usec when)
{
    (void)context;
    (void)when;
}

static void ignore(void *context)
{
    (void)context;
}

static struct store store = {.shards = 1, .shard_of = shard_of, .submit = submit};

static void open_pipeline(void)
{
    static const struct limits limits = {30000, 3600000, 1000, 1000};
    static const struct server_options options = {0};
    static const struct pipeline_hooks hooks = {.wake = ignore, .flush = ignore};
    service.options = &options;
    service.core =
        core_new(&store, (struct core_clock){now, wake_at, NULL}, &limits, &(struct text_list){0});
    store.events->health(store.context, 0, NULL);
    pipeline_open(&pipeline, &service, "test", &hooks, NULL);
}

static void feed(const char *lines)
{
    pipeline_feed(&pipeline, lines, strlen(lines));
    pipeline_run(&pipeline);
}

static void grant(size_t index, int64_t left_ms)
{
    ops[index]->result = (struct op_result){
        .status = OP_OK, .sent = now(NULL), .value = (int64_t)index + 1, .left_ms = left_ms};
    ops[index]->done(ops[index]);
}

static void expect_sent(const char *pattern)
{
    struct buffer *output = &pipeline.session.output;
    size_t size = buffer_size(output);
    const char *text = size ? test_format("%.*s", (int)size, buffer_bytes(output)) : "";
    ck_assert_msg(test_matches(text, pattern), "sent: %s", text);
    buffer_clear(output);
    pipeline.sent += size;
    pipeline_follow_output(&pipeline);
}

TEST(answers_out_of_order_are_sent_in_order)
{
    open_pipeline();
    feed("LOCK a\nUNLOCK b\nLOCK c\n");
    grant(1, 30000);
    expect_sent("");
    grant(0, 30000);
    expect_sent("OK * fence=1 *\nERR NOT_HELD you do not hold b\nOK * fence=2 *\n");
}

TEST(only_a_window_of_requests_is_in_progress)
{
    open_pipeline();
    for (int i = 0; i < 300; i++)
        feed(test_format("LOCK n%d\n", i));
    ck_assert_uint_eq(op_count, 256);
    grant(0, 30000);
    pipeline_run(&pipeline);
    ck_assert_uint_eq(op_count, 257);
}

TEST(a_busy_connection_yields)
{
    open_pipeline();
    for (int i = 0; i < 300; i++)
        pipeline_feed(&pipeline, "PING\n", 5);
    ck_assert(pipeline_run(&pipeline));
    ck_assert_uint_lt(service.stats.requests, 300);
    ck_assert(!pipeline_run(&pipeline));
    ck_assert_uint_eq(service.stats.requests, 300);
}

TEST(a_grant_that_lapses_behind_a_slow_reply_is_given_back)
{
    open_pipeline();
    feed("LOCK a\nLOCK b 1s AUTO\n");
    clock_lead = -10 * SECOND; /* so the lease is over for the pipeline, but not for the core */
    grant(1, 1000);
    grant(0, 30000);
    expect_sent("OK *\nERR UNAVAILABLE the lease was over*\n");
    pipeline_run(&pipeline);
    ck_assert_uint_eq(op_count, 3);
    ck_assert_int_eq(ops[2]->kind, OP_RELEASE);
    ck_assert_str_eq(ops[2]->name, "b");
    grant(2, 0);
    expect_sent("");
}

TEST(lost_does_not_overtake_its_grant)
{
    open_pipeline();
    feed("HELLO EVENTS\nLOCK a\nLOCK b\n");
    expect_sent("OK server=*\n");
    struct token token = *ops[1]->token;
    uint64_t session = ops[1]->session;
    grant(1, 30000);
    store.events->removed(store.context, 0, &token, session, 2);
    expect_sent("");
    grant(0, 30000);
    expect_sent("OK * fence=1 *\nERR UNAVAILABLE *\n");
}

TEST_EACH(a_kept_hold_outlives_the_connection_only_if_its_ok_was_sent, 2)
{
    bool is_sent = _i;
    open_pipeline();
    feed("LOCK a 1m KEEP\n");
    grant(0, 60000);
    if (is_sent)
        expect_sent("OK token=*\n");
    pipeline_close(&pipeline, CLIENT_DROPPED);
    ck_assert_uint_eq(op_count, is_sent ? 1 : 2);
}
