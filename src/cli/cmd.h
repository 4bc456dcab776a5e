/* The program's commands. Each has a file, cmd_NAME.c, and a row in main.c's list. */
#pragma once

#include "cli/args.h"
#include "cli/remote.h"

enum {
    CMD_MAX_OPERANDS = 2,
};

struct cmd_line {
    struct args args;
    const char *operands[CMD_MAX_OPERANDS]; /* NULL if not given; the first is a valid name */
    char **program;                         /* what follows "--", for a command that takes it */
};

struct cmd {
    const char *name;
    const char *operands;
    const char *summary;
    const char *details;
    unsigned flags;
    int min_operands;
    int max_operands;
    bool takes_program;
    /* Returns the exit status. If that is not 0, main prints what is in remote->problem. */
    int (*run)(struct remote *remote, const struct cmd_line *line);
};

extern const struct cmd cmd_run, cmd_lock, cmd_unlock, cmd_renew, cmd_break;
extern const struct cmd cmd_info, cmd_list, cmd_stats, cmd_top, cmd_bench;

/* Reads the flags and operands that follow argv[0], the command's name, in any order. */
bool cmd_parse(const struct cmd *cmd, int argc, char **argv, struct cmd_line *line,
               struct problem *problem);

/* The second operand, or else LOCKBROKER_TOKEN. NULL, with a problem, if it is not a token. */
const char *cmd_token(const struct cmd_line *line, struct problem *problem);

void cmd_print_help(const struct cmd *cmd);
