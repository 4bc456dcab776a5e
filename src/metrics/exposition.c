#include "metrics/exposition.h"

#include "base/memory.h"

#include <event2/buffer.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum shape {
    COUNTER,
    GAUGE,
    COUNTER_BY_REASON,
    HISTOGRAM,
};

struct metric {
    const char *name;
    enum shape shape;
    size_t offset;
    const char *help;
};

struct daemon_values {
    struct server_stats server;
    uint64_t redis_up;
};

#define DAEMON(member) offsetof(struct daemon_values, member)
#define TALLY(member) offsetof(struct tally, member)

static const struct metric daemon_metrics[] = {
    {"redis_up", GAUGE, DAEMON(redis_up), "1 while Redis answers, else 0."},
    {"connections", GAUGE, DAEMON(server.connections), "Open client connections."},
    {"connections_accepted_total", COUNTER, DAEMON(server.accepted), "Connections accepted."},
    {"connections_rejected_total", COUNTER, DAEMON(server.rejected),
     "Connections turned away for clients.max."},
    {"requests_total", COUNTER, DAEMON(server.requests), "Requests received."},
    {"auth_failures_total", COUNTER, DAEMON(server.auth_failures), "Failed AUTH requests."},
};

/* Each has a series for every listed prefix, and one for all other names. */
static const struct metric lock_metrics[] = {
    {"holds", GAUGE, TALLY(holds), "Holds of this daemon's clients, without KEEP holds."},
    {"waiters", GAUGE, TALLY(waiters), "Requests waiting for a lock."},
    {"grants_total", COUNTER, TALLY(grants), "New holds."},
    {"refusals_total", COUNTER, TALLY(refusals), "LOCK requests answered BUSY."},
    {"unavailable_total", COUNTER, TALLY(unavailable), "Requests answered ERR UNAVAILABLE."},
    {"releases_total", COUNTER, TALLY(releases), "Holds ended by UNLOCK, QUIT or a drop."},
    {"renewals_total", COUNTER, TALLY(renewals), "Leases renewed."},
    {"losses_total", COUNTER_BY_REASON, TALLY(losses), "Holds that ended without a release."},
    {"wait_seconds", HISTOGRAM, TALLY(wait), "Time from LOCK to its grant."},
    {"hold_seconds", HISTOGRAM, TALLY(hold), "Time from a grant to the end of the hold."},
    {"redis_round_trip_seconds", HISTOGRAM, TALLY(round_trip),
     "Time from sending an operation to Redis's answer."},
};

static void write_header(struct evbuffer *out, const struct metric *metric)
{
    static const char *const types[] = {
        [COUNTER] = "counter",
        [GAUGE] = "gauge",
        [COUNTER_BY_REASON] = "counter",
        [HISTOGRAM] = "histogram",
    };
    evbuffer_add_printf(out, "# HELP lockbroker_%s %s\n# TYPE lockbroker_%s %s\n", metric->name,
                        metric->help, metric->name, types[metric->shape]);
}

static void write_histogram(struct evbuffer *out, const char *name, const char *label,
                            const struct histogram *histogram)
{
    uint64_t count = 0;
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++) {
        count += histogram->counts[i];
        evbuffer_add_printf(out, "lockbroker_%s_bucket{%s,le=\"%g\"} %" PRIu64 "\n", name, label,
                            (double)histogram_bounds[i] / SECOND, count);
    }
    count += histogram->counts[HISTOGRAM_BOUNDS];
    evbuffer_add_printf(out, "lockbroker_%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, label,
                        count);
    evbuffer_add_printf(out, "lockbroker_%s_sum{%s} %.6f\n", name, label,
                        (double)histogram->sum / SECOND);
    evbuffer_add_printf(out, "lockbroker_%s_count{%s} %" PRIu64 "\n", name, label, count);
}

static const void *field_of(const struct metric *metric, const void *record)
{
    return (const char *)record + metric->offset;
}

static void write_series(struct evbuffer *out, const struct metric *metric, const char *label,
                         const struct tally *tally)
{
    const uint64_t *values = field_of(metric, tally);
    if (metric->shape == HISTOGRAM) {
        write_histogram(out, metric->name, label, field_of(metric, tally));
    } else if (metric->shape == COUNTER_BY_REASON) {
        for (enum loss loss = 0; loss < LOSS_KINDS; loss++)
            evbuffer_add_printf(out, "lockbroker_%s{%s,reason=\"%s\"} %" PRIu64 "\n", metric->name,
                                label, stats_loss_name(loss), values[loss]);
    } else {
        evbuffer_add_printf(out, "lockbroker_%s{%s} %" PRIu64 "\n", metric->name, label, *values);
    }
}

static char *prefix_label(const char *prefix)
{
    char *escaped = memory_resize(NULL, strlen(prefix) + 1, 2);
    char *end = escaped;
    for (; *prefix; prefix++) {
        if (*prefix == '"' || *prefix == '\\')
            *end++ = '\\';
        *end++ = *prefix;
    }
    *end = '\0';
    char *label = memory_format("prefix=\"%s\"", escaped);
    free(escaped);
    return label;
}

static void write_lock_metric(struct evbuffer *out, const struct metric *metric,
                              const struct stats *locks)
{
    write_header(out, metric);
    for (size_t i = 0; i <= locks->prefixes.count; i++) {
        char *label = prefix_label(i < locks->prefixes.count ? locks->prefixes.items[i] : "");
        write_series(out, metric, label, &locks->tallies[i]);
        free(label);
    }
}

void exposition_write(struct evbuffer *out, const struct stats *locks,
                      const struct server_stats *server, bool redis_up)
{
    static const struct metric build = {"build_info", GAUGE, 0, "Always 1; gives the version."};
    write_header(out, &build);
    evbuffer_add_printf(out, "lockbroker_%s{version=\"%s\"} 1\n", build.name, LOCKBROKER_VERSION);

    struct daemon_values values = {.server = *server, .redis_up = redis_up};
    for (size_t i = 0; i < COUNT_OF(daemon_metrics); i++) {
        const struct metric *metric = &daemon_metrics[i];
        const uint64_t *value = field_of(metric, &values);
        write_header(out, metric);
        evbuffer_add_printf(out, "lockbroker_%s %" PRIu64 "\n", metric->name, *value);
    }
    for (size_t i = 0; i < COUNT_OF(lock_metrics); i++)
        write_lock_metric(out, &lock_metrics[i], locks);
}
