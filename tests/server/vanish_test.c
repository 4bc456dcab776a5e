/* A client's host vanishes without a FIN. The daemon and the client each have a network namespace
 * of the test's own, joined by a veth pair. */
#include "support/fixtures.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>

#define DAEMON_HOST "192.0.2.1"
#define DEAD_AFTER (10 * SECOND)

enum {
    PORT = 7654,
};

static int enter_new_network(void)
{
    if (unshare(CLONE_NEWNET) != 0)
        test_fail("cannot make a network namespace, which needs root: %m");
    return open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
}

static void enter_network(int network)
{
    ck_assert_int_eq(setns(network, CLONE_NEWNET), 0);
}

static void run(const char *script)
{
    test_process_run(ARGS("sh", "-ec", script), 0);
}

static struct test_client *connect_from_afar(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT)};
    inet_pton(AF_INET, DAEMON_HOST, &address.sin_addr);
    int stream = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (stream < 0 || connect(stream, (struct sockaddr *)&address, sizeof address) != 0)
        test_fail("cannot connect: %m");
    return test_client_adopt(stream);
}

/* The wait's BUSY is never sent, sent soon, or sent just before the probes would give up. */
static const char *const waits[] = {"FOREVER", "1s", "3800ms"};

FULL_TEST_EACH(its_holds_are_freed_within_dead_after, COUNT_OF(waits))
{
    int near = enter_new_network();
    run("ip link set lo up");
    struct test_redis *redis = test_redis_start(NULL);
    int far = enter_new_network();
    run(test_format("ip link add far type veth peer name near netns %d;"
                    "ip address add 192.0.2.2/24 dev far; ip link set far up",
                    redis->process->pid));
    enter_network(near);
    run("ip address add " DAEMON_HOST "/24 dev near; ip link set near up");
    struct test_daemon *daemon =
        test_daemon_launch("allow_anonymous = true; clients = { dead_after = \"10s\"; };",
                           ARGS("--redis", redis->url, "--listen", "127.0.0.1:0", "--listen",
                                test_format(DAEMON_HOST ":%d", PORT)));
    test_daemon_await_listening(daemon);
    struct test_client *successor = test_client_connect(daemon);
    EXPECT(successor, "LOCK taken", "OK *");

    enter_network(far);
    struct test_client *client = connect_from_afar();
    EXPECT(client, "LOCK x", "OK *");
    EXPECT_SILENCE(client, DEAD_AFTER); /* a quiet host that is there stays */
    EXPECT(client, test_format("@7 LOCK taken WAIT %s\nPING", waits[_i]), "OK");
    run("ip address flush dev far");
    usec vanished = clock_now();
    enter_network(near);

    EXPECT(successor, "LOCK x", "BUSY*");
    EXPECT(successor, "LOCK x WAIT FOREVER", "OK *");
    test_note("freed after %ld ms", (long)((clock_now() - vanished) / MILLISECOND));
    ck_assert_int_lt(clock_now() - vanished, DEAD_AFTER);
}
