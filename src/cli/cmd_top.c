#include "base/memory.h"
#include "cli/cmd.h"
#include "cli/screen.h"
#include "cli/survey.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST_INTERVAL (250 * MILLISECOND)

enum {
    DEFAULT_INTERVAL_MS = 2000,
    ROWS_BESIDE_TABLES = 10,
};

static const char *const gauges[] = {"redis", "connections", "holds", "waiters"};
static const char *const counters[] = {"grants",   "releases", "refusals",
                                       "renewals", "losses",   "unavailable"};

struct top {
    struct remote *remote;
    const char *prefix;
    int64_t counts[COUNT_OF(counters)];
    usec counted_at;
    size_t counted_daemon;
};

/* A rate needs two readings of one daemon, with no restart between them. */
static void print_rates(struct top *top, FILE *out)
{
    usec now = clock_now();
    bool comparable = top->counted_at && top->counted_daemon == top->remote->current;
    fputs("per second:", out);
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        int64_t count = reply_reader_number(&top->remote->reply, counters[i]);
        if (comparable && count >= top->counts[i])
            fprintf(out, " %s=%.0f", counters[i],
                    (double)(count - top->counts[i]) * SECOND / (double)(now - top->counted_at));
        else
            fprintf(out, " %s=-", counters[i]);
        top->counts[i] = count;
    }
    fputc('\n', out);
    top->counted_at = now;
    top->counted_daemon = top->remote->current;
}

static enum exit_status print_daemon(struct top *top, FILE *out)
{
    enum exit_status status = remote_ask(top->remote, "STATS");
    if (status != STATUS_OK)
        return status;
    fputs(remote_address(top->remote).text, out);
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        const char *value = reply_reader_field(&top->remote->reply, gauges[i]);
        fprintf(out, "  %s=%s", gauges[i], value ? value : "-");
    }
    fputc('\n', out);
    print_rates(top, out);
    return STATUS_OK;
}

static void print_ranking(const char *title, const struct grid *grid, const struct survey *survey,
                          FILE *out)
{
    if (survey->complete)
        fprintf(out, "\n%s\n", title);
    else
        fprintf(out, "\n%s, of the first %zu locks; a PREFIX narrows it\n", title, survey->listed);
    grid_print(grid, out);
    if (!grid->cells.count)
        fputs("none\n", out);
}

static enum exit_status print_locks(const struct top *top, FILE *out)
{
    size_t rows = screen_rows();
    size_t rows_each = rows > ROWS_BESIDE_TABLES + 1 ? (rows - ROWS_BESIDE_TABLES) / 2 : 1;
    struct survey survey;
    enum exit_status status = survey_take(&survey, top->remote, top->prefix, rows_each);
    if (status == STATUS_OK) {
        print_ranking("Most contended", &survey.contended, &survey, out);
        print_ranking("Oldest holders", &survey.oldest, &survey, out);
    }
    survey_clear(&survey);
    return status;
}

static enum exit_status make_frame(struct top *top, char **frame)
{
    size_t size = 0;
    FILE *out = memory_check(open_memstream(frame, &size));
    top->remote->timeout = top->remote->target->timeout;
    enum exit_status status = print_daemon(top, out);
    if (status == STATUS_OK)
        status = print_locks(top, out);
    if (status == STATUS_UNAVAILABLE)
        fprintf(out, "\n%s\n", top->remote->problem.text);
    fclose(out);
    return status;
}

/* `screen` is NULL in a pipe. On a screen, an outage is shown and waited out. */
static enum exit_status show_frames(struct top *top, struct screen *screen, int64_t count,
                                    usec interval)
{
    char *frame = NULL;
    enum exit_status status = STATUS_OK;
    usec pause = clock_earlier(interval, FIRST_INTERVAL);
    for (int64_t shown = 0; shown < count && status == STATUS_OK && !ferror(stdout); shown++) {
        if (!channel_pause(top->remote->watch, clock_now() + pause))
            break;
        pause = interval;
        status = make_frame(top, &frame);
        if (screen) {
            screen_show(screen, frame);
            status = status == STATUS_UNAVAILABLE ? STATUS_OK : status;
            continue;
        }
        if (status == STATUS_OK)
            printf("%s%s", shown ? "\n" : "", frame);
        fflush(stdout);
        free(frame);
    }
    return status == STATUS_SIGNALLED ? STATUS_OK : status;
}

static enum exit_status take_first_reading(struct top *top)
{
    enum exit_status status = remote_ask(top->remote, "STATS");
    for (size_t i = 0; status == STATUS_OK && i < COUNT_OF(counters); i++)
        top->counts[i] = reply_reader_number(&top->remote->reply, counters[i]);
    top->counted_at = clock_now();
    top->counted_daemon = top->remote->current;
    return status;
}

static int show_top(struct remote *remote, const struct cmd_line *line)
{
    struct top top = {.remote = remote, .prefix = line->operands[0]};
    usec interval = args_number(&line->args, FLAG_INTERVAL, DEFAULT_INTERVAL_MS) * MILLISECOND;
    enum exit_status status = take_first_reading(&top);
    if (status != STATUS_OK)
        return status;
    if (!isatty(STDOUT_FILENO) || line->args.text[FLAG_COUNT])
        return show_frames(&top, NULL, args_number(&line->args, FLAG_COUNT, 1), interval);

    struct screen screen;
    screen_open(&screen);
    remote_close(remote); /* to open again under the screen's watch */
    remote->watch = &screen.watch;
    status = show_frames(&top, &screen, INT64_MAX, interval);
    remote_close(remote);
    remote->watch = NULL;
    screen_close(&screen);
    return status;
}

const struct cmd cmd_top = {
    .name = "top",
    .operands = "[PREFIX]",
    .summary = "watch rates, contended locks and old holders",
    .details = "Shows one daemon's rates and, of all daemons, the most contended locks and the\n"
               "oldest holders under PREFIX. Press q to quit. With --count, or in a pipe, it\n"
               "prints plain text.",
    .flags = FLAG_BIT(FLAG_INTERVAL) | FLAG_BIT(FLAG_COUNT),
    .max_operands = 1,
    .run = show_top,
};
