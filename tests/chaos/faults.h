/* What a round does to clients, daemons, links and Redis. Several faults may be in force at once.
 */
#pragma once

#include "chaos/crowd.h"

/* Each level allows the faults of those before it. */
enum fault_level {
    FAULTS_CLIENTS, /* only clients suffer */
    FAULTS_MILD,    /* every hold can still be released, so clients may take very long leases */
    FAULTS_HARSH,   /* holds may be left to run out, and Redis may lose data */
};

enum {
    FAULT_KINDS = 19,
};

/* Deals faults for `span`, adds to their `counts`, and returns once all are mended. */
void faults_deal(struct crowd *crowd, enum fault_level level, usec span,
                 size_t counts[FAULT_KINDS]);

const char *faults_name(int kind);
