/* OpenSSL contexts, set up the same way for every use. Each returns NULL with a problem. */
#pragma once

#include "base/problem.h"

#include <openssl/ssl.h>

/* Paths of PEM files; NULL where there is none. */
struct tls_files {
    char *cert;
    char *key;
    char *ca;
};

/* With a CA, every client must show a certificate that it signed. */
SSL_CTX *tls_server_context(const struct tls_files *files, struct problem *problem);

/* Without a CA, the system's are trusted. The certificate is optional. */
SSL_CTX *tls_client_context(const struct tls_files *files, struct problem *problem);

/* A session that accepts only a certificate for `host`, a name or a numeric address. */
SSL *tls_client_session(SSL_CTX *context, const char *host);

/* Why `session` failed, given OpenSSL's error code. */
const char *tls_failure(const SSL *session, unsigned long error);
