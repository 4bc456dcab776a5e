/* A look over the locks for `top`: which are the most contended, and who has held the longest. */
#pragma once

#include "cli/grid.h"
#include "cli/remote.h"

enum {
    SURVEY_MAX_LISTED = 50000, /* bounds the work that one look asks of Redis */
};

struct survey {
    struct grid contended;
    struct grid oldest;
    size_t listed;
    bool complete; /* every lock was listed */
};

/* Each grid gets `rows` rows at most. Call survey_clear whatever it returns. */
enum exit_status survey_take(struct survey *survey, struct remote *remote, const char *prefix,
                             size_t rows);
void survey_clear(struct survey *survey);
