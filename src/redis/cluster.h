/* Keeps each bucket of a map at the Cluster node that owns its slot. */
#pragma once

#include "redis/link.h"
#include "redis/node_map.h"

struct cluster;

/* `seeds` must outlive the result. */
struct cluster *cluster_new(struct event_base *base, struct link_pool *pool,
                            const struct address_list *seeds, struct node_map *map);
void cluster_free(struct cluster *cluster);

/* A node failed or refused: asks again soon, and asks other nodes if that goes on. */
void cluster_doubt(struct cluster *cluster);

void cluster_moved(struct cluster *cluster, unsigned bucket, const struct address *owner);
