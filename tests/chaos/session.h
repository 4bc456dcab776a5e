/* The chaos client's one connection, which its owners share by tags. */
#pragma once

#include "chaos/journal.h"
#include "wire/reply_reader.h"

enum {
    SESSION_MAX_DAEMONS = 3,
};

struct session {
    int client;
    struct journal *journal;
    int ports[SESSION_MAX_DAEMONS];
    int daemon_count;
    int linger_ms;
    int heartbeat_ms; /* 0 for none */
    bool has_long_leases;
    bool is_finishing;
    int last_owner;

    int daemon;
    int socket; /* -1 between connections */
    size_t input_size;
    size_t input_used;
    size_t output_size;
    char input[65536];
    char output[65536];
};

/* Tries one daemon, chosen by the dice, and says HELLO. */
bool session_connect(struct session *session);

/* Sends what is left to send, then closes with a FIN or a reset. */
void session_close(struct session *session, bool resets);

void session_send(struct session *session, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Sends what is pending and reads what comes by `deadline`. False if the connection has ended. */
bool session_exchange(struct session *session, usec deadline);

/* The next whole line that has been read, valid until the next exchange. */
bool session_next_reply(struct session *session, struct parsed_reply *reply);

/* Reports a reply that the protocol does not allow here, and exits with 1. */
_Noreturn void session_reject(const struct session *session, const struct parsed_reply *reply,
                              const char *why);

/* False for any other error or reply. */
bool session_is_error(const struct parsed_reply *reply, const char *code);
