#include "daemon/daemon.h"
#include "daemon/settings_load.h"
#include "daemon/systemd.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Were stderr closed, the next socket would take its number and receive the log. */
static void fill_standard_descriptors(void)
{
    int spare = open("/dev/null", O_RDWR);
    while (spare >= 0 && spare <= STDERR_FILENO)
        spare = dup(spare);
    close(spare);
}

static bool act(const struct flags *flags, struct problem *problem)
{
    if (flags->action == ACTION_HELP || flags->action == ACTION_VERSION) {
        fputs(flags->action == ACTION_HELP ? flags_usage : "lockbrokerd " LOCKBROKER_VERSION "\n",
              stdout);
        return true;
    }
    struct settings *settings = settings_load(flags, problem);
    if (!settings)
        return false;
    bool succeeded = true;
    if (flags->action == ACTION_CHECK)
        printf("%s: the settings are valid\n", flags->file ? flags->file : "no file given with -c");
    else
        succeeded = daemon_run(flags, settings, problem);
    settings_free(settings);
    return succeeded;
}

int main(int argc, char **argv)
{
    struct flags flags;
    struct problem problem;
    fill_standard_descriptors();
    if (systemd_stderr_is_journal())
        log_use_journal();

    bool succeeded = flags_parse(argc, argv, &flags, &problem)
                         ? act(&flags, &problem)
                         : problem_set(&problem, "%s; see lockbrokerd --help", problem.text);
    if (!succeeded)
        log_error("%s", problem.text);
    flags_clear(&flags);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
