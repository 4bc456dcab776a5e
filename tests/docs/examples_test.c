#include "support/fixtures.h"

#include <stdlib.h>

static const char *const examples[][3] = {
    {"bash", "docs/examples/lockbroker.sh"},
    {"python3", "docs/examples/lockbroker.py"},
    {"java", "docs/examples/Lockbroker.java"},
};

static struct test_client *start_daemon(const char *settings)
{
    struct test_daemon *daemon = test_daemon_start(test_redis_start(NULL), settings);
    setenv("LOCKBROKER_SERVER", daemon->address, 1);
    setenv("LC_ALL", "C.UTF-8", 1);
    return test_client_connect(daemon);
}

FULL_TEST_EACH(an_example_waits_works_and_unlocks, COUNT_OF(examples))
{
    struct test_client *client = start_daemon("");
    int64_t earlier = test_client_number(EXPECT(client, "LOCK é=$1 1h", "OK *"), "fence");
    struct test_process *example =
        test_process_start(test_process_join(examples[_i], ARGS("é=$1")));
    WAIT_WITHIN(5 * TEST_PATIENCE, /* Java compiles the example first */
                test_matches(test_client_ask(client, "INFO é=$1"), "*waiters=1"));
    ck_assert_str_eq(test_process_output(example), "");

    EXPECT(client, "UNLOCK é=$1", "OK count=0");
    ck_assert_int_eq(test_process_wait(example), 0);
    static const char words[] = "holding é=$1 with fence ";
    int64_t fence = strtoll(test_process_await(example, words) + sizeof words - 1, NULL, 10);
    ck_assert_int_gt(fence, earlier);
    ck_assert_int_gt(test_client_number(EXPECT(client, "LOCK é=$1", "OK *"), "fence"), fence);
}

FULL_TEST_EACH(an_example_does_no_work_after_an_error, COUNT_OF(examples))
{
    start_daemon("users = ( { name = \"u\"; password = \"a long secret\"; } );");
    const char *output = test_process_run(test_process_join(examples[_i], ARGS("x")), 1);
    ck_assert(test_matches(output, "*AUTH *"));
    ck_assert(!test_matches(output, "*holding x*"));
}

FULL_TEST_EACH(a_name_cannot_add_a_request, COUNT_OF(examples))
{
    struct test_client *client = start_daemon("");
    const char *output = test_process_run(test_process_join(examples[_i], ARGS("x\nLOCK y")), 1);
    ck_assert(test_matches(output, "*a space or control character*"));
    EXPECT(client, "STATS", "OK * grants=0 *");
}
