/* A client's attempts, in a mapped file, so that they outlast its SIGKILL. */
#pragma once

#include "chaos/history.h"

enum {
    JOURNAL_CAPACITY = 1 << 20,
};

struct journal {
    size_t count;
    struct attempt attempts[JOURNAL_CAPACITY];
};

/* Makes the file if there is none. */
struct journal *journal_open(const char *path);
void journal_close(struct journal *journal);

struct attempt *journal_add(struct journal *journal, struct attempt attempt);
