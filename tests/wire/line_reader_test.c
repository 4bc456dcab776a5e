#include "support/test.h"
#include "wire/line_reader.h"

#include <sys/param.h>

#define BYTES(text) text, sizeof(text) - 1
#define CTRL_C "\xff\xf4\xff\xfd\x06"

/* Lines are shown as [text], with a mark for their kind and ! if interrupted. What telnet is told
 * comes first. */
static const struct {
    const char *bytes;
    size_t size;
    const char *lines;
} cases[] = {
    {BYTES("a\nb c\r\n"), "[a][b c]"},
    {BYTES("\n\r\n \t \n  a \n\n"), "[a ]"},
    {BYTES("a\r\0b\r\0\r\n"), "[a][b]"},
    {BYTES("a\rb\r\r\n"), "[a\rb\r]"},
    {BYTES("a\0b\n"), "[a0b]"},
    {BYTES("a\nb"), "[a][b]cut"},
    {BYTES("a\n  \r"), "[a]"},
    {BYTES("\xef\xbb\xbfx\n\x04\x04y\n\x04\nz\x04\n"), "[x][y][z\x04]"},
    {BYTES("\xff\xfd\x03\xff\xfb\x01x\xff\xf1y\xff\xed\n"), "[xy]"},
    {BYTES("x\xff\xfa\x18t\xff\xffu\xff\xf0y\n"), "[xy]"},
    {BYTES("x\xff\xfanever ended\ny\n"), "[x][y]"},
    {BYTES("x\xff\xff\ny\xffz\nw\xff\n"), "[x\xff][y\xffz][w\xff]"},
    {BYTES("one\ntw" CTRL_C "three\n"), "\xff\xfc\x06[one]![three]"},
    {BYTES("caf\xc3\xa9\n"), "[caf\xc3\xa9]"},
};

static const char *read_lines(const char *bytes, size_t size, size_t first, size_t step)
{
    static const char *const marks[] = {"]", "]long", "]cut"};
    struct line_reader reader = {0};
    struct buffer shown = {0};
    line_reader_feed(&reader, bytes, first, &shown);
    for (size_t at = first; at < size; at += step)
        line_reader_feed(&reader, bytes + at, MIN(step, size - at), &shown);
    line_reader_end(&reader);

    struct line line;
    for (; line_reader_peek(&reader, &line); line_reader_drop(&reader, &line)) {
        buffer_add_text(&shown, "[");
        for (size_t i = 0; i < line.length; i++)
            buffer_add(&shown, line.text[i] ? &line.text[i] : "0", 1);
        buffer_add_text(&shown, marks[line.kind]);
        buffer_add_text(&shown, line.interrupted ? "!" : "");
    }
    ck_assert_ptr_null(reader.lines.block);
    buffer_add(&shown, "", 1);
    return test_keep(shown.block);
}

TEST(lines_are_the_same_however_the_bytes_are_split)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t size = cases[i].size;
        ck_assert_str_eq(read_lines(cases[i].bytes, size, 0, 1), cases[i].lines);
        for (size_t split = 0; split <= size; split++)
            ck_assert_str_eq(read_lines(cases[i].bytes, size, split, size), cases[i].lines);
    }
}

TEST(the_limit_leaves_out_the_ending)
{
    const char *longest = test_format("%0*d", LINE_MAX_BYTES, 7);
    const char *bytes = test_format("%s\r\n%sx\r\nnext\n", longest, longest);
    const char *lines = test_format("[%s][%s]long[next]", longest, longest);
    ck_assert(strcmp(read_lines(bytes, strlen(bytes), 0, 1), lines) == 0);
    ck_assert(strcmp(read_lines(bytes, strlen(bytes), 0, strlen(bytes)), lines) == 0);
}

TEST(neither_an_endless_line_nor_blank_lines_pile_up)
{
    struct line_reader reader = {0};
    struct buffer output = {0};
    for (int i = 0; i < 100000; i++)
        line_reader_feed(&reader, BYTES(" \r\n"), &output);
    ck_assert_uint_eq(buffer_size(&reader.lines), 0);
    for (int i = 0; i < 100000; i++)
        line_reader_feed(&reader, BYTES("endless"), &output);
    ck_assert_uint_le(buffer_size(&reader.lines), LINE_MAX_BYTES + 2);
    line_reader_clear(&reader);
}
