/* The daemon's listening sockets: passed by systemd, or bound as the settings say. */
#pragma once

#include "daemon/settings.h"

struct listening_socket {
    struct address address; /* as bound: numeric, with the real port */
    enum role role;
    int descriptor; /* -1 once taken */
    bool inherited;
};

struct sockets {
    struct listening_socket *items;
    size_t count;
};

/* Sockets from systemd replace the addresses that the settings give for the same role. Call
 * sockets_close afterwards, also after a failure. */
bool sockets_open(struct sockets *sockets, const struct settings *settings,
                  struct problem *problem);

/* Whether `settings` are enough to serve every one of these sockets safely. */
bool sockets_allowed(const struct sockets *sockets, const struct settings *settings,
                     struct problem *problem);

/* The descriptor, which the caller must now close. */
int sockets_take(struct listening_socket *socket);

/* Removes the files of unix sockets, and closes what was not taken. */
void sockets_close(struct sockets *sockets);
