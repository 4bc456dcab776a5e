/* What the daemon and systemd tell each other. Built without libsystemd, these do nothing. */
#pragma once

#include "base/clock.h"
#include "base/text.h"

#define SYSTEMD_FIRST_SOCKET 3

/* Sends lines such as "READY=1", as sd_notify(3) describes them. */
void systemd_notify(const char *state);

/* How soon systemd must hear "WATCHDOG=1" again; 0 if it does not watch. */
usec systemd_watchdog_span(void);

/* Adds the FileDescriptorName of each socket passed, from SYSTEMD_FIRST_SOCKET up. */
void systemd_socket_names(struct text_list *names);

bool systemd_stderr_is_journal(void);
