/* TLS for hiredis, which as packaged has none: it speaks plain text into one end of a socket pair,
 * and the tunnel relays between the other end and the server. */
#pragma once

#include <openssl/ssl.h>

struct event_base;
struct tunnel;

/* Takes `session`, and the connection at `socket`, which may still be connecting. That descriptor
 * becomes the plain end and stays the caller's. NULL, with errno set, if descriptors ran out. */
struct tunnel *tunnel_new(struct event_base *base, int socket, SSL *session);
void tunnel_free(struct tunnel *tunnel);

/* Why the plain end was closed, or NULL if there was no error. */
const char *tunnel_failure(const struct tunnel *tunnel);
