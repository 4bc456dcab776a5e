#include "cli/cmd.h"

#include "base/text.h"
#include "base/token.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = 512,
};

static bool check_operands(const struct cmd *cmd, const struct cmd_line *line, int count,
                           struct problem *problem)
{
    if (count < cmd->min_operands || (cmd->takes_program && !(line->program && *line->program)))
        return problem_set(problem, "%s needs %s", cmd->name, cmd->operands);
    if (count && !text_is_word(line->operands[0], MAX_NAME_BYTES))
        return problem_set(problem, "a name is 1 to %d bytes with no space or control byte",
                           MAX_NAME_BYTES);
    return true;
}

bool cmd_parse(const struct cmd *cmd, int argc, char **argv, struct cmd_line *line,
               struct problem *problem)
{
    unsigned allowed = cmd->flags | FLAGS_OF_ALL_COMMANDS;
    bool flags_ended = false;
    int count = 0;
    while (!line->program) {
        int next = flags_ended ? 1 : args_parse(&line->args, allowed, argc, argv, problem);
        if (next < 0)
            return false;
        if (next >= argc)
            break;
        argc -= next;
        argv += next;
        bool dashes = strcmp(*argv, "--") == 0;
        if (dashes && cmd->takes_program && count)
            line->program = argv + 1;
        else if (dashes && !flags_ended)
            flags_ended = true;
        else if (count < cmd->max_operands)
            line->operands[count++] = *argv;
        else
            return problem_set(problem, "too many words: %s takes %s", cmd->name,
                               *cmd->operands ? cmd->operands : "only options");
    }
    return line->args.text[FLAG_HELP] || line->args.text[FLAG_VERSION] ||
           check_operands(cmd, line, count, problem);
}

const char *cmd_token(const struct cmd_line *line, struct problem *problem)
{
    const char *token = line->operands[1] ? line->operands[1] : getenv("LOCKBROKER_TOKEN");
    if (token && token_parse(token, &(struct token){0}))
        return token;
    problem_set(problem,
                "give the token that `lockbroker lock` printed (%d hex digits), after the name or "
                "in LOCKBROKER_TOKEN",
                TOKEN_DIGITS);
    return NULL;
}

void cmd_print_help(const struct cmd *cmd)
{
    printf("Usage: lockbroker %s [OPTION]... %s\n\n%s\n\nOptions:\n", cmd->name, cmd->operands,
           cmd->details);
    args_print_help(cmd->flags | FLAGS_OF_ALL_COMMANDS);
}
