#include "cli/cmd.h"

#include <string.h>
#include <unistd.h>

static int stats(struct remote *remote, const struct cmd_line *line)
{
    (void)line;
    enum exit_status status = remote_ask(remote, "STATS");
    if (status != STATUS_OK)
        return status;

    const struct parsed_reply *reply = &remote->reply;
    size_t width = 0;
    for (size_t i = 0; i < reply->field_count; i++) {
        size_t length = strlen(reply->fields[i].key);
        width = length > width ? length : width;
    }
    bool for_person = isatty(STDOUT_FILENO);
    for (size_t i = 0; i < reply->field_count; i++) {
        if (for_person)
            printf("%-*s  %s\n", (int)width, reply->fields[i].key, reply->fields[i].value);
        else
            printf("%s=%s\n", reply->fields[i].key, reply->fields[i].value);
    }
    return STATUS_OK;
}

const struct cmd cmd_stats = {
    .name = "stats",
    .operands = "",
    .summary = "show a daemon's counters",
    .details = "Shows the counters of the first daemon that answers. In a pipe each is a\n"
               "key=value line.",
    .run = stats,
};
