/* Why something failed, in words for a person. */
#pragma once

#include <stdbool.h>

struct problem {
    char text[1024];
};

/* Always returns false, so that a failing function can `return problem_set(...)`. */
bool problem_set(struct problem *problem, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
