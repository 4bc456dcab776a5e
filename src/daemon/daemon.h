/* The running daemon: wires Redis, the core and the server together, reloads, and stops. */
#pragma once

#include "daemon/flags.h"
#include "daemon/settings.h"

/* Serves until SIGTERM or SIGINT. False, with a problem, if it could not start. `flags` are read
 * again at each reload. */
bool daemon_run(const struct flags *flags, struct settings *settings, struct problem *problem);
