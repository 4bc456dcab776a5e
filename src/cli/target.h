/* Which daemons to use and how to be let in, from the flags and the environment. */
#pragma once

#include "base/address.h"
#include "base/clock.h"
#include "cli/args.h"

#include <openssl/ssl.h>

struct target {
    struct address_list addresses;
    SSL_CTX *tls; /* NULL for plain TCP */
    const char *user;
    char *password;
    usec timeout;
};

/* Call target_clear whether or not it succeeds. */
bool target_init(struct target *target, const struct args *args, struct problem *problem);
void target_clear(struct target *target);
