#include "base/text.h"
#include "support/test.h"

TEST(a_word_has_no_space_or_control_byte)
{
    ck_assert(text_is_word("a", 1) && text_is_word("заказ/{42}", 512));
    ck_assert(!text_is_word("", 9) && !text_is_word("ab", 1));
    ck_assert(!text_is_word("a b", 9) && !text_is_word("a\tb", 9) && !text_is_word("a\x7f", 9));
}

TEST(masking_spares_utf8)
{
    char text[] = "é\r\n\033[0m\x7f";
    text_mask_controls(text);
    ck_assert_str_eq(text, "é???[0m?");
}

TEST(a_number_is_digits_within_bounds)
{
    int64_t number = 0;
    ck_assert(text_to_number("9223372036854775807", 0, INT64_MAX, &number));
    ck_assert_int_eq(number, INT64_MAX);
    ck_assert(text_to_number("010", 10, 10, &number));

    static const char *const texts[] = {"", " 5", "5 ", "+5", "-5", "0x5", "5.0", "0", "11"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_msg(!text_to_number(texts[i], 1, 10, &number), "\"%s\" was read", texts[i]);
    ck_assert(!text_to_number("9223372036854775808", 0, INT64_MAX, &number));
    ck_assert_int_eq(number, 10);
}

TEST(a_list_keeps_copies)
{
    struct text_list list = {0};
    char text[] = "a";
    text_list_add(&list, text);
    text[0] = 'b';
    text_list_add(&list, text);
    ck_assert_str_eq(list.items[0], "a");
    ck_assert_str_eq(list.items[1], "b");
    text_list_clear(&list);
    ck_assert_uint_eq(list.count, 0);
}
