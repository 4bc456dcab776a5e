#include "base/duration.h"
#include "cli/cmd.h"

static int renew(struct remote *remote, const struct cmd_line *line)
{
    const char *token = cmd_token(line, &remote->problem);
    if (!token)
        return STATUS_USAGE;
    int64_t ttl_ms = line->args.number[FLAG_TTL];
    return remote_ask(remote, "RENEW %s %s %s", line->operands[0], token,
                      ttl_ms ? duration_format(ttl_ms).text : "");
}

const struct cmd cmd_renew = {
    .name = "renew",
    .operands = "NAME [TOKEN]",
    .summary = "extend the lease of a lock taken by `lock`",
    .details = "Extends the lease of NAME to --ttl from now, or to its last length. Without TOKEN\n"
               "it uses LOCKBROKER_TOKEN. Exits with 70 if the token no longer holds the lock.",
    .flags = FLAG_BIT(FLAG_TTL),
    .min_operands = 1,
    .max_operands = 2,
    .run = renew,
};
