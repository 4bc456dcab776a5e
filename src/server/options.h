/* The server's settings. All can be replaced while it runs. */
#pragma once

#include "base/text.h"

#include <openssl/ssl.h>

struct user {
    char *name;
    char *password;
    bool any_name; /* no prefixes were set */
    struct text_list prefixes;
    bool admin;
};

struct server_options {
    struct user *users; /* with none, every client is an admin */
    size_t user_count;
    int64_t max_clients;
    int64_t dead_after_ms; /* 4 s or more: TCP probes count in whole seconds */
    SSL_CTX *tls;          /* for TLS listeners; NULL if there are none */
    bool private_store;
};
