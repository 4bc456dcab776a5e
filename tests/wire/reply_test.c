#include "support/test.h"
#include "wire/reply.h"

#define NOW (100 * SECOND)

static struct buffer output;

static const char *written(void)
{
    const char *text = test_format("%.*s", (int)buffer_size(&output), buffer_bytes(&output));
    buffer_clear(&output);
    return text;
}

static const char *answer(enum request_kind kind, struct answer given)
{
    struct item_counts items = {.of = {[ITEM_HOLDER] = 1, [ITEM_WAITER] = 2, [ITEM_LOCK] = 3}};
    reply_answer(&output, NULL, &(struct request){.kind = kind, .answer = given}, &items, NOW);
    return written();
}

TEST(each_answer_has_its_fields)
{
    struct answer ok = {.fence = 9007199254740991, .count = 2, .lease_end = NOW + 1999};
    ok.token.bytes[0] = 0xab;
    ck_assert_str_eq(answer(REQUEST_LOCK, ok), "OK token=ab000000000000000000000000000000 "
                                               "fence=9007199254740991 count=2 ttl_ms=1\n");
    ck_assert_str_eq(answer(REQUEST_UNLOCK, (struct answer){0}), "OK count=0\n");
    ck_assert_str_eq(answer(REQUEST_RENEW, ok), "OK ttl_ms=1\n");
    ck_assert_str_eq(answer(REQUEST_INFO, ok), "OK holders=1 waiters=2\n");
    ck_assert_str_eq(answer(REQUEST_LIST, ok), "OK count=3\n");
    ck_assert_str_eq(answer(REQUEST_BREAK, ok), "OK released=2\n");
    ck_assert_str_eq(answer(REQUEST_QUIT, ok), "OK\n");
}

TEST(busy_has_a_ttl_only_if_known_and_never_below_zero)
{
    struct answer busy = {.status = ANSWER_BUSY};
    ck_assert_str_eq(answer(REQUEST_LOCK, busy), "BUSY\n");
    busy.lease_end = NOW - SECOND;
    ck_assert_str_eq(answer(REQUEST_LOCK, busy), "BUSY ttl_ms=0\n");
}

TEST(foreign_text_cannot_start_a_line)
{
    struct answer error = {.status = ANSWER_UNAVAILABLE, .why = "no\r\nOK\x1b"};
    ck_assert_str_eq(answer(REQUEST_LOCK, error), "ERR UNAVAILABLE no??OK?\n");
}

TEST(an_item_leaves_out_what_is_unknown)
{
    struct item item = {ITEM_WAITER, NULL, NULL, "owner=o", 3, -1, -1, -1, 0, -1, -1};
    reply_item(&output, "t", &item);
    ck_assert_str_eq(written(), "@t ITEM role=waiter mode=semaphore limit=3 waited_ms=0 owner=o\n");
}

TEST(lost_names_an_owner_only_if_there_is_one)
{
    reply_lost(&output, "a", "", 7, "expired");
    reply_lost(&output, "a", "o", 8, "removed");
    ck_assert_str_eq(written(), "* LOST name=a fence=7 reason=expired\n"
                                "* LOST name=a fence=8 reason=removed owner=o\n");
}
