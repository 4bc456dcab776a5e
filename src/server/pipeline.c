/* Lines wait in `input`. The oldest is parsed into `next`, and stays there until may_start lets it
 * go, which holds back all behind it. It is then answered on the spot or submitted to the core,
 * and delivery.c takes it from there. */
#include "server/pipeline.h"

#include "base/log.h"
#include "base/memory.h"
#include "server/delivery.h"
#include "server/exchange.h"

#include <inttypes.h>
#include <stdlib.h>

#define AUTH_PENALTY (500 * MILLISECOND)

enum {
    MAX_RUNNING = 256,
    MAX_LISTINGS = 4,
    STARTS_PER_TURN = 256,
};

static struct exchange *find_tag(const struct pipeline *pipeline, const char *tag)
{
    struct table_entry *entry = table_find(&pipeline->tags, tag, strlen(tag));
    return entry ? CONTAINER_OF(entry, struct exchange, by_tag) : NULL;
}

static bool reuses_tag(const struct pipeline *pipeline, const struct exchange *exchange)
{
    return exchange->command.tag && find_tag(pipeline, exchange->command.tag);
}

/* Any call into the core may answer and free any request, so delivery.c keeps the cursor valid. */
static void stop_waits(struct pipeline *pipeline, struct exchange_list *list)
{
    pipeline->cursor = TAILQ_FIRST(list);
    while (pipeline->cursor) {
        struct exchange *exchange = pipeline->cursor;
        pipeline->cursor = TAILQ_NEXT(exchange, link);
        if (!exchange->is_answered)
            client_stop_waiting(&exchange->command.request);
    }
}

static void stop_all_waits(struct pipeline *pipeline)
{
    if (pipeline->waits_are_stopped)
        return;
    pipeline->waits_are_stopped = true;
    stop_waits(pipeline, &pipeline->any_order);
    stop_waits(pipeline, &pipeline->in_order);
}

static void cancel(struct pipeline *pipeline, const struct command *command)
{
    const char *tag = command->cancelled_tag;
    struct exchange *wait = find_tag(pipeline, tag);
    if (!wait && *tag == '@')
        wait = find_tag(pipeline, tag + 1);
    bool cancelled = wait && client_cancel(&wait->command.request);

    struct buffer *output = &pipeline->session.output;
    reply_begin(output, command->tag, "OK");
    reply_add_number(output, "cancelled", cancelled);
    reply_end(output);
}

static void log_break(const struct pipeline *pipeline, const struct request *request)
{
    char *client = session_describe(&pipeline->session);
    if (request->fence)
        log_warning("BREAK of %s, fence %" PRId64 ", by %s", request->name, request->fence, client);
    else
        log_warning("BREAK of %s by %s", request->name, client);
    free(client);
}

/* Answers the exchange, or hands it on. */
static void dispatch(struct pipeline *pipeline, struct exchange *exchange)
{
    struct session *session = &pipeline->session;
    const struct command *command = &exchange->command;
    switch (command->verb->id) {
    case VERB_CANCEL:
        cancel(pipeline, command);
        break;
    case VERB_STATS:
        session_stats(session, command);
        break;
    case VERB_HELLO:
        session_hello(session, command);
        break;
    case VERB_PING:
        reply_ok(&session->output, command->tag);
        break;
    case VERB_HELP:
        reply_help(&session->output, command->tag, command->topic);
        break;
    case VERB_AUTH:
        if (session_auth(session, command))
            break;
        pipeline->next = exchange;
        pipeline->penalty_ends = clock_now() + AUTH_PENALTY;
        return;
    default:
        if (command->verb->id == VERB_BREAK)
            log_break(pipeline, &command->request);
        if (command->verb->id == VERB_QUIT)
            pipeline->phase = PIPELINE_QUITTING;
        delivery_submit(pipeline, exchange);
        return;
    }
    exchange_free(exchange);
}

static void refuse(struct pipeline *pipeline, struct exchange *exchange, const char *code,
                   const char *why)
{
    reply_error(&pipeline->session.output, exchange->command.tag, code, why);
    exchange_free(exchange);
}

static void start(struct pipeline *pipeline, struct exchange *exchange)
{
    const struct command *command = &exchange->command;
    pipeline->started++;
    pipeline->session.service->stats.requests++;
    if (command->status == COMMAND_HTTP) {
        pipeline->phase = PIPELINE_REFUSED;
        exchange_free(exchange);
    } else if (command->status != COMMAND_OK) {
        refuse(pipeline, exchange, command_error_code(command->status), exchange->error);
    } else if (reuses_tag(pipeline, exchange)) {
        refuse(pipeline, exchange, "SYNTAX", "this tag is in use by a request not yet answered");
    } else {
        struct problem problem;
        const char *code = access_refusal(&pipeline->session.access, command, &problem);
        if (code)
            refuse(pipeline, exchange, code, problem.text);
        else
            dispatch(pipeline, exchange);
    }
}

static bool may_overlap(const struct pipeline *pipeline, const struct exchange *next)
{
    const struct exchange *latest = TAILQ_LAST(&pipeline->in_order, exchange_list);
    while (latest->is_answered) /* the first of them never is */
        latest = TAILQ_PREV(latest, exchange_list, link);
    struct problem problem;
    return !next->command.tag && exchange_can_overlap(next) && exchange_can_overlap(latest) &&
           !access_refusal(&pipeline->session.access, &next->command, &problem) &&
           client_may_overlap(pipeline->session.client, &latest->command.request,
                              &next->command.request);
}

