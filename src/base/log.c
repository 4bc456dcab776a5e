#include "base/log.h"

#include "base/memory.h"
#include "base/text.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

static const struct {
    const char *name;
    int priority;
} levels[] = {
    [LOG_LEVEL_ERROR] = {"error", LOG_ERR},
    [LOG_LEVEL_WARNING] = {"warning", LOG_WARNING},
    [LOG_LEVEL_INFO] = {"info", LOG_INFO},
    [LOG_LEVEL_DEBUG] = {"debug", LOG_DEBUG},
};

static enum log_level threshold = LOG_LEVEL_INFO;
static bool journal;
static unsigned long dropped;

bool log_parse_level(const char *name, enum log_level *level)
{
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        if (strcasecmp(name, levels[i].name) == 0) {
            *level = (enum log_level)i;
            return true;
        }
    }
    return false;
}

void log_set_level(enum log_level level)
{
    threshold = level;
}

void log_use_journal(void)
{
    journal = true;
}

static void print_line(enum log_level level, const char *message)
{
    if (journal) {
        fprintf(stderr, "<%d>%s\n", levels[level].priority, message);
        return;
    }
    struct timespec now;
    struct tm calendar;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&now.tv_sec, &calendar));
    fprintf(stderr, "%s.%03ldZ %s: %s\n", stamp, now.tv_nsec / 1000000, levels[level].name,
            message);
}

void log_write(enum log_level level, const char *format, ...)
{
    if (level > threshold)
        return;
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&output, 1, 0) == 0) {
        dropped++;
        return;
    }

    char message[2048];
    if (dropped) {
        snprintf(message, sizeof message, "%lu log lines were dropped: stderr was full", dropped);
        print_line(LOG_LEVEL_WARNING, message);
        dropped = 0;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    text_mask_controls(message);
    print_line(level, message);
}

bool log_is_due(usec *quiet_until)
{
    usec now = clock_now();
    if (now < *quiet_until)
        return false;
    *quiet_until = now + 10 * SECOND;
    return true;
}
