#include "base/log.h"
#include "support/test.h"

#include <fcntl.h>
#include <unistd.h>

/* Makes stderr a pipe, and returns the end to read it from. */
static int capture(void)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    dup2(ends[1], STDERR_FILENO);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return ends[0];
}

static const char *drain(int captured)
{
    size_t size = (size_t)fcntl(captured, F_GETPIPE_SZ);
    char *text = test_keep(memory_zeroed(size + 1));
    ck_assert_int_gt(read(captured, text, size), 0);
    return text;
}

TEST(a_message_is_one_line_with_time_and_level)
{
    int captured = capture();
    log_warning("a\n%s", "b\033");
    ck_assert(test_matches(drain(captured), "\?\?\?\?-\?\?-\?\?T*Z warning: a\\?b\\?\n"));
}

TEST(the_journal_gets_priorities_down_to_the_level)
{
    int captured = capture();
    enum log_level level = LOG_LEVEL_DEBUG;
    ck_assert(!log_parse_level("loud", &level));
    ck_assert(log_parse_level("Warning", &level));
    log_set_level(level);
    log_use_journal();
    log_error("a");
    log_warning("b");
    log_info("c");
    ck_assert_str_eq(drain(captured), "<3>a\n<4>b\n");
}

TEST(a_full_stderr_drops_lines_and_says_so)
{
    int captured = capture();
    for (int i = 0; i < 2000; i++)
        log_info("%01000d", i);
    drain(captured);
    log_info("again");
    ck_assert(test_matches(drain(captured), "* log lines were dropped*\n* info: again\n"));
}

TEST(a_repeating_event_is_due_once_in_a_while)
{
    usec quiet_until = 0;
    ck_assert(log_is_due(&quiet_until));
    ck_assert(!log_is_due(&quiet_until));
    quiet_until -= 10 * SECOND;
    ck_assert(log_is_due(&quiet_until));
}
