#include "redis/link_pool.h"

#include "base/memory.h"
#include "redis/resolver.h"

#include <stdlib.h>

struct link_pool *link_pool_new(struct event_base *base, const struct redis_options *options,
                                struct problem *problem)
{
    struct link_pool *pool = memory_zeroed(sizeof *pool);
    pool->base = base;
    pool->options = options;
    pool->resolver = resolver_new(base);
    if (link_pool_reload_tls(pool, problem))
        return pool;
    link_pool_free(pool);
    return NULL;
}

void link_pool_free(struct link_pool *pool)
{
    resolver_free(pool->resolver);
    SSL_CTX_free(pool->tls);
    free(pool);
}

bool link_pool_reload_tls(struct link_pool *pool, struct problem *problem)
{
    if (!pool->options->use_tls)
        return true;
    SSL_CTX *fresh = tls_client_context(&pool->options->tls, problem);
    if (!fresh)
        return false;
    SSL_CTX_free(pool->tls);
    pool->tls = fresh;
    return true;
}
