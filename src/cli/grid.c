#include "cli/grid.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define SPAN_SUFFIX "_ms"

enum {
    GAP = 2,
};

static size_t count_columns(const struct grid *grid)
{
    size_t count = 1;
    while (grid->keys[count])
        count++;
    return count;
}

/* Without the unit, since a span shows its own. */
static size_t heading_length(const char *key)
{
    const char *suffix = strstr(key, SPAN_SUFFIX);
    return suffix ? (size_t)(suffix - key) : strlen(key);
}

/* Returns the columns that `text` takes, and prints it unless `out` is NULL. What a terminal might
 * obey or garble becomes '?'. */
static size_t show(const char *text, FILE *out)
{
    size_t columns = 0;
    for (size_t left = strlen(text); left;) {
        wchar_t character = 0;
        size_t size = mbrtowc(&character, text, left, &(mbstate_t){0});
        int width = size <= left ? wcwidth(character) : -1;
        size = size <= left ? size : 1;
        if (out)
            fprintf(out, "%.*s", (int)size, width < 0 ? "?" : text);
        columns += width < 0 ? 1 : (size_t)width;
        text += size;
        left -= size;
    }
    return columns;
}

void grid_add(struct grid *grid, const struct parsed_reply *reply)
{
    for (const char *const *key = grid->keys; *key; key++) {
        const char *value = reply_reader_field(reply, *key);
        int64_t ms = strstr(*key, SPAN_SUFFIX) ? reply_reader_number(reply, *key) : -1;
        text_list_add(&grid->cells, ms >= 0 ? grid_span(ms).text : value ? value : "");
    }
}

static int compare_rows(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void grid_sort(struct grid *grid)
{
    size_t columns = count_columns(grid);
    if (grid->cells.count)
        qsort(grid->cells.items, grid->cells.count / columns, columns * sizeof(char *),
              compare_rows);
}

/* 0 for a column with nothing in it. */
static size_t measure(const struct grid *grid, size_t column, size_t columns)
{
    size_t widest = 0;
    for (size_t i = column; i < grid->cells.count; i += columns) {
        size_t width = show(grid->cells.items[i], NULL);
        widest = width > widest ? width : widest;
    }
    size_t heading = heading_length(grid->keys[column]);
    return widest && heading > widest ? heading : widest;
}

static void print_row(char *const *cells, const size_t *widths, size_t columns, FILE *out)
{
    size_t padding = 0;
    for (size_t i = 0; i < columns; i++) {
        if (!widths[i])
            continue;
        fprintf(out, "%*s", (int)padding, "");
        padding = widths[i] + GAP - show(*cells[i] ? cells[i] : "-", out);
    }
    fputc('\n', out);
}

static char *make_heading(const char *key)
{
    char *heading = memory_check(strndup(key, heading_length(key)));
    for (char *letter = heading; *letter; letter++)
        *letter = (char)toupper(*letter);
    return heading;
}

void grid_print(const struct grid *grid, FILE *out)
{
    if (!grid->cells.count)
        return;
    size_t columns = count_columns(grid);
    size_t *widths = memory_resize(NULL, columns, sizeof *widths);
    struct text_list headings = {memory_resize(NULL, columns, sizeof(char *)), columns};
    for (size_t i = 0; i < columns; i++) {
        widths[i] = measure(grid, i, columns);
        headings.items[i] = make_heading(grid->keys[i]);
    }
    print_row(headings.items, widths, columns, out);
    for (size_t i = 0; i < grid->cells.count; i += columns)
        print_row(grid->cells.items + i, widths, columns, out);
    text_list_clear(&headings);
    free(widths);
}

void grid_clear(struct grid *grid)
{
    text_list_clear(&grid->cells);
}

void grid_print_fields(const struct parsed_reply *reply)
{
    for (size_t i = 0; i < reply->field_count; i++)
        printf("%s%s=%s", i ? " " : "", reply->fields[i].key, reply->fields[i].value);
    putchar('\n');
}

struct span_text grid_span(int64_t ms)
{
    struct span_text span;
    long long seconds = ms / 1000;
    long long minutes = seconds / 60;
    long long hours = minutes / 60;
    if (!seconds)
        snprintf(span.text, sizeof span.text, "%dms", (int)ms);
    else if (!minutes)
        snprintf(span.text, sizeof span.text, "%d.%ds", (int)seconds, (int)(ms % 1000 / 100));
    else if (!hours)
        snprintf(span.text, sizeof span.text, "%dm%02ds", (int)minutes, (int)(seconds % 60));
    else if (hours < 24)
        snprintf(span.text, sizeof span.text, "%dh%02dm", (int)hours, (int)(minutes % 60));
    else
        snprintf(span.text, sizeof span.text, "%lldd%02dh", hours / 24, (int)(hours % 24));
    return span;
}
