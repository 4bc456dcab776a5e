#include "daemon/systemd.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef HAVE_LIBSYSTEMD

#include <systemd/sd-daemon.h>

void systemd_notify(const char *state)
{
    sd_notify(false, state);
}

usec systemd_watchdog_span(void)
{
    uint64_t span = 0;
    return sd_watchdog_enabled(false, &span) > 0 ? (usec)span : 0;
}

void systemd_socket_names(struct text_list *names)
{
    char **passed = NULL;
    int count = sd_listen_fds_with_names(true, &passed);
    for (int i = 0; i < count; i++) {
        text_list_add(names, passed[i]);
        free(passed[i]);
    }
    free(passed);
}

#else

void systemd_notify(const char *state)
{
    (void)state;
}

usec systemd_watchdog_span(void)
{
    return 0;
}

void systemd_socket_names(struct text_list *names)
{
    (void)names;
}

#endif

bool systemd_stderr_is_journal(void)
{
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat status;
    char identity[48];
    if (!journal || fstat(STDERR_FILENO, &status) != 0)
        return false;
    snprintf(identity, sizeof identity, "%ju:%ju", (uintmax_t)status.st_dev,
             (uintmax_t)status.st_ino);
    return strcmp(journal, identity) == 0;
}
