/* Keeps some freed blocks of one size for reuse. Without it malloc carves long-lived holds out of
 * what requests leave behind, and wastes a sixth of their memory on the remainders. */
#pragma once

#include <stddef.h>

struct pool {
    size_t block_size;
    size_t count;
    struct pool_block *first;
};

/* Not zeroed. */
void *pool_take(struct pool *pool);
void pool_give(struct pool *pool, void *block);
