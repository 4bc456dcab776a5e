/* A hash table of entries embedded in their owners. The hash is keyed, since clients choose keys.
 * A zeroed table is empty, and an empty one holds no memory. */
#pragma once

#include <stddef.h>
#include <uthash.h>

struct table_entry {
    UT_hash_handle hh;
};

struct table {
    struct table_entry *entries;
};

/* The key is not copied, and must not be in the table yet. */
void table_add(struct table *table, struct table_entry *entry, const void *key, size_t size);
void table_remove(struct table *table, struct table_entry *entry);
struct table_entry *table_find(const struct table *table, const void *key, size_t size);
size_t table_count(const struct table *table);

/* In the order added; NULL at the end. */
struct table_entry *table_first(const struct table *table);
struct table_entry *table_next(const struct table_entry *entry);
