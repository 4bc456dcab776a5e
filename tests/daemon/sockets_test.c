#include "support/fixtures.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

static struct test_client *connect_to(const void *name, socklen_t size)
{
    int descriptor = socket(((const struct sockaddr *)name)->sa_family, SOCK_STREAM, 0);
    if (descriptor < 0 || connect(descriptor, name, size) != 0)
        test_fail("cannot connect: %m");
    return test_client_adopt(descriptor);
}

static struct test_client *connect_unix(const char *path)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path, sizeof name.sun_path, "%s", path);
    return connect_to(&name, sizeof name);
}

static void assert_refused(const char *address, const char *cause)
{
    struct test_daemon *daemon = test_daemon_launch("", ARGS("--listen", address));
    test_daemon_await_log(daemon, test_format("cannot listen on %s: %s", address, cause));
    ck_assert_int_eq(test_process_wait(daemon->process), 1);
}

TEST(tcp_and_unix_listeners_serve_the_same_locks)
{
    const char *path = test_file_path("socket");
    struct test_daemon *daemon =
        test_daemon_launch(test_format("listen = [ \"unix:%s\", \"localhost:0\" ];", path), NULL);
    test_daemon_await_listening(daemon);
    EXPECT(connect_unix(path), "LOCK a", "OK *");
    EXPECT(test_client_connect(daemon), "LOCK a", "BUSY*");
    ck_assert_int_eq(test_daemon_stop(daemon, SIGINT), 0);
    ck_assert_int_ne(access(path, F_OK), 0);
}

/* Many containers have no ::1. */
FULL_TEST(ipv6_is_served)
{
    static const char announcement[] = "listening on [::1]:";
    struct test_daemon *daemon = test_daemon_launch("", ARGS("--listen", "[::1]:0"));
    long port =
        strtol(test_daemon_await_log(daemon, announcement) + strlen(announcement), NULL, 10);
    struct sockaddr_in6 name = {
        .sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port), .sin6_addr = in6addr_loopback};
    struct test_client *client = connect_to(&name, sizeof name);
    EXPECT(client, "LOCK a", "OK *");
    ck_assert_ptr_nonnull(strstr(test_client_ask(client, "INFO a"), "addr=[::1]:"));
}

TEST(a_socket_file_is_replaced_only_if_it_is_stale)
{
    const char *path = test_file_path("socket");
    const char *address = test_format("unix:%s", path);
    struct test_daemon *daemon =
        test_daemon_launch("", ARGS("--listen", address, "--listen", "127.0.0.1:0"));
    test_daemon_await_listening(daemon);
    test_daemon_restart(daemon);
    assert_refused(address, "Address already in use");
    EXPECT(connect_unix(path), "PING", "OK*");

    const char *file = test_file_write("notes", "mine");
    assert_refused(test_format("unix:%s", file), "Address already in use");
    ck_assert_str_eq(test_file_read(file), "mine");
}

TEST(a_port_in_use_is_named)
{
    assert_refused(test_daemon_start(NULL, "")->address, "Address already in use");
}

TEST(the_descriptor_limit_is_raised_and_a_low_one_is_named)
{
    struct test_process *daemon =
        test_process_start(ARGS("prlimit", "--nofile=100:500", test_file_built("lockbrokerd"),
                                "--listen", "127.0.0.1:0", "--data-dir", test_file_path("data")));
    daemon->ends_cleanly = true;
    test_process_await(daemon, "limit of 500 open files is too low for clients.max = 10000");
    test_process_await(daemon, "listening on");
    ck_assert(test_matches(test_file_read(test_format("/proc/%d/limits", daemon->pid)),
                           "*Max open files            500 *"));
}

TEST(closed_standard_descriptors_are_not_reused)
{
    const char *path = test_file_path("socket");
    struct test_process *daemon = test_process_start(
        ARGS("sh", "-c", "exec \"$@\" <&- >&- 2>&-", "sh", test_file_built("lockbrokerd"),
             "--listen", test_format("unix:%s", path), "--data-dir", test_file_path("data")));
    daemon->ends_cleanly = true;
    WAIT_UNTIL(access(test_file_path("data"), F_OK) == 0);
    EXPECT(connect_unix(path), "LOCK a", "OK *");
    ck_assert_pstr_eq(test_keep(realpath(test_format("/proc/%d/fd/2", daemon->pid), NULL)),
                      "/dev/null");
}
