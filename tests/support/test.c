#include "support/test.h"

#include <errno.h>
#include <fnmatch.h>
#include <netinet/in.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

/* Below the ports that the kernel gives to outgoing connections, the Cluster bus included. */
enum {
    FIRST_PORT = 12000,
    PORT_COUNT = 10000,
    CLUSTER_BUS_OFFSET = 10000,
};

struct deferred {
    void (*action)(void *);
    void *argument;
    struct deferred *earlier;
};

bool test_is_in_runner;
static struct deferred *actions;
static struct deferred *blocks;

void test_fail_at(struct test_place place, const char *format, ...)
{
    char message[1500];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    if (test_is_in_runner)
        _ck_assert_failed(place.file, place.line, "failed", "%s", message);
    fprintf(stderr, "%s:%d: %s\n", place.file, place.line, message);
    exit(EXIT_FAILURE);
}

void test_note(const char *format, ...)
{
    if (!test_is_in_runner)
        return;
    char note[300];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);

    /* The wall clock, to read beside the logs of the daemon and Redis. */
    struct timeval now;
    gettimeofday(&now, NULL);
    fprintf(stderr, "%02ld.%03ld %s\n", now.tv_sec % 60, now.tv_usec / 1000, note);
}

const char *test_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return test_keep(length < 0 ? NULL : text);
}

static void push(struct deferred **stack, void (*action)(void *), void *argument)
{
    struct deferred *top = memory_zeroed(sizeof *top);
    *top = (struct deferred){action, argument, *stack};
    *stack = top;
}

static void unwind(struct deferred **stack)
{
    while (*stack) {
        struct deferred *top = *stack;
        *stack = top->earlier;
        top->action(top->argument);
        free(top);
    }
}

void *test_keep(void *block)
{
    push(&blocks, free, memory_check(block));
    return block;
}

void test_defer(void (*action)(void *), void *argument)
{
    push(&actions, action, argument);
}

void test_finish(void)
{
    unwind(&actions);
    unwind(&blocks);
}

bool test_matches(const char *text, const char *pattern)
{
    return fnmatch(pattern, text, 0) == 0;
}

size_t test_count_occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (text = strstr(text, part); text; text = strstr(text + strlen(part), part))
        count++;
    return count;
}

void test_sleep(usec span)
{
    struct timeval time = clock_timeval(span);
    struct timespec left = {time.tv_sec, time.tv_usec * 1000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

void test_wait_step(struct test_place place, usec end, const char *condition)
{
    if (clock_now() > end)
        test_fail_at(place, "waited in vain for %s", condition);
    test_sleep(5 * MILLISECOND);
}

static bool can_bind(int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        test_fail("socket: %m");
    bool is_free = bind(probe, (struct sockaddr *)&address, sizeof address) == 0;
    close(probe);
    return is_free;
}

/* An abstract socket, open until the process ends, tells other tests that the port is taken. */
static bool reserve(int port)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "lockbroker-test-port-%d", port);
    int claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (claim < 0)
        test_fail("socket: %m");
    if (bind(claim, (struct sockaddr *)&address, sizeof address) == 0)
        return true;
    close(claim);
    return false;
}

int test_free_port(void)
{
    usec start = clock_now();
    for (int i = 0; i < PORT_COUNT; i++) {
        int port = FIRST_PORT + (int)((start + i) % PORT_COUNT);
        if (reserve(port) && can_bind(port) && can_bind(port + CLUSTER_BUS_OFFSET))
            return port;
    }
    test_fail("no port is free");
}
