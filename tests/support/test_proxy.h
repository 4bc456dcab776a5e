/* A loopback TCP proxy that fails on command, for use between a daemon and its Redis. It runs on a
 * thread of its own; each call has taken effect when it returns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct test_proxy;

/* A link is a command link until it has sent SUBSCRIBE. Over TLS all are command links. */
enum test_proxy_links {
    PROXY_COMMANDS = 1,
    PROXY_SUBSCRIBERS = 2,
    PROXY_ALL = PROXY_COMMANDS | PROXY_SUBSCRIBERS,
};

/* What happens to the one link on which an armed text is seen. Other links are not affected. */
enum test_proxy_trap {
    PROXY_HOLD_REQUEST, /* it and all behind it wait, even after the daemon closes the link */
    PROXY_HOLD_REPLY,   /* Redis runs it; the replies wait */
    PROXY_DROP_REQUEST, /* the link is cut; Redis sees nothing of it */
    PROXY_DROP_REPLY,   /* Redis runs it; the link is cut in place of the reply */
    PROXY_CUT_REQUEST,  /* Redis gets it up to the text; then the link is cut */
    PROXY_CUT_REPLY,    /* Redis runs it; the link is cut after half of the reply */
};

struct test_proxy *test_proxy_start(int target_port);
const char *test_proxy_url(const struct test_proxy *proxy);
int test_proxy_port(const struct test_proxy *proxy);

/* Links made from now on go to this port. */
void test_proxy_retarget(struct test_proxy *proxy, int target_port);

/* Closes the present links and drops whatever of theirs is held. New links work. */
void test_proxy_cut(struct test_proxy *proxy, enum test_proxy_links links);

/* These apply to present and future links, until test_proxy_heal. Like TCP across a partition, a
 * black hole keeps what is sent into it; test_proxy_cut before test_proxy_heal loses that. */
void test_proxy_refuse(struct test_proxy *proxy, enum test_proxy_links links);
void test_proxy_black_hole(struct test_proxy *proxy, enum test_proxy_links links);
void test_proxy_hold_requests(struct test_proxy *proxy, enum test_proxy_links links);
void test_proxy_hold_replies(struct test_proxy *proxy, enum test_proxy_links links);
void test_proxy_delay(struct test_proxy *proxy, enum test_proxy_links links, int each_way_ms);

/* Springs once, on the next request that contains `text`, such as a lock's name. */
void test_proxy_arm(struct test_proxy *proxy, const char *text, enum test_proxy_trap trap);

/* Ends every fault, disarms the trap and lets all that was held go on its way. */
void test_proxy_heal(struct test_proxy *proxy);

/* Waits until the trap has sprung; for the traps on replies, until Redis has answered. */
void test_proxy_await_trap(struct test_proxy *proxy);

/* Waits until the daemon has closed a link whose requests are still held. */
void test_proxy_await_abandoned(struct test_proxy *proxy);

/* Heals, then waits until Redis has run the requests of every abandoned link. */
void test_proxy_deliver_late(struct test_proxy *proxy);

/* Waits until at least `count` such links are open. */
void test_proxy_await_links(struct test_proxy *proxy, enum test_proxy_links links, size_t count);

/* Counts from zero how often `text` occurs in requests, whether or not they reach Redis. */
void test_proxy_watch(struct test_proxy *proxy, const char *text);
size_t test_proxy_sightings(struct test_proxy *proxy);
void test_proxy_await_sightings(struct test_proxy *proxy, size_t count);
