/* An accepted connection's bytes, plain or through TLS. It buffers nothing and never waits. */
#pragma once

#include "base/buffer.h"

#include <openssl/ssl.h>
#include <stdbool.h>

struct event_base;
struct stream;

enum {
    /* The largest TLS record. A shorter read could leave bytes where the loop cannot see them. */
    STREAM_READ_BYTES = 16384,
};

enum stream_state {
    STREAM_OPEN,
    STREAM_ENDED, /* the peer sends no more, but may still read */
    STREAM_BROKEN,
};

/* Runs when a read or write that is watched for may get further. */
typedef void stream_ready(void *context, bool readable);

/* Takes over a non-blocking socket. `tls` is NULL for a plain stream. */
struct stream *stream_new(struct event_base *base, int socket, SSL_CTX *tls);
void stream_free(struct stream *stream);

void stream_set_callback(struct stream *stream, stream_ready *ready, void *context);
void stream_watch(struct stream *stream, bool reads, bool writes);

/* Both return the number of bytes moved. When that is 0, the state may have changed. */
size_t stream_read(struct stream *stream, char bytes[STREAM_READ_BYTES]);
size_t stream_write(struct stream *stream, struct buffer *output);

/* Tells the peer that nothing more will be written. Reads then give the socket's bare bytes, even
 * if TLS had failed, so that they can be drained and its alert is not lost to a reset. */
void stream_end_output(struct stream *stream);

enum stream_state stream_state(const struct stream *stream);

/* Why it is broken. */
const char *stream_failure(const struct stream *stream);

bool stream_is_handshaking(const struct stream *stream);

/* These ask the kernel, and so look past what has been read. */
bool stream_has_input(struct stream *stream);
bool stream_peer_has_ended(struct stream *stream);

/* Breaks a TCP stream no later than this after the peer's host has vanished. */
void stream_set_dead_after(struct stream *stream, int64_t ms);
