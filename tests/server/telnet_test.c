/* The real telnet, on a terminal that tmux provides. */
#include "support/fixtures.h"

#include <unistd.h>

static const char *tmux(const char *const *command)
{
    return test_process_run(test_process_join(ARGS("tmux", "-S", test_file_path("tmux")), command),
                            0);
}

static bool screen_matches(const char *pattern)
{
    return test_matches(tmux(ARGS("capture-pane", "-p")), pattern);
}

static void open_telnet(const struct test_daemon *daemon)
{
    /* In the foreground, so that it ends with the test. */
    test_process_start(ARGS("tmux", "-S", test_file_path("tmux"), "-f", "/dev/null", "-D"));
    WAIT_UNTIL(access(test_file_path("tmux"), F_OK) == 0);
    tmux(ARGS("new-session", "-d", "-x", "200", "telnet", "127.0.0.1",
              test_format("%d", daemon->port)));
    WAIT_UNTIL(screen_matches("*Escape character*"));
}

TEST(ctrl_c_ends_a_wait_and_the_session_goes_on)
{
    struct test_daemon *daemon = test_daemon_start(test_redis_start(NULL), "");
    struct test_client *holder = test_client_connect(daemon);
    EXPECT(holder, "LOCK x", "OK *");
    open_telnet(daemon);

    tmux(ARGS("send-keys", "LOCK y", "Enter", "LOCK x WAIT FOREVER", "Enter"));
    EXPECT_EVENTUALLY(holder, "STATS", "OK * holds=2 waiters=1 *");
    WAIT_UNTIL(screen_matches("*OK token=*"));
    tmux(ARGS("send-keys", "C-c"));
    WAIT_UNTIL(screen_matches("*BUSY*"));
    EXPECT_EVENTUALLY(holder, "STATS", "OK * holds=2 waiters=0 *");

    tmux(ARGS("send-keys", "C-d"));
    tmux(ARGS("send-keys", "UNLOCK y", "Enter"));
    WAIT_UNTIL(screen_matches("*BUSY*OK count=0*"));
}

TEST(ctrl_c_discards_a_partial_line_and_spares_tagged_waits)
{
    struct test_daemon *daemon = test_daemon_start(test_redis_start(NULL), "");
    struct test_client *holder = test_client_connect(daemon);
    struct test_client *client = test_client_connect(daemon);
    EXPECT(holder, "LOCK x", "OK *");
    EXPECT(client,
           "@7 LOCK x OWNER o WAIT FOREVER\r\nLOCK x WAIT FOREVER\r\nQU\xff\xf4\xff\xfd\x06",
           "\xff\xfc\x06"
           "BUSY*");
    EXPECT(client, "PING", "OK");
    EXPECT(holder, "UNLOCK x", "OK *");
    EXPECT_LINE(client, "@7 OK *");
}
