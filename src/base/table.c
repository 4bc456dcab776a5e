#include "base/table.h"

#include <sodium.h>
#include <stdbool.h>

/* Most tables are a connection's, and come and go with its one hold. */
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS 2U
#define HASH_INITIAL_NUM_BUCKETS_LOG2 1U

static unsigned hash_of(const void *key, size_t size)
{
    static unsigned char secret[crypto_shorthash_KEYBYTES];
    static bool has_secret;
    if (!has_secret) {
        crypto_shorthash_keygen(secret);
        has_secret = true;
    }
    unsigned hash[crypto_shorthash_BYTES / sizeof(unsigned)];
    crypto_shorthash((unsigned char *)hash, key, size, secret);
    return hash[0];
}

/* NOLINTBEGIN: uthash's macros */
void table_add(struct table *table, struct table_entry *entry, const void *key, size_t size)
{
    unsigned hash = hash_of(key, size);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, table->entries, key, (unsigned)size, hash, entry);
}

void table_remove(struct table *table, struct table_entry *entry)
{
    HASH_DELETE(hh, table->entries, entry);
}

struct table_entry *table_find(const struct table *table, const void *key, size_t size)
{
    if (!table->entries)
        return NULL;
    unsigned hash = hash_of(key, size);
    struct table_entry *entry = NULL;
    HASH_FIND_BYHASHVALUE(hh, table->entries, key, (unsigned)size, hash, entry);
    return entry;
}
/* NOLINTEND */

size_t table_count(const struct table *table)
{
    return HASH_COUNT(table->entries);
}

struct table_entry *table_first(const struct table *table)
{
    return table->entries;
}

struct table_entry *table_next(const struct table_entry *entry)
{
    return entry->hh.next;
}
