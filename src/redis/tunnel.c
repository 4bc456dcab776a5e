#include "redis/tunnel.h"

#include "base/memory.h"
#include "net/tls.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct tunnel {
    struct bufferevent *plain;
    struct bufferevent *secure;
    bool has_ended;
    char *failure;
};

static void relay(struct bufferevent *source, void *context)
{
    struct tunnel *tunnel = context;
    struct bufferevent *sink = source == tunnel->plain ? tunnel->secure : tunnel->plain;
    bufferevent_write_buffer(sink, bufferevent_get_input(source));
}

/* The server's last words often say why it left, so they go first. */
static void pass_on_end(struct bufferevent *plain, void *context)
{
    struct tunnel *tunnel = context;
    if (tunnel->has_ended && evbuffer_get_length(bufferevent_get_output(plain)) == 0)
        shutdown(bufferevent_getfd(plain), SHUT_WR);
}

static char *describe_failure(struct bufferevent *secure, int socket_error)
{
    /* libevent mixes codes of its own, which name no library, with OpenSSL's. */
    unsigned long error = bufferevent_get_openssl_error(secure);
    while (error && ERR_GET_LIB(error) != ERR_LIB_SSL)
        error = bufferevent_get_openssl_error(secure);
    if (error)
        return memory_format("TLS: %s", tls_failure(bufferevent_openssl_get_ssl(secure), error));
    return socket_error ? memory_copy_string(strerror(socket_error)) : NULL;
}

static void on_secure_event(struct bufferevent *secure, short events, void *context)
{
    struct tunnel *tunnel = context;
    if (tunnel->has_ended || !(events & (BEV_EVENT_EOF | BEV_EVENT_ERROR)))
        return;
    if (events & BEV_EVENT_ERROR)
        tunnel->failure = describe_failure(secure, errno);
    tunnel->has_ended = true;
    relay(secure, tunnel);
    pass_on_end(tunnel->plain, tunnel);
}

struct tunnel *tunnel_new(struct event_base *base, int socket, SSL *session)
{
    int pair[2];
    int remote = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (remote < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair)) {
        if (remote >= 0)
            close(remote);
        SSL_free(session);
        return NULL;
    }
    dup3(pair[0], socket, O_CLOEXEC);
    close(pair[0]);
    setsockopt(remote, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));

    struct tunnel *tunnel = memory_zeroed(sizeof *tunnel);
    tunnel->plain = memory_check(bufferevent_socket_new(base, pair[1], BEV_OPT_CLOSE_ON_FREE));
    tunnel->secure = memory_check(bufferevent_openssl_socket_new(
        base, remote, session, BUFFEREVENT_SSL_CONNECTING, BEV_OPT_CLOSE_ON_FREE));
    bufferevent_setcb(tunnel->plain, relay, pass_on_end, NULL, tunnel);
    bufferevent_setcb(tunnel->secure, relay, NULL, on_secure_event, tunnel);
    bufferevent_enable(tunnel->plain, EV_READ);
    bufferevent_enable(tunnel->secure, EV_READ);
    return tunnel;
}

void tunnel_free(struct tunnel *tunnel)
{
    bufferevent_free(tunnel->plain);
    bufferevent_free(tunnel->secure);
    free(tunnel->failure);
    free(tunnel);
}

const char *tunnel_failure(const struct tunnel *tunnel)
{
    return tunnel->failure;
}
