#include "base/buffer.h"
#include "support/test.h"

TEST(bytes_leave_in_order_and_take_bounded_room)
{
    struct buffer buffer = {0};
    uint32_t oldest = 0;
    for (uint32_t newest = 0; newest < 100000; newest++) {
        buffer_add(&buffer, &newest, sizeof newest);
        if (newest < 100)
            continue;
        if (memcmp(buffer_bytes(&buffer), &oldest, sizeof oldest) != 0)
            test_fail("number %u is wrong", oldest);
        buffer_drop_front(&buffer, sizeof oldest);
        oldest++;
    }
    ck_assert_uint_eq(buffer_size(&buffer), 400);
    ck_assert_uint_lt(buffer.capacity, 2000);
    buffer_clear(&buffer);
}

TEST(an_emptied_buffer_holds_no_memory)
{
    struct buffer buffer = {0};
    buffer_add_text(&buffer, "abc");
    buffer_drop_front(&buffer, 1);
    buffer_drop_back(&buffer, 1);
    ck_assert_mem_eq(buffer_bytes(&buffer), "b", 1);
    buffer_drop_back(&buffer, 1);
    ck_assert_ptr_null(buffer.block);
}
