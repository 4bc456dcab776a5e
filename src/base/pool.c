#include "base/pool.h"

#include "base/memory.h"

#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#define MOST_KEPT 1 /* so that a use after free still shows */
#else
#define MOST_KEPT 2048
#endif

struct pool_block {
    struct pool_block *next;
};

void *pool_take(struct pool *pool)
{
    struct pool_block *block = pool->first;
    if (!block)
        return memory_check(malloc(pool->block_size));
    pool->first = block->next;
    pool->count--;
    return block;
}

void pool_give(struct pool *pool, void *block)
{
    if (pool->count + 1 >= MOST_KEPT) {
        free(block);
        return;
    }
    struct pool_block *kept = block;
    kept->next = pool->first;
    pool->first = kept;
    pool->count++;
}
