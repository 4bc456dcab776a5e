/* The daemon's command line. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

enum action {
    ACTION_RUN,
    ACTION_CHECK,
    ACTION_VERSION,
    ACTION_HELP,
};

/* The strings point into argv, and are NULL where a flag is not given. */
struct flags {
    enum action action;
    const char *file;
    const char *redis_url;
    const char *data_dir;
    struct text_list listen;
};

extern const char flags_usage[];

/* Call flags_clear afterwards, also after a failure. */
bool flags_parse(int argc, char **argv, struct flags *flags, struct problem *problem);
void flags_clear(struct flags *flags);