static bool may_start(struct pipeline *pipeline, const struct exchange *next)
{
    if (pipeline->penalty_ends != NEVER)
        return clock_now() >= pipeline->penalty_ends;
    if (pipeline->running >= MAX_RUNNING)
        return false;
    if (!TAILQ_EMPTY(&pipeline->in_order))
        return may_overlap(pipeline, next);
    if (exchange_is_listing(next))
        return pipeline->listings < MAX_LISTINGS;
    if (exchange_is(next, VERB_QUIT) && !reuses_tag(pipeline, next)) {
        stop_all_waits(pipeline);
        /* Until its OK is sent, a KEEP hold would be released with the rest. */
        return TAILQ_EMPTY(&pipeline->any_order) && TAILQ_EMPTY(&pipeline->unsent);
    }
    return true;
}

static void give_back_lapsed(struct pipeline *pipeline)
{
    while (!TAILQ_EMPTY(&pipeline->lapsed)) {
        struct exchange *undo = TAILQ_FIRST(&pipeline->lapsed);
        TAILQ_REMOVE(&pipeline->lapsed, undo, link);
        delivery_submit(pipeline, undo);
    }
}

static bool takes_requests(const struct pipeline *pipeline)
{
    return pipeline->phase != PIPELINE_QUITTING && pipeline->phase != PIPELINE_REFUSED;
}

static struct exchange *parse_next(struct pipeline *pipeline)
{
    struct line line;
    if (!pipeline->next && line_reader_peek(&pipeline->input, &line)) {
        pipeline->next = exchange_new(&line);
        line_reader_drop(&pipeline->input, &line);
    }
    return pipeline->next;
}

bool pipeline_run(struct pipeline *pipeline)
{
    for (size_t starts = 0; takes_requests(pipeline); starts++) {
        give_back_lapsed(pipeline);
        struct exchange *next = parse_next(pipeline);
        if (!next || !may_start(pipeline, next))
            return false;
        if (starts == STARTS_PER_TURN || !pipeline_has_room(pipeline))
            return true;
        pipeline->next = NULL;
        if (pipeline->penalty_ends == NEVER) {
            start(pipeline, next);
        } else {
            pipeline->penalty_ends = NEVER;
            refuse(pipeline, next, "AUTH", "wrong user or password");
        }
    }
    return false;
}

void pipeline_feed(struct pipeline *pipeline, const char *bytes, size_t size)
{
    if (!takes_requests(pipeline) ||
        !line_reader_feed(&pipeline->input, bytes, size, &pipeline->session.output))
        return;
    if (pipeline->next && !pipeline->next->command.tag)
        pipeline->next->command.request.wait_ms = 0;
    stop_waits(pipeline, &pipeline->in_order);
}

void pipeline_end_input(struct pipeline *pipeline, bool all_read)
{
    if (!takes_requests(pipeline))
        return;
    if (all_read) {
        pipeline->phase = PIPELINE_ENDED;
        line_reader_end(&pipeline->input);
    }
    stop_all_waits(pipeline);
}

void pipeline_follow_output(struct pipeline *pipeline)
{
    delivery_give_receipts(pipeline);
    if (pipeline->listing_rests && pipeline_has_room(pipeline)) {
        pipeline->listing_rests = false;
        client_continue(pipeline->session.client);
    }
}

bool pipeline_is_full(const struct pipeline *pipeline)
{
    return line_reader_backlog(&pipeline->input) >= PIPELINE_BUFFER_BYTES ||
           !pipeline_has_room(pipeline);
}

bool pipeline_is_finished(const struct pipeline *pipeline)
{
    if (pipeline->phase == PIPELINE_REFUSED)
        return true;
    bool is_drained = pipeline->phase == PIPELINE_ENDED && !pipeline->next &&
                      line_reader_backlog(&pipeline->input) == 0;
    return (is_drained || pipeline->phase == PIPELINE_QUITTING) &&
           TAILQ_EMPTY(&pipeline->in_order) && TAILQ_EMPTY(&pipeline->any_order) &&
           buffer_size(&pipeline->session.output) == 0;
}

void pipeline_open(struct pipeline *pipeline, struct service *service, const char *address,
                   const struct pipeline_hooks *hooks, void *context)
{
    *pipeline = (struct pipeline){.hooks = hooks, .context = context, .penalty_ends = NEVER};
    TAILQ_INIT(&pipeline->in_order);
    TAILQ_INIT(&pipeline->any_order);
    TAILQ_INIT(&pipeline->unsent);
    TAILQ_INIT(&pipeline->lapsed);
    session_open(&pipeline->session, service, address, &delivery_events, pipeline);
}

static void free_all(struct exchange_list *list)
{
    struct exchange *exchange = TAILQ_FIRST(list);
    while (exchange) {
        struct exchange *following = TAILQ_NEXT(exchange, link);
        exchange_free(exchange);
        exchange = following;
    }
}

void pipeline_close(struct pipeline *pipeline, enum client_ending ending)
{
    delivery_give_receipts(pipeline);
    session_close(&pipeline->session,
                  pipeline->phase == PIPELINE_QUITTING ? CLIENT_RELEASED : ending);
    while (table_count(&pipeline->tags))
        table_remove(&pipeline->tags, table_first(&pipeline->tags));
    free_all(&pipeline->in_order);
    free_all(&pipeline->any_order);
    free_all(&pipeline->unsent);
    free_all(&pipeline->lapsed);
    if (pipeline->next)
        exchange_free(pipeline->next);
    line_reader_clear(&pipeline->input);
}
