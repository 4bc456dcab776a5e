#include "support/test_flow.h"

#include "base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

struct test_flow_chunk {
    STAILQ_ENTRY(test_flow_chunk) entry;
    usec added;
    size_t size;
    size_t sent;
    char bytes[];
};

void test_flow_init(struct test_flow *flow)
{
    *flow = (struct test_flow){0};
    STAILQ_INIT(&flow->chunks);
}

void test_flow_add(struct test_flow *flow, const char *bytes, size_t size)
{
    if (flow->closed)
        return;
    struct test_flow_chunk *chunk = memory_zeroed(sizeof *chunk + size);
    chunk->added = clock_now();
    chunk->size = size;
    memcpy(chunk->bytes, bytes, size);
    STAILQ_INSERT_TAIL(&flow->chunks, chunk, entry);
}

static void remove_oldest(struct test_flow *flow)
{
    struct test_flow_chunk *chunk = STAILQ_FIRST(&flow->chunks);
    STAILQ_REMOVE_HEAD(&flow->chunks, entry);
    free(chunk);
}

static void remove_all(struct test_flow *flow)
{
    while (!STAILQ_EMPTY(&flow->chunks))
        remove_oldest(flow);
}

void test_flow_drop(struct test_flow *flow)
{
    remove_all(flow);
    flow->held = false;
    flow->ended = true;
}

usec test_flow_oldest(const struct test_flow *flow)
{
    return STAILQ_EMPTY(&flow->chunks) ? NEVER : STAILQ_FIRST(&flow->chunks)->added;
}

void test_flow_send(struct test_flow *flow, int socket, usec added_by)
{
    while (test_flow_oldest(flow) <= added_by) {
        struct test_flow_chunk *chunk = STAILQ_FIRST(&flow->chunks);
        ssize_t sent = send(socket, chunk->bytes + chunk->sent, chunk->size - chunk->sent,
                            MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN)
            return;
        if (sent < 0) {
            remove_all(flow);
            flow->closed = true;
            return;
        }
        chunk->sent += (size_t)sent;
        if (chunk->sent == chunk->size)
            remove_oldest(flow);
    }
    if (flow->ended && !flow->closed && STAILQ_EMPTY(&flow->chunks)) {
        shutdown(socket, SHUT_WR);
        flow->closed = true;
    }
}
