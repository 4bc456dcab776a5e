/* Turns the ways of naming a Redis into one set of options, and refuses those that clash. */
#pragma once

#include "daemon/settings.h"

/* Completes settings->redis, or sets server.private_store if no Redis is named. A URL that
 * `overrides` wins over the rest of the file, where otherwise it would clash. */
bool settings_redis_resolve(struct settings *settings, bool overrides, struct problem *problem);
