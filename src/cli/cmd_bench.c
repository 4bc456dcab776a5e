#include "base/memory.h"
#include "cli/cmd.h"
#include "cli/load.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* The connections take the daemons in turn. */
static enum exit_status open_channels(struct remote *remote, struct channel **channels,
                                      size_t count)
{
    for (size_t i = 0; i < count; i++) {
        enum exit_status status = remote_open(remote);
        if (status != STATUS_OK)
            return status;
        channels[i] = remote->channel;
        remote->channel = NULL;
        remote->current = (remote->current + 1) % remote->target->addresses.count;
    }
    return STATUS_OK;
}

static void print_report(const struct load_result *result)
{
    static const double percents[] = {50, 90, 99, 99.9};
    printf("rate      %.0f lock and unlock pairs a second (%" PRIu64 " in %.1fs)\n",
           load_result_rate(result), result->pairs, (double)result->elapsed / SECOND);
    fputs("LOCK      ", stdout);
    for (size_t i = 0; i < COUNT_OF(percents); i++)
        printf("p%g %.3fms  ", percents[i],
               latency_percentile(&result->lock, percents[i] / 100) / MILLISECOND);
    printf("max %.3fms\n", (double)result->lock.longest / MILLISECOND);
    printf("fairness  %.3f (pairs of a connection: least %" PRIu64 ", most %" PRIu64 ")\n",
           load_result_fairness(result), result->least_served, result->most_served);
}

static enum exit_status measure(const struct load_plan *plan, struct channel *const *channels,
                                struct problem *problem)
{
    struct load_result *result = load_run(plan, &load_lockbroker, channels, problem);
    if (!result)
        return STATUS_UNAVAILABLE;
    if (isatty(STDOUT_FILENO))
        print_report(result);
    else
        load_result_print_fields(result);
    free(result);
    return STATUS_OK;
}

static int bench(struct remote *remote, const struct cmd_line *line)
{
    struct load_plan plan;
    if (!load_plan_init(&plan, &line->args, &remote->problem))
        return STATUS_USAGE;
    /* A refusal is better explained here than as one reply among thousands. */
    enum exit_status status = remote_ask(remote, "INFO %sprobe", plan.prefix);
    remote_close(remote);

    struct channel **channels = memory_zeroed(plan.connections * sizeof(struct channel *));
    if (status == STATUS_OK)
        status = open_channels(remote, channels, plan.connections);
    if (status == STATUS_OK)
        status = measure(&plan, channels, &remote->problem);
    for (size_t i = 0; i < plan.connections; i++)
        channel_free(channels[i]);
    free(channels);
    return status;
}

const struct cmd cmd_bench = {
    .name = "bench",
    .operands = "",
    .summary = "load the daemons; print rate, latency and fairness",
    .details = "Locks and unlocks as fast as the daemons allow, with the connections spread over\n"
               "them. Latency is the time to a grant. Fairness is the least-served connection's\n"
               "pairs over the most-served's.",
    .flags = FLAGS_OF_LOAD,
    .run = bench,
};
