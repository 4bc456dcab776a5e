#include "support/fixtures.h"

#include <string.h>

#define FILES "cert = \"server.pem\"; key = \"server.key\";"
#define CLIENT_CA "client_ca = \"member.pem\";"

static int tls_port;

static const char *pem(const char *name)
{
    return test_file_path(test_format("%s.pem", name));
}

static const char *key(const char *name)
{
    return test_file_path(test_format("%s.key", name));
}

/* Self-signed, so each is its own CA. */
static void make_certificate(const char *name)
{
    test_process_run(ARGS("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                          test_format("/CN=%s", name), "-keyout", key(name), "-out", pem(name)),
                     0);
}

static const char *tls_settings(const char *members)
{
    return test_format("tls = { listen = \"127.0.0.1:%d\"; %s };", tls_port, members);
}

static struct test_daemon *start(const char *members)
{
    make_certificate("server");
    tls_port = test_free_port();
    return test_daemon_start(NULL, tls_settings(members));
}

/* Trusts server.pem as it is now, and shows the certificate `identity` if there is one. */
static struct test_process *send_over_tls(const char *identity, const char *request)
{
    struct test_process *client = test_process_start(
        test_process_join(ARGS("openssl", "s_client", "-quiet", "-verify_return_error", "-CAfile",
                               pem("server"), "-connect", test_format("127.0.0.1:%d", tls_port)),
                          identity ? ARGS("-cert", pem(identity), "-key", key(identity)) : NULL));
    test_process_write(client, request);
    return client;
}

static void assert_turned_away(const char *identity)
{
    struct test_process *client = send_over_tls(identity, "LOCK a\n");
    test_process_wait(client);
    ck_assert_ptr_null(strstr(test_process_output(client), "token="));
}

TEST(a_tls_client_holds_a_lock_until_it_drops)
{
    struct test_client *plain = test_client_connect(start(FILES));
    struct test_process *client = send_over_tls(NULL, "LOCK a\n");
    test_process_await(client, "OK token=");
    EXPECT(plain, "LOCK a", "BUSY*");
    test_process_stop(client, SIGKILL);
    EXPECT(plain, "LOCK a WAIT 10s", "OK *");
}

TEST(plain_text_on_the_tls_port_takes_no_lock)
{
    struct test_daemon *daemon = start(FILES);
    struct test_client *client = test_client_connect_port(tls_port);
    test_client_send(client, "LOCK a 5m KEEP");
    while (test_client_read_within(client, TEST_PATIENCE))
        continue;
    ck_assert(client->is_at_end);
    EXPECT(test_client_connect(daemon), "LOCK a", "OK *");
}

TEST(a_client_ca_admits_only_its_certificates)
{
    make_certificate("member");
    make_certificate("stranger");
    start(FILES CLIENT_CA);
    assert_turned_away(NULL);
    assert_turned_away("stranger");
    test_process_await(send_over_tls("member", "LOCK a\n"), "OK token=");
}

TEST(a_reload_replaces_certificates_and_keeps_sessions)
{
    struct test_daemon *daemon = start(FILES);
    struct test_process *early = send_over_tls(NULL, "LOCK early\n");
    test_process_await(early, "OK token=");
    make_certificate("server");
    make_certificate("member");
    test_daemon_reload(daemon, tls_settings(FILES CLIENT_CA));
    test_daemon_await_log(daemon, "reloaded the settings");

    assert_turned_away(NULL);
    test_process_await(send_over_tls("member", "LOCK early\n"), "BUSY");
    test_process_write(early, "UNLOCK early\n");
    test_process_await(early, "OK count=0");
}

TEST(a_reload_cannot_leave_a_listener_without_a_certificate)
{
    struct test_daemon *daemon = start(FILES);
    test_daemon_reload(daemon, "");
    test_daemon_await_log(daemon, "nothing changed: TLS on 127.0.0.1:");
    make_certificate("other");
    test_daemon_reload(daemon, tls_settings("cert = \"server.pem\"; key = \"other.key\";"));
    test_daemon_await_log(daemon, "nothing changed: cannot use the TLS key");
    test_process_await(send_over_tls(NULL, "LOCK a\n"), "OK token=");
}

static void check(const char *settings, int status)
{
    test_process_run(ARGS(test_file_built("lockbrokerd"), "--check", "--data-dir", "unused", "-c",
                          test_file_write("open.conf", settings)),
                     status);
}

TEST(client_certificates_guard_only_tls_addresses)
{
    make_certificate("server");
    make_certificate("member");
    check("tls = { listen = \"0.0.0.0:1\"; " FILES CLIENT_CA " };", 0);
    check("tls = { listen = \"0.0.0.0:1\"; " FILES " };", 1);
    check("listen = \"0.0.0.0:1\"; tls = { " FILES CLIENT_CA " };", 1);
}
