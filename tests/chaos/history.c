#include "chaos/history.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct attempt *history_add_attempts(struct history *history, const struct attempt *attempts,
                                     size_t count)
{
    size_t before = history->attempt_count;
    history->attempt_count += count;
    history->attempts = memory_resize(history->attempts, before + count + 1, sizeof *attempts);
    return memcpy(history->attempts + before, attempts, count * sizeof *attempts);
}

size_t history_add_upset(struct history *history, struct upset upset)
{
    history->upsets = memory_resize(history->upsets, history->upset_count + 1, sizeof upset);
    history->upsets[history->upset_count] = upset;
    return history->upset_count++;
}

void history_clear(struct history *history)
{
    free(history->attempts);
    free(history->upsets);
    *history = (struct history){0};
}
