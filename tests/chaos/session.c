#include "chaos/session.h"

#include "chaos/dice.h"

#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool session_connect(struct session *session)
{
    session->daemon = dice_roll(0, session->daemon_count - 1);
    session->socket = socket(AF_INET, SOCK_STREAM, 0);
    session->input_size = session->input_used = session->output_size = 0;
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)session->ports[session->daemon]),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (connect(session->socket, (struct sockaddr *)&address, sizeof address) != 0) {
        session_close(session, false);
        return false;
    }
    setsockopt(session->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    session_send(session, "HELLO NAME c%d EVENTS", session->client);
    if (session->linger_ms)
        session_send(session, " LINGER %dms", session->linger_ms);
    if (session->heartbeat_ms)
        session_send(session, " HEARTBEAT %dms", session->heartbeat_ms);
    session_send(session, "\n");
    return true;
}

/* A failure shows as the end of input. */
static void flush(struct session *session)
{
    if (session->output_size)
        send(session->socket, session->output, session->output_size, MSG_NOSIGNAL);
    session->output_size = 0;
}

void session_close(struct session *session, bool resets)
{
    flush(session);
    struct linger linger = {.l_onoff = resets};
    setsockopt(session->socket, SOL_SOCKET, SO_LINGER, &linger, sizeof linger);
    close(session->socket);
    session->socket = -1;
}

void session_send(struct session *session, const char *format, ...)
{
    size_t room = sizeof session->output - session->output_size;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(session->output + session->output_size, room, format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= room)
        errx(EXIT_FAILURE, "too much to send at once");
    session->output_size += (size_t)length;
}

bool session_exchange(struct session *session, usec deadline)
{
    flush(session);
    session->input_size -= session->input_used;
    memmove(session->input, session->input + session->input_used, session->input_size);
    session->input_used = 0;

    struct timeval span = clock_timeval(deadline - clock_now());
    if (ppoll(&(struct pollfd){.fd = session->socket, .events = POLLIN}, 1,
              &(struct timespec){span.tv_sec, span.tv_usec * 1000}, NULL) <= 0)
        return true;
    ssize_t size = recv(session->socket, session->input + session->input_size,
                        sizeof session->input - session->input_size, 0);
    session->input_size += size > 0 ? (size_t)size : 0;
    return size > 0;
}

bool session_next_reply(struct session *session, struct parsed_reply *reply)
{
    char *line = session->input + session->input_used;
    char *end = memchr(line, '\n', session->input_size - session->input_used);
    if (!end)
        return false;
    *end = '\0';
    session->input_used += (size_t)(end - line) + 1;
    if (!reply_reader_parse(line, reply))
        errx(EXIT_FAILURE, "not a reply: %s", line);
    return true;
}

void session_reject(const struct session *session, const struct parsed_reply *reply,
                    const char *why)
{
    static const char *const statuses[] = {"OK", "BUSY", "ERR", "ITEM", "*"};
    fprintf(stderr, "    client=%d daemon=%d time=%.4f %s: @%s %s %s %s", session->client,
            session->daemon, (double)clock_now() / SECOND, why, reply->tag, statuses[reply->status],
            reply->code, reply->text);
    for (size_t i = 0; i < reply->field_count; i++)
        fprintf(stderr, " %s=%s", reply->fields[i].key, reply->fields[i].value);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

bool session_is_error(const struct parsed_reply *reply, const char *code)
{
    return reply->status == REPLY_STATUS_ERR && strcmp(reply->code, code) == 0;
}
