/* Types the README's transcript into real nc and telnet. */
#include "base/text.h"
#include "docs/markdown.h"
#include "support/fixtures.h"

#include <string.h>

#define COMMAND "$ nc localhost 7654\n"

static char *read_transcript(void)
{
    struct markdown_block block = {.text = "", .after = test_file_read("README.md")};
    while (!text_starts_with(block.text, COMMAND))
        block = markdown_first_block(block.after);
    return test_keep(memory_copy_string(block.text + strlen(COMMAND)));
}

/* Puts a `*` for each value that differs from run to run. */
static const char *pattern_of(char *reply)
{
    const char *pattern = "";
    for (char *word; (word = strsep(&reply, " "));) {
        if (text_starts_with(word, "token=") || text_starts_with(word, "fence=") ||
            strstr(word, "_ms="))
            pattern = test_format("%s %.*s=*", pattern, (int)strcspn(word, "="), word);
        else
            pattern = test_format("%s %s", pattern, word);
    }
    return pattern + 1;
}

TEST_EACH(the_transcript_is_true, 2)
{
    struct test_daemon *daemon = test_daemon_start(NULL, "");
    struct test_process *terminal = test_process_start(
        ARGS(_i ? "telnet" : "nc", "localhost", test_format("%d", daemon->port)));
    const char *screen = _i ? "*Escape character is *.\n" : "";

    int replies = 0;
    char *rest = read_transcript();
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        if (!test_matches(line, "OK*") && !test_matches(line, "ERR *") &&
            !test_matches(line, "BUSY*")) {
            test_process_write(terminal, test_format("%s\n", line));
            continue;
        }
        screen = test_format("%s%s\n", screen, pattern_of(line));
        WAIT_UNTIL(test_matches(test_process_output(terminal), screen));
        replies++;
    }
    ck_assert_int_ge(replies, 2);
}
