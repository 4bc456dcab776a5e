/* The bytes on their way in one direction through the fault proxy. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

struct test_flow {
    STAILQ_HEAD(, test_flow_chunk) chunks;
    bool held;   /* by a trap */
    bool ended;  /* nothing more will be added */
    bool closed; /* the receiver has been told so, or is gone */
};

void test_flow_init(struct test_flow *flow);
void test_flow_add(struct test_flow *flow, const char *bytes, size_t size);

/* Forgets what has not been sent, and ends the flow. */
void test_flow_drop(struct test_flow *flow);

/* When the oldest unsent bytes were added; NEVER if there are none. */
usec test_flow_oldest(const struct test_flow *flow);

/* Sends what was added by `added_by`, as far as the socket takes it, and then the flow's end. */
void test_flow_send(struct test_flow *flow, int socket, usec added_by);
