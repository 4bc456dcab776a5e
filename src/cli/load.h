/* A load generator. Each connection carries some workers, and each worker locks, holds and unlocks
 * in a loop. A dialect puts that into a server's words, so that servers are compared fairly. */
#pragma once

#include "cli/args.h"
#include "cli/channel.h"
#include "cli/latency.h"

enum {
    LOAD_MAX_REQUEST = 1024,
};

struct load_plan {
    size_t connections;
    size_t pipeline; /* workers on each connection */
    size_t names;    /* 0: each worker has its own */
    usec hold;
    usec duration;
    char prefix[256];
};

struct load_request {
    const struct load_plan *plan;
    const char *name;
    const char *worker; /* its number, in decimal */
    bool unlock;
};

/* A reply that is neither done nor busy ends the run. */
struct load_answer {
    bool done;
    bool busy;     /* the worker tries again at once */
    bool tagged;   /* if not, it is for the connection's oldest request */
    size_t worker; /* of a tagged reply */
};

struct load_dialect {
    /* Writes at most LOAD_MAX_REQUEST bytes, and returns their end. */
    char *(*write)(char *out, const struct load_request *request);
    /* Every reply is one line. */
    struct load_answer (*read)(const char *line);
};

struct load_result {
    uint64_t pairs;
    uint64_t retries;
    usec elapsed;
    uint64_t least_served; /* pairs of a connection */
    uint64_t most_served;
    struct latency lock; /* from a worker's first try to its grant */
};

extern const struct load_dialect load_lockbroker;

/* Reads FLAGS_OF_LOAD, and raises the limit on descriptors to suit. */
bool load_plan_init(struct load_plan *plan, const struct args *args, struct problem *problem);

/* Starts no lock after the plan's duration, and finishes those begun, so that none is left behind.
 * Shows progress if stderr is a terminal. Returns NULL with a problem; free the result. */
struct load_result *load_run(const struct load_plan *plan, const struct load_dialect *dialect,
                             struct channel *const *channels, struct problem *problem);

double load_rate(const struct load_result *result);
double load_fairness(const struct load_result *result);

/* One line of key=value fields. */
void load_print_fields(const struct load_result *result);
