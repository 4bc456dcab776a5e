/* A pipeline's requests from the core to their replies. The core answers in any order: a tagged
 * reply is written at once, an untagged one when those before it have been. */
#pragma once

#include "server/pipeline.h"

/* Their context is the pipeline. */
extern const struct client_events delivery_events;

/* Hands the exchange to the core, and frees it once its reply is done with. */
void delivery_submit(struct pipeline *pipeline, struct exchange *exchange);

/* Tells the core of the replies that it must hear were sent. */
void delivery_give_receipts(struct pipeline *pipeline);
