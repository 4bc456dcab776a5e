#include "cli/claim.h"
#include "cli/cmd.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum {
    DEFAULT_TTL_MS = 30000,
};

static int lock(struct remote *remote, const struct cmd_line *line)
{
    struct claim claim = {
        .name = line->operands[0],
        .args = &line->args,
        .ttl_ms = args_number(&line->args, FLAG_TTL, DEFAULT_TTL_MS),
        .keep = true,
    };
    enum exit_status status = claim_lock(&claim, remote);
    if (status != STATUS_OK)
        return status;
    if (line->args.text[FLAG_FIELDS])
        printf("token=%s fence=%" PRId64 " ttl_ms=%" PRId64 "\n", claim.token, claim.fence,
               claim.granted_ms);
    else
        puts(claim.token);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return STATUS_OK;

    int error = errno;
    remote_call(remote, "UNLOCK %s %s", claim.name, claim.token);
    problem_set(&remote->problem, "cannot write the token, so %s is given up: %s", claim.name,
                strerror(error));
    return STATUS_OUTPUT;
}

const struct cmd cmd_lock = {
    .name = "lock",
    .operands = "NAME",
    .summary = "take a lock that outlives this program; print its token",
    .details = "Takes NAME and prints the token that unlocks or renews it. Nothing renews the\n"
               "lease (30s) for you. Exits with 75 if the lock is busy.",
    .flags = FLAGS_OF_LOCKING | FLAG_BIT(FLAG_FIELDS),
    .min_operands = 1,
    .max_operands = 1,
    .run = lock,
};
