#include "terminal.h"

#include <stdlib.h>
#include <unistd.h>

static const char *tmux(const char *const *words)
{
    return test_process_run(
        test_process_join(ARGS("tmux", "-u", "-N", "-S", test_file_path("tmux")), words), 0);
}

void terminal_start(void)
{
    unsetenv("TMUX");
    setenv("LC_ALL", "C.UTF-8", true);
    setenv("HOME", test_file_path(""), true);
    test_process_start(ARGS("tmux", "-D", "-f", "/dev/null", "-S", test_file_path("tmux")));
    WAIT_UNTIL(access(test_file_path("tmux"), F_OK) == 0);
    tmux(ARGS("new-session", "-d", "-x", "80", "-y", "24", "-c", test_file_path(""), "env",
              "PS1=$ ", test_format("PATH=%s:%s", test_file_built(""), getenv("PATH")), "bash",
              "--norc", "-b"));
    EXPECT_SCREEN("$*");
}

void terminal_type(const char *line)
{
    tmux(ARGS("send-keys", "-l", test_format("%s\r", line)));
}

void terminal_press(const char *key)
{
    tmux(ARGS("send-keys", key));
}

void terminal_expect(struct test_place place, const char *pattern)
{
    usec end = clock_now() + TEST_PATIENCE;
    for (;;) {
        const char *screen = tmux(ARGS("capture-pane", "-p", "-J"));
        if (test_matches(screen, pattern))
            return;
        if (clock_now() > end)
            test_fail_at(place, "the screen does not match \"%s\":\n%s", pattern, screen);
        test_sleep(50 * MILLISECOND);
    }
}
