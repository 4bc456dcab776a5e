/* A conversation with one daemon at a time, out of the target's.
 *
 * A step that fails leaves a problem that says what to do next. After STATUS_UNAVAILABLE the
 * connection is closed, and the next remote_open starts at the next address. After
 * STATUS_SIGNALLED, from the watch, it is still open if it was before. */
#pragma once

#include "cli/channel.h"
#include "cli/status.h"
#include "cli/target.h"
#include "wire/reply_reader.h"

#define REMOTE_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

struct remote {
    const struct target *target;
    const char *role;                  /* labels this client in listings */
    const struct channel_watch *watch; /* optional */
    usec timeout;
    int64_t linger_ms; /* if not 0, asks for LINGER and for events */

    struct channel *channel; /* NULL when closed */
    size_t current;          /* among the target's addresses */
    struct parsed_reply reply;
    struct problem problem;
};

/* Unless it is open: tries each address once, until a daemon lets it in or refuses it. */
enum exit_status remote_open(struct remote *remote);
void remote_close(struct remote *remote);
struct address_text remote_address(const struct remote *remote);

/* Closes, and moves on to the next address. Returns STATUS_UNAVAILABLE. */
enum exit_status remote_give_up(struct remote *remote, const char *why);

enum exit_status remote_send(struct remote *remote, const char *format, ...) REMOTE_PRINTF(2);

/* Reads any line into remote->reply. STATUS_BUSY if none came by the deadline. */
enum exit_status remote_poll(struct remote *remote, usec deadline);

/* Reads a line that is due, into remote->reply, and judges it. */
enum exit_status remote_read(struct remote *remote);

/* What remote->reply means. An ITEM is STATUS_OK; BUSY leaves the problem to the caller. */
enum exit_status remote_judge(struct remote *remote);

/* Reads on through a listing. False at its final line, or with `status` not STATUS_OK. */
bool remote_next_item(struct remote *remote, enum exit_status *status);

/* Opens if need be, sends a request and reads the first line of its reply. */
enum exit_status remote_call(struct remote *remote, const char *format, ...) REMOTE_PRINTF(2);

/* As remote_call, for a request that is safe to repeat: each daemon gets a turn. */
enum exit_status remote_ask(struct remote *remote, const char *format, ...) REMOTE_PRINTF(2);

/* Sends LIST and reads its first line. `prefix` may be NULL. */
enum exit_status remote_list(struct remote *remote, const char *prefix);

/* Ends its waits and holds at once, where a plain close would let them linger. */
void remote_quit(struct remote *remote);
