/* Keeps bucket 0 of a map at the primary that the sentinels name, once that server agrees. */
#pragma once

#include "redis/link.h"
#include "redis/node_map.h"

struct sentinel;

struct sentinel *sentinel_new(struct event_base *base, struct link_pool *pool,
                              const struct redis_options *options, struct node_map *map);
void sentinel_free(struct sentinel *sentinel);

/* The primary failed or refused: checks it again, and asks another sentinel if it is none. */
void sentinel_doubt(struct sentinel *sentinel);
