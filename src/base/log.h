/* One line per event on stderr. Control bytes in a message are replaced, so text stays text. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

enum log_level {
    LOG_LEVEL_ERROR,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_INFO,
    LOG_LEVEL_DEBUG,
};

bool log_parse_level(const char *name, enum log_level *level);
void log_set_level(enum log_level level);

/* Starts each line with the priority that journald reads, in place of the time and level. */
void log_use_journal(void);

/* Never waits: lines that stderr has no room for are counted and dropped. */
void log_write(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_write(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_write(LOG_LEVEL_DEBUG, __VA_ARGS__)

/* For events that can repeat without end: true at most once in ten seconds for each
 * `quiet_until`, which starts at zero. */
bool log_is_due(usec *quiet_until);
