/* Closes streams gently. To close a socket with input unread is to reset it, and a reset can wipe
 * out the last replies before the peer reads them. So the peer is given a moment to close first. */
#pragma once

#include "net/stream.h"

struct closer;

struct closer *closer_new(struct event_base *base);
void closer_free(struct closer *closer);

/* Takes over the stream, writes `last_words`, which may be empty, and closes it. */
void closer_add(struct closer *closer, struct stream *stream, const char *last_words);
