/* The inside of a link pool, for links alone. Its functions are declared in link.h. */
#pragma once

#include "redis/link.h"

struct link_pool {
    struct event_base *base;
    const struct redis_options *options;
    struct resolver *resolver;
    SSL_CTX *tls; /* NULL without TLS */
};
