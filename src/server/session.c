#include "server/session.h"

#include "base/log.h"
#include "base/memory.h"
#include "wire/reply.h"

#include <stdlib.h>

enum {
    PROTOCOL_VERSION = 1,
};

char *session_describe(const struct session *session)
{
    const char *name = session->name;
    const char *user = session->access.user;
    return memory_format("addr=%s%s%s%s%s", session->address, name ? " client=" : "",
                         name ? name : "", user ? " user=" : "", user ? user : "");
}

static void update_labels(struct session *session)
{
    char *labels = session_describe(session);
    client_set_labels(session->client, labels);
    free(labels);
}

void session_open(struct session *session, struct service *service, const char *address,
                  const struct client_events *events, void *context)
{
    *session = (struct session){
        .service = service,
        .client = client_new(service->core, events, context),
        .address = memory_copy_string(address),
    };
    access_update(&session->access, service->options);
    update_labels(session);
}

void session_close(struct session *session, enum client_ending ending)
{
    client_close(session->client, ending);
    buffer_clear(&session->output);
    access_clear(&session->access);
    free(session->address);
    free(session->name);
}

void session_hello(struct session *session, const struct command *command)
{
    if (command->options & OPTION_NAME) {
        free(session->name);
        session->name = memory_copy_string(command->hello.name);
        update_labels(session);
    }
    if (command->options & OPTION_EVENTS)
        session->wants_events = true;
    if (command->options & OPTION_HEARTBEAT) {
        session->heartbeat = command->hello.heartbeat_ms * MILLISECOND;
        session->last_heard = clock_now(); /* the HELLO may have been held back by a wait */
    }
    if (command->options & OPTION_LINGER)
        client_set_linger(session->client, command->hello.linger_ms);

    struct buffer *output = &session->output;
    reply_begin(output, command->tag, "OK");
    reply_add_text(output, "server", "lockbroker");
    reply_add_text(output, "version", LOCKBROKER_VERSION);
    reply_add_number(output, "protocol", PROTOCOL_VERSION);
    reply_add_text(output, "store",
                   session->service->options->private_store ? "private" : "shared");
    reply_end(output);
}

void session_stats(struct session *session, const struct command *command)
{
    const struct service *service = session->service;
    struct tally total = stats_total(core_stats(service->core));
    uint64_t losses = 0;
    for (size_t i = 0; i < LOSS_KINDS; i++)
        losses += total.losses[i];

    struct buffer *output = &session->output;
    reply_begin(output, command->tag, "OK");
    reply_add_number(output, "connections", service->stats.connections);
    reply_add_number(output, "holds", total.holds);
    reply_add_number(output, "waiters", total.waiters);
    reply_add_text(output, "redis", core_store_is_up(service->core) ? "up" : "down");
    reply_add_number(output, "grants", total.grants);
    reply_add_number(output, "refusals", total.refusals);
    reply_add_number(output, "releases", total.releases);
    reply_add_number(output, "renewals", total.renewals);
    reply_add_number(output, "losses", losses);
    reply_add_number(output, "unavailable", total.unavailable);
    reply_add_number(output, "requests", service->stats.requests);
    reply_add_number(output, "uptime_s", (uint64_t)((clock_now() - service->started) / SECOND));
    reply_end(output);
}

bool session_auth(struct session *session, const struct command *command)
{
    static usec quiet_until;
    struct service *service = session->service;
    if (!access_sign_in(&session->access, service->options, command->auth.user,
                        command->auth.password)) {
        service->stats.auth_failures++;
        /* The user is left out: people type a password in its place. */
        if (log_is_due(&quiet_until))
            log_warning("%s failed to sign in: wrong user or password", session->address);
        return false;
    }
    update_labels(session);
    reply_ok(&session->output, command->tag);
    return true;
}
