#include "support/test.h"
#include "wire/reply_reader.h"

static bool parse(const char *line, struct parsed_reply *reply)
{
    return reply_reader_parse(test_keep(memory_copy_string(line)), reply);
}

TEST(fields_are_split_at_their_first_equals_sign)
{
    struct parsed_reply reply;
    ck_assert(parse("@7 ITEM name=a=b fence=9007199254740991 mode=shared", &reply));
    ck_assert_str_eq(reply.tag, "7");
    ck_assert_int_eq(reply.status, REPLY_STATUS_ITEM);
    ck_assert_str_eq(reply_reader_field(&reply, "name"), "a=b");
    ck_assert_int_eq(reply_reader_number(&reply, "fence"), 9007199254740991);
    ck_assert_int_eq(reply_reader_number(&reply, "mode"), -1);
    ck_assert_ptr_null(reply_reader_field(&reply, "token"));
}

TEST(the_text_of_an_error_is_never_read_as_fields)
{
    struct parsed_reply reply;
    ck_assert(parse("ERR NOT_HELD you do not hold ttl_ms=5", &reply));
    ck_assert_str_eq(reply.code, "NOT_HELD");
    ck_assert_str_eq(reply.text, "you do not hold ttl_ms=5");
    ck_assert_int_eq(reply_reader_number(&reply, "ttl_ms"), -1);
}

TEST(an_event_has_a_name_and_fields)
{
    struct parsed_reply reply;
    ck_assert(parse("* LOST name=a reason=expired", &reply));
    ck_assert_int_eq(reply.status, REPLY_STATUS_EVENT);
    ck_assert_str_eq(reply.code, "LOST");
    ck_assert_str_eq(reply_reader_field(&reply, "reason"), "expired");
}

TEST(lines_of_other_servers_are_refused)
{
    const char *lines[] = {"", "@", "@7", "OKAY", "ERR", "*", "-ERR unknown", "HTTP/1.1 200 OK"};
    struct parsed_reply reply;
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        ck_assert_msg(!parse(lines[i], &reply), "accepted \"%s\"", lines[i]);
}

TEST(fields_past_the_limit_are_left_out)
{
    const char *line = "OK";
    for (int i = 0; i < 2 * REPLY_READER_MAX_FIELDS; i++)
        line = test_format("%s k%d=%d", line, i, i);
    struct parsed_reply reply;
    ck_assert(parse(line, &reply));
    ck_assert_uint_eq(reply.field_count, REPLY_READER_MAX_FIELDS);
}
