#include "base/table.h"
#include "support/test.h"

struct item {
    int key;
    struct table_entry entry;
};

TEST(entries_are_found_in_order_until_removed)
{
    static struct item items[1000];
    struct table table = {0};
    for (int i = 0; i < (int)COUNT_OF(items); i++) {
        items[i].key = i;
        table_add(&table, &items[i].entry, &items[i].key, sizeof i);
    }
    for (size_t i = 0; i < COUNT_OF(items); i += 2)
        table_remove(&table, &items[i].entry);

    ck_assert_uint_eq(table_count(&table), COUNT_OF(items) / 2);
    for (int i = 0; i < (int)COUNT_OF(items); i++)
        ck_assert_ptr_eq(table_find(&table, &i, sizeof i), i % 2 ? &items[i].entry : NULL);

    for (size_t i = 1; i < COUNT_OF(items); i += 2) {
        ck_assert_ptr_eq(table_first(&table), &items[i].entry);
        ck_assert_ptr_eq(table_next(&items[i].entry),
                         i + 2 < COUNT_OF(items) ? &items[i + 2].entry : NULL);
        table_remove(&table, &items[i].entry);
    }
    ck_assert_uint_eq(table_count(&table), 0);
    ck_assert_ptr_null(table_find(&table, "a", 1));
}

TEST(a_key_is_all_its_bytes)
{
    struct table table = {0};
    struct table_entry entry;
    table_add(&table, &entry, "a\0b", 3);
    ck_assert_ptr_null(table_find(&table, "a\0c", 3));
    ck_assert_ptr_null(table_find(&table, "a", 1));
    ck_assert_ptr_eq(table_find(&table, "a\0b", 3), &entry);
    table_remove(&table, &entry);
}
