#include "cli/survey.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* The name comes last, where a long one can run off the screen. */
static const char *const contended_columns[] = {"waiters", "holders", "mode",
                                                "ttl_ms",  "name",    NULL};
static const char *const oldest_columns[] = {"held_ms", "state", "client", "addr", "name", NULL};
static const char *const name_column[] = {"name", NULL};

/* Keeps the rows of a grid with the highest scores, highest first. */
struct ranking {
    struct grid *grid;
    size_t columns;
    size_t capacity;
    size_t count;
    int64_t *scores;
};

static void swap_with_previous(struct ranking *ranking, size_t row)
{
    int64_t score = ranking->scores[row];
    ranking->scores[row] = ranking->scores[row - 1];
    ranking->scores[row - 1] = score;
    char **cells = ranking->grid->cells.items + row * ranking->columns;
    char **previous = cells - ranking->columns;
    for (size_t i = 0; i < ranking->columns; i++) {
        char *cell = cells[i];
        cells[i] = previous[i];
        previous[i] = cell;
    }
}

static void rank(struct ranking *ranking, const struct parsed_reply *item, int64_t score)
{
    struct text_list *cells = &ranking->grid->cells;
    size_t row = ranking->count;
    ranking->scores = memory_resize(ranking->scores, row + 1, sizeof score);
    ranking->scores[row] = score;
    grid_add(ranking->grid, item);
    for (; row && ranking->scores[row - 1] < score; row--)
        swap_with_previous(ranking, row);
    if (ranking->count < ranking->capacity)
        ranking->count++;
    while (cells->count > ranking->count * ranking->columns)
        free(cells->items[--cells->count]);
}

/* Ages are read at different moments, so they are compared as of one. */
static int64_t seniority(const struct parsed_reply *item)
{
    return reply_reader_number(item, "held_ms") - clock_now() / MILLISECOND;
}

static enum exit_status list_locks(struct survey *survey, struct remote *remote, const char *prefix,
                                   struct ranking *contended, struct ranking *longest_held)
{
    enum exit_status status = remote_list(remote, prefix);
    while (status == STATUS_OK && remote->reply.status == REPLY_STATUS_ITEM) {
        if (survey->listed == SURVEY_MAX_LISTED) {
            remote_close(remote); /* the only way to end a listing */
            return remote_open(remote);
        }
        survey->listed++;
        int64_t waiters = reply_reader_number(&remote->reply, "waiters");
        if (waiters > 0)
            rank(contended, &remote->reply, waiters);
        rank(longest_held, &remote->reply, seniority(&remote->reply));
        status = remote_read(remote);
    }
    survey->complete = true;
    return status;
}

static enum exit_status read_holders(struct remote *remote, const char *name,
                                     struct ranking *oldest)
{
    struct parsed_reply *item = &remote->reply;
    enum exit_status status = remote_send(remote, "INFO %s", name);
    while (status == STATUS_OK && remote_next_item(remote, &status)) {
        if (reply_reader_field(item, "held_ms") && item->field_count < REPLY_READER_MAX_FIELDS) {
            item->fields[item->field_count++] = (struct reply_pair){"name", name};
            rank(oldest, item, seniority(item));
        }
    }
    return status;
}

enum exit_status survey_take(struct survey *survey, struct remote *remote, const char *prefix,
                             size_t rows)
{
    *survey = (struct survey){.contended.keys = contended_columns, .oldest.keys = oldest_columns};
    struct ranking contended = {&survey->contended, COUNT_OF(contended_columns) - 1,
                                .capacity = rows};
    struct ranking oldest = {&survey->oldest, COUNT_OF(oldest_columns) - 1, .capacity = rows};
    struct grid names = {.keys = name_column};
    struct ranking longest_held = {&names, 1, .capacity = rows};
    enum exit_status status = list_locks(survey, remote, prefix, &contended, &longest_held);
    for (size_t i = 0; i < names.cells.count && status == STATUS_OK; i++)
        status = read_holders(remote, names.cells.items[i], &oldest);
    grid_clear(&names);
    free(longest_held.scores);
    free(contended.scores);
    free(oldest.scores);
    return status;
}

void survey_clear(struct survey *survey)
{
    grid_clear(&survey->contended);
    grid_clear(&survey->oldest);
}
