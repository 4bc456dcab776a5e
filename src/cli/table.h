/* The fields of replies, as aligned columns for a person or as key=value lines for a program. */
#pragma once

#include "base/text.h"
#include "wire/reply_reader.h"

#include <stdio.h>

struct table {
    const char *const *keys; /* one for each column, then NULL */
    struct text_list cells;  /* row by row */
};

struct span_text {
    char text[24];
};

/* Adds a row from the fields of `reply`. A key that ends in _ms is shown as a span. */
void table_add(struct table *table, const struct parsed_reply *reply);

/* By the first column. */
void table_sort(struct table *table);

/* Leaves out a column with nothing in it. Prints nothing if there are no rows. */
void table_print(const struct table *table, FILE *out);
void table_clear(struct table *table);

/* One line of key=value fields. */
void table_print_fields(const struct parsed_reply *reply);

/* Rounded for reading: 250ms, 12.3s, 5m07s, 3h05m, 2d04h. */
struct span_text table_span(int64_t ms);
