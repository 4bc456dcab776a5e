#include "base/text.h"
#include "cli/cmd.h"

#include <inttypes.h>

static int break_holds(struct remote *remote, const struct cmd_line *line)
{
    const char *fence = line->operands[1];
    if (fence && !text_to_number(fence, 0, INT64_MAX, &(int64_t){0})) {
        problem_set(&remote->problem, "a fence is a number, as `lockbroker info` shows it");
        return STATUS_USAGE;
    }
    /* Never repeated: the second BREAK could end a successor's hold. */
    enum exit_status status =
        remote_call(remote, "BREAK %s %s", line->operands[0], fence ? fence : "");
    if (status == STATUS_OK)
        printf("released=%" PRId64 "\n", reply_reader_number(&remote->reply, "released"));
    return status;
}

const struct cmd cmd_break = {
    .name = "break",
    .operands = "NAME [FENCE]",
    .summary = "end the holds of a stuck lock (admins only)",
    .details = "Ends every hold of NAME, or just the one with that FENCE, and prints how many.\n"
               "Waiters stay. A holder may still be working when the next one is granted.",
    .min_operands = 1,
    .max_operands = 2,
    .run = break_holds,
};
