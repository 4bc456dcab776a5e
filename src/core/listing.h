/* INFO, LIST and BREAK: one page after another, and only as fast as the client reads. */
#pragma once

#include "core/state.h"

void listing_start(struct request *request);

/* For a request that will not be answered. */
void listing_abandon(struct listing *listing);

void listing_free_all(struct core *core);
