#include "base/buffer.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    LEAST_CAPACITY = 256,
};

void buffer_make_room(struct buffer *buffer, size_t size)
{
    /* Twice the need, so that each byte is copied a bounded number of times. */
    size_t kept = buffer_size(buffer);
    size_t capacity = LEAST_CAPACITY + 2 * (kept + size);
    char *block = memory_check(malloc(capacity));
    if (kept)
        memcpy(block, buffer_bytes(buffer), kept);
    free(buffer->block);
    *buffer = (struct buffer){.block = block, .end = kept, .capacity = capacity};
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
    buffer->start += size;
    if (buffer_size(buffer) == 0)
        buffer_clear(buffer);
}

void buffer_drop_back(struct buffer *buffer, size_t size)
{
    buffer->end -= size;
    if (buffer_size(buffer) == 0)
        buffer_clear(buffer);
}

void buffer_clear(struct buffer *buffer)
{
    free(buffer->block);
    *buffer = (struct buffer){0};
}
