/* Where Redis is and how to use it. */
#pragma once

#include "base/address.h"
#include "net/tls.h"

enum redis_topology {
    REDIS_SINGLE,
    REDIS_SENTINEL,
    REDIS_CLUSTER,
};

/* Both NULL for no AUTH; the user alone may be NULL. */
struct redis_login {
    char *user;
    char *password;
};

struct redis_options {
    enum redis_topology topology;
    struct address_list addresses; /* the one server, the sentinels, or Cluster's seed nodes */
    struct redis_login login;
    int64_t database;
    char *sentinel_master;
    struct redis_login sentinel_login;
    bool use_tls; /* for every link, to sentinels too */
    struct tls_files tls;
    char *key_prefix; /* no space or control byte; in Cluster, no brace */
    int64_t timeout_ms;
    int64_t min_replicas;
};
