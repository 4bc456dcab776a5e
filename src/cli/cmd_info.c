#include "cli/cmd.h"
#include "cli/listing.h"

#include <unistd.h>

static const char *const columns[] = {
    "role",      "state",  "mode", "limit", "fence", "count",  "ttl_ms", "held_ms",
    "waited_ms", "client", "addr", "user",  "owner", "broker", NULL,
};

static void print_result(const struct grid *grid, const struct parsed_reply *totals,
                         const char *name)
{
    if (!isatty(STDOUT_FILENO))
        grid_print_fields(totals);
    else if (grid->cells.count)
        grid_print(grid, stdout);
    else
        printf("%s is free\n", name);
}

static int info(struct remote *remote, const struct cmd_line *line)
{
    struct grid grid = {.keys = columns};
    enum exit_status status = remote_ask(remote, "INFO %s", line->operands[0]);
    if (status == STATUS_OK)
        status = listing_read(remote, &grid);
    if (status == STATUS_OK)
        print_result(&grid, &remote->reply, line->operands[0]);
    grid_clear(&grid);
    return status;
}

const struct cmd cmd_info = {
    .name = "info",
    .operands = "NAME",
    .summary = "show who holds a lock and who waits",
    .details = "Shows the holders of NAME, then its waiters in order. In a pipe each is a line of\n"
               "key=value fields, and a last line gives holders= and waiters=.",
    .min_operands = 1,
    .max_operands = 1,
    .run = info,
};
