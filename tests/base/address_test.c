#include "base/address.h"
#include "support/test.h"

#include <netinet/in.h>
#include <sys/un.h>

static struct address parse(const char *text)
{
    struct address address;
    struct problem problem;
    ck_assert_msg(address_parse(text, &address, &problem), "%s", problem.text);
    return address;
}

static void expect_refusal(const char *text, const char *pattern)
{
    struct address address;
    struct problem problem;
    ck_assert_msg(!address_parse(text, &address, &problem), "\"%s\" was accepted", text);
    ck_assert_msg(test_matches(problem.text, pattern), "%s", problem.text);
}

TEST(each_form_is_read_and_written_back)
{
    static const char *const texts[] = {"127.0.0.1:7654", "localhost:0", "[::1]:65535",
                                        "unix:/run/a b:1"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct address address = parse(texts[i]);
        struct address_text written = address_format(&address);
        ck_assert_str_eq(written.text, texts[i]);
    }
    struct address v6 = parse("[::1]:80");
    ck_assert_str_eq(v6.host, "::1");
    ck_assert_int_eq(v6.port, 80);
}

TEST(a_wrong_form_is_explained)
{
    static const char *const texts[] = {"",     "7654",  ":7654", "host",  "::1:7654",   "[::1]",
                                        "[::1", "[]:80", "a b:1", "a@b:1", "redis://a:1"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        expect_refusal(texts[i], "* is not host:port*");
    expect_refusal(test_format("%0256d:1", 0), "* is not host:port*");
    expect_refusal("a:65536", "the port in *");
    expect_refusal("a:-1", "the port in *");
    expect_refusal("a:", "the port in *");
}

TEST(a_socket_path_is_never_cut_short)
{
    ck_assert(parse(test_format("unix:%0107d", 0)).is_unix);
    expect_refusal(test_format("unix:%0108d", 0), "* 1 to 107 bytes *");
    expect_refusal("unix:", "* 1 to 107 bytes *");
}

static bool is_local(const char *text)
{
    struct address address = parse(text);
    return address_is_local(&address);
}

TEST(only_loopback_and_unix_sockets_are_local)
{
    ck_assert(is_local("127.9.9.9:1") && is_local("[::1]:1"));
    ck_assert(is_local("LocalHost:1") && is_local("unix:a"));
    ck_assert(!is_local("0.0.0.0:1") && !is_local("[::]:1") && !is_local("128.0.0.1:1"));
    ck_assert(!is_local("127.0.0.1.example.org:1") && !is_local("localhost.example.org:1"));
}

TEST(a_socket_address_equals_its_text)
{
    struct sockaddr_in6 v6 = {
        .sin6_family = AF_INET6, .sin6_port = htons(80), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    struct address found = address_from_socket((struct sockaddr *)&v6, sizeof v6);
    struct address same = parse("[::1]:80");
    struct address other = parse("[::1]:81");
    ck_assert(address_equal(&found, &same));
    ck_assert(!address_equal(&found, &other));

    struct sockaddr_un local = {.sun_family = AF_UNIX, .sun_path = "/run/a"};
    found = address_from_socket((struct sockaddr *)&local, sizeof local);
    ck_assert_str_eq(found.host, "/run/a");
    found = address_from_socket((struct sockaddr *)&local, sizeof local.sun_family);
    ck_assert(found.is_unix);
    ck_assert_str_eq(found.host, "");
}
