#include "support/fixtures.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static pid_t redis_of(struct test_daemon *daemon)
{
    return (pid_t)strtol(test_daemon_await_log(daemon, "(pid ") + strlen("(pid "), NULL, 10);
}

/* A zombie has no program any more. */
static bool is_alive(pid_t pid)
{
    return access(test_format("/proc/%d/exe", pid), F_OK) == 0;
}

static const char *keep_a_lock(struct test_daemon *daemon)
{
    return test_client_field(EXPECT(test_client_connect(daemon), "LOCK a 5m KEEP", "OK *"),
                             "token");
}

static void assert_kept(struct test_daemon *daemon, const char *token)
{
    struct test_client *client = test_client_connect(daemon);
    EXPECT_EVENTUALLY(client, "LOCK a", "BUSY*");
    EXPECT(client, test_format("UNLOCK a %s", token), "OK count=0");
}

static const int endings[] = {SIGTERM, SIGKILL};

TEST_EACH(it_ends_with_the_daemon_and_keeps_its_locks, COUNT_OF(endings))
{
    struct test_daemon *daemon = test_daemon_start(NULL, "");
    EXPECT(test_client_connect(daemon), "HELLO", "OK *store=private*");
    pid_t redis = redis_of(daemon);
    ck_assert(is_alive(redis));
    const char *token = keep_a_lock(daemon);
    test_daemon_stop(daemon, endings[_i]);
    WAIT_UNTIL(!is_alive(redis));
    test_daemon_restart(daemon);
    assert_kept(daemon, token);
}

TEST(it_is_restarted_with_its_locks_and_without_the_daemons_sockets)
{
    struct test_daemon *daemon = test_daemon_start(NULL, "");
    const char *token = keep_a_lock(daemon);
    struct test_client *holder = test_client_connect(daemon);
    EXPECT(holder, "LOCK b", "OK *");
    kill(redis_of(daemon), SIGKILL);
    test_daemon_await_log(daemon, "the private Redis ended and will be started again: Killed");
    assert_kept(daemon, token);
    EXPECT(holder, "RENEW b", "OK *");
    EXPECT(holder, "QUIT", "OK*");
    EXPECT_CLOSED(holder);
}

static struct test_process *start_in(const char *directory, const char *address,
                                     const char *search_path)
{
    return test_process_start(ARGS("env", test_format("PATH=%s", search_path),
                                   test_file_built("lockbrokerd"), "--listen", address,
                                   "--data-dir", directory));
}

static void assert_start_fails(const char *directory, const char *search_path, const char *cause)
{
    struct test_process *process = start_in(directory, "127.0.0.1:0", search_path);
    test_process_await(process, cause);
    ck_assert_int_eq(test_process_wait(process), 1);
}

TEST(a_second_daemon_is_kept_out_of_the_directory)
{
    struct test_daemon *daemon = test_daemon_start(NULL, "");
    const char *token = keep_a_lock(daemon);
    assert_start_fails(daemon->data_directory, getenv("PATH"), "in use by another lockbrokerd");
    assert_kept(daemon, token);
}

TEST(a_deep_directory_is_made_private_and_used)
{
    const char *directory = test_file_path(test_format("my locks/%0100d/%0100d", 1, 2));
    int port = test_free_port();
    struct test_process *daemon =
        start_in(directory, test_format("127.0.0.1:%d", port), getenv("PATH"));
    daemon->ends_cleanly = true;
    test_process_await(daemon, "listening on");
    EXPECT(test_client_connect_port(port), "LOCK a", "OK *");
    struct stat status;
    ck_assert_int_eq(stat(directory, &status), 0);
    ck_assert_uint_eq(status.st_mode & 0777, 0700);
}

TEST(a_failure_to_start_is_explained)
{
    const char *programs = test_file_make_directory("bin");
    const char *data = test_file_path("data");
    assert_start_fails(data, programs, "neither redis-server nor valkey-server is on PATH");
    chmod(test_file_write("bin/valkey-server", "#!/bin/sh\necho Bad file format\nexit 1\n"), 0700);
    assert_start_fails(data, programs, "cannot start the private Redis: Bad file format");
    assert_start_fails(test_file_write("file", ""), programs, "Not a directory");
}

TEST(ctrl_c_leaves_it_running_for_the_last_releases)
{
    struct test_daemon *daemon = test_daemon_start(NULL, "locks = { on_shutdown = \"release\"; };");
    ck_assert_int_ne(getpgid(redis_of(daemon)), getpgid(daemon->process->pid));
    EXPECT(test_client_connect(daemon), "LOCK a", "OK *");
    ck_assert_int_eq(test_daemon_stop(daemon, SIGINT), 0);
    test_daemon_restart(daemon);
    EXPECT(test_client_connect(daemon), "LOCK a", "OK *");
}
