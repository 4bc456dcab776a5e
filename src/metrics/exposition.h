/* Every metric, declared once, and written in Prometheus's text format. */
#pragma once

#include "core/stats.h"
#include "server/server.h"

struct evbuffer;

void exposition_write(struct evbuffer *out, const struct stats *locks,
                      const struct server_stats *server, bool redis_up);
