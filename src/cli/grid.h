/* The fields of replies, as aligned columns for a person or as key=value lines for a program. */
#pragma once

#include "base/text.h"
#include "wire/reply_reader.h"

#include <stdio.h>

struct grid {
    const char *const *keys; /* one for each column, then NULL */
    struct text_list cells;  /* row by row */
};

struct span_text {
    char text[24];
};

/* Adds a row from the fields of `reply`. A key that ends in _ms is shown as a span. */
void grid_add(struct grid *grid, const struct parsed_reply *reply);

/* By the first column. */
void grid_sort(struct grid *grid);

/* Leaves out a column with nothing in it. Prints nothing if there are no rows. */
void grid_print(const struct grid *grid, FILE *out);
void grid_clear(struct grid *grid);

/* One line of key=value fields. */
void grid_print_fields(const struct parsed_reply *reply);

/* Rounded for reading: 250ms, 12.3s, 5m07s, 3h05m, 2d04h. */
struct span_text grid_span(int64_t ms);
