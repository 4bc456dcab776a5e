#include "stage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Replaced whole, since libfaketime reads the file at any moment. */
static void set_offset(const char *offset)
{
    ck_assert_int_eq(rename(test_file_write("offset.new", offset), test_file_path("offset")), 0);
}

/* The monotonic clock stays true, as it does when someone sets the time. */
static void restart_with_false_clock(struct test_daemon *daemon)
{
    set_offset("+0");
    daemon->process->arguments = test_process_join(
        ARGS("env", "LD_PRELOAD=/usr/$LIB/faketime/libfaketime.so.1", "FAKETIME_NO_CACHE=1",
             "FAKETIME_DONT_FAKE_MONOTONIC=1", "ASAN_OPTIONS=verify_asan_link_order=0",
             test_format("FAKETIME_TIMESTAMP_FILE=%s", test_file_path("offset"))),
        daemon->process->arguments);
    test_daemon_restart(daemon);
}

/* By the stamp on the line that a BREAK logs. */
static long logged_time(struct test_daemon *daemon, struct test_client *client, const char *name)
{
    EXPECT(client, test_format("LOCK %s 1h KEEP", name), "OK *");
    EXPECT(client, test_format("BREAK %s", name), "OK released=1");
    test_daemon_await_log(daemon, name);
    const char *log = test_process_output(daemon->process);
    const char *line = strstr(log, name);
    while (line > log && line[-1] != '\n')
        line--;
    struct tm stamp = {0};
    ck_assert_ptr_nonnull(strptime(line, "%FT%T", &stamp));
    return timegm(&stamp);
}

TEST_EACH(a_jump_of_an_hour_changes_nothing, 2)
{
    long jump = _i ? 3600 : -3600;
    struct stage stage = stage_start("");
    restart_with_false_clock(stage.near);
    struct test_client *a = stage_listener(stage.near);
    EXPECT(a, "LOCK watched 1200ms AUTO", "OK *");
    int64_t fence = test_client_number(EXPECT(a, "LOCK fixed 1m", "OK *"), "fence");
    EXPECT(stage.b, "LOCK awaited", "OK *");
    test_client_send(a, "@w LOCK awaited WAIT 1m");

    set_offset(test_format("%+ld", jump));
    ck_assert_int_le(labs(logged_time(stage.near, a, "clock/probe") - time(NULL) - jump), 60);
    EXPECT_SILENCE(a, 1500 * MILLISECOND);
    EXPECT(stage.b, "LOCK watched", "BUSY*");
    EXPECT(a, "UNLOCK fixed", "OK count=0");
    ck_assert_int_gt(test_client_number(EXPECT(a, "LOCK fixed 500ms", "OK *"), "fence"), fence);
    EXPECT_LINE(a, "\\* LOST name=fixed * reason=expired");
    EXPECT(stage.b, "UNLOCK awaited", "OK count=0");
    EXPECT_LINE(a, "@w OK *");
}
