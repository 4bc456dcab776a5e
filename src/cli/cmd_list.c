#include "cli/cmd.h"
#include "cli/listing.h"

#include <unistd.h>

static const char *const columns[] = {"name",    "mode",   "limit",   "holders",
                                      "waiters", "ttl_ms", "held_ms", NULL};

static int list(struct remote *remote, const struct cmd_line *line)
{
    struct grid grid = {.keys = columns};
    enum exit_status status = remote_list(remote, line->operands[0]);
    if (status == STATUS_OK)
        status = listing_read(remote, &grid);
    if (status == STATUS_OK && !grid.cells.count && isatty(STDOUT_FILENO))
        puts("no locks");
    grid_sort(&grid);
    grid_print(&grid, stdout);
    grid_clear(&grid);
    return status;
}

const struct cmd cmd_list = {
    .name = "list",
    .operands = "[PREFIX]",
    .summary = "list the locks of all daemons",
    .details = "Lists the locks whose names start with PREFIX. In a pipe each is a line of\n"
               "key=value fields, in no order.",
    .max_operands = 1,
    .run = list,
};
