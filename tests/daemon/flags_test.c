#include "support/fixtures.h"

#include <string.h>

static const struct {
    const char *arguments[5];
    int status;
    const char *output;
} runs[] = {
    {{"--version"}, 0, "lockbrokerd " LOCKBROKER_VERSION "\n"},
    {{"--help"}, 0, "Usage: lockbrokerd *--data-dir*"},
    {{"-c", "conf/lockbrokerd.conf", "--check", "--data-dir=d"}, 0, "*the settings are valid\n"},
    {{"--check", "-c", "no.conf"}, 1, "*cannot read no.conf: No such file*"},
    {{"--check", "--listen", "7654"}, 1, "*--listen: \"7654\" is not host:port*"},
    {{"--check", "--listen=0.0.0.0:1", "--data-dir=d"}, 1, "*--listen: anyone who can reach*"},
    {{"--check", "--redis", "http://:hunter2@h"}, 1, "*--redis: the URL must start with*"},
    {{"--check", "--redis"}, 1, "*--redis needs a value; see lockbrokerd --help\n"},
    {{"--check", "-ca", "-cb"}, 1, "*-c is given twice*"},
    {{"--check", "--url=redis://:hunter2@h"}, 1, "*--url... is not a flag*"},
    {{"--check", "redis://:hunter2@h"}, 1, "*redis... is not a flag*"},
};

TEST_EACH(each_command_line_is_answered, COUNT_OF(runs))
{
    const char *output = test_process_run(
        test_process_join(ARGS(test_file_built("lockbrokerd")), runs[_i].arguments),
        runs[_i].status);
    ck_assert_msg(test_matches(output, runs[_i].output), "got: %s", output);
    ck_assert_ptr_null(strstr(output, "hunter2"));
}
