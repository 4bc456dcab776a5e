#include "base/duration.h"
#include "base/memory.h"
#include "cli/cmd.h"
#include "cli/job.h"
#include "cli/tenure.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_SETTLING SECOND /* for what the command leaves behind, such as a `tee` */
#define TIME_TO_DIE SECOND      /* after SIGKILL */

enum {
    DEFAULT_TTL_MS = 15000,
    SHORTEST_LEASE_MS = 100,
};

struct run {
    struct remote *remote;
    struct claim claim;
    struct tenure tenure;
    struct job job;
    struct channel_watch watch;  /* the remote's: at first `run`'s own signals, then the job's */
    struct signal_note ended_by; /* number 0 unless a signal did */
};

static bool on_signal_before_start(void *context)
{
    struct run *run = context;
    return !signal_feed_read(run->watch.fds[0], &run->ended_by);
}

/* A grant after a wait says little, since sureness counts from the request. So renew first. */
static enum exit_status make_sure(struct run *run)
{
    struct tenure *tenure = &run->tenure;
    usec give_up_at = clock_now() + tenure->lease;
    enum exit_status status = STATUS_OK;
    while (status == STATUS_OK && (tenure->failing || clock_now() >= tenure->renew_at))
        status = clock_now() < give_up_at ? tenure_step(tenure) : STATUS_UNAVAILABLE;
    if (status == STATUS_LOST || (status == STATUS_OK && !tenure_is_sure(tenure))) {
        problem_set(&run->remote->problem, "lost %s before the command could start",
                    run->claim.name);
        return STATUS_LOST;
    }
    return status;
}

static enum exit_status acquire(struct run *run)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    run->watch = (struct channel_watch){
        {signal_feed_open(signals, COUNT_OF(signals)), -1}, on_signal_before_start, run};
    if (run->watch.fds[0] < 0) {
        problem_set(&run->remote->problem, "cannot watch for signals: %s", strerror(errno));
        return STATUS_SYSTEM;
    }
    enum exit_status status = claim_lock(&run->claim, run->remote);
    if (status == STATUS_OK) {
        tenure_init(&run->tenure, run->remote, &run->claim);
        status = make_sure(run);
    }
    if (status != STATUS_OK)
        remote_quit(run->remote);
    close(run->watch.fds[0]);
    return status;
}

static bool start_command(struct run *run, char **program)
{
    char fence[24];
    snprintf(fence, sizeof fence, "%" PRId64, run->claim.fence);
    setenv("LOCKBROKER_NAME", run->claim.name, true);
    setenv("LOCKBROKER_FENCE", fence, true);
    return job_start(&run->job, program, run->tenure.end_by, run->tenure.grace,
                     &run->remote->problem);
}

static const char *why_unsure(const struct run *run)
{
    int64_t max_hold_ms = run->claim.args->number[FLAG_MAX_HOLD];
    if (run->tenure.failing)
        return run->remote->problem.text;
    if (tenure_is_sure(&run->tenure))
        return "its guard process was killed or stopped";
    if (max_hold_ms &&
        clock_now() + run->tenure.lease / 3 > run->claim.asked_at + max_hold_ms * MILLISECOND)
        return "--max-hold is reached";
    return "it was not renewed in time";
}

/* True if the command ended under the lock. If not, it has been told to end. */
static bool hold_while_running(struct run *run)
{
    run->watch = run->job.watch;
    enum exit_status status = STATUS_OK;
    while ((status = tenure_step(&run->tenure)) == STATUS_OK)
        guard_set_deadline(&run->job.guard, run->tenure.end_by);
    if (status == STATUS_SIGNALLED && run->job.ended && !run->job.cut_short)
        return true;
    guard_fire(&run->job.guard);
    if (status == STATUS_LOST)
        status_say("lost %s (%s); ending the command", run->claim.name, run->remote->problem.text);
    else
        status_say("cannot keep %s (%s); ending the command", run->claim.name, why_unsure(run));
    return false;
}

/* True once nothing is left of the command's group. */
static bool end_group(struct run *run)
{
    usec grace = run->tenure.grace;
    if (job_await_group(&run->job, clock_now() + clock_earlier(grace, LONGEST_SETTLING)))
        return true;
    guard_fire(&run->job.guard);
    return job_await_group(&run->job, clock_now() + grace + TIME_TO_DIE);
}

static int supervise(struct run *run)
{
    struct remote *remote = run->remote;
    bool held = hold_while_running(run);
    bool group_is_gone = end_group(run);
    job_finish(&run->job);
    run->watch.fds[0] = run->watch.fds[1] = -1;

    enum exit_status released = STATUS_OK;
    if (!group_is_gone)
        status_say("process group %d is still running; %s is left to expire", run->job.pid,
                   run->claim.name);
    else if (held)
        released = tenure_release(&run->tenure);
    else
        remote_quit(remote);

    if (released == STATUS_LOST)
        status_say("lost %s around the time the command ended", run->claim.name);
    else if (released != STATUS_OK)
        status_say("%s is left to expire: %s", run->claim.name, remote->problem.text);
    *remote->problem.text = '\0';
    if (!held || released == STATUS_LOST)
        return STATUS_LOST;
    run->ended_by = run->job.fatal_signal;
    return run->job.exit_status;
}

static int run_under_lock(struct run *run, char **program)
{
    enum exit_status status = acquire(run);
    if (run->ended_by.number) {
        *run->remote->problem.text = '\0';
        return STATUS_SIGNALLED + run->ended_by.number;
    }
    if (status != STATUS_OK)
        return (int)status;
    run->watch.fds[0] = -1;
    if (start_command(run, program))
        return supervise(run);
    remote_quit(run->remote);
    return STATUS_SYSTEM;
}

static int run(struct remote *remote, const struct cmd_line *line)
{
    int64_t ttl_ms = args_number(&line->args, FLAG_TTL, DEFAULT_TTL_MS);
    if (ttl_ms < SHORTEST_LEASE_MS ||
        args_number(&line->args, FLAG_MAX_HOLD, ttl_ms) < SHORTEST_LEASE_MS) {
        problem_set(&remote->problem, "run needs a --ttl and --max-hold of %s or more",
                    duration_format(SHORTEST_LEASE_MS).text);
        return STATUS_USAGE;
    }
    struct run state = {
        .remote = remote,
        .claim = {.name = line->operands[0], .args = &line->args, .ttl_ms = ttl_ms},
    };
    remote->watch = &state.watch;
    remote->linger_ms = ttl_ms;
    int status = run_under_lock(&state, line->program);
    remote_close(remote);
    remote->watch = NULL;

    /* A shell leaves its loop or script at Ctrl-C only if its child died of it. It reports 130. */
    bool under_shell = getsid(0) != getpid();
    if (state.ended_by.number == SIGINT && state.ended_by.from_keyboard && under_shell)
        signal_feed_obey(SIGINT, getpid());
    return status;
}

const struct cmd cmd_run = {
    .name = "run",
    .operands = "NAME -- COMMAND...",
    .summary = "run a command while holding a lock",
    .details = "Runs COMMAND while holding NAME, on a lease (15s) that is renewed until it ends.\n"
               "If the lock is lost, the command's process group gets SIGTERM, then SIGKILL.\n"
               "The command sees LOCKBROKER_NAME and LOCKBROKER_FENCE.\n\n"
               "Exits with the command's status, or 75 if the lock is busy, 70 if it was lost,\n"
               "69 if no daemon can serve, 77 if refused, 64 for bad usage.",
    .flags = FLAGS_OF_LOCKING,
    .min_operands = 1,
    .max_operands = 1,
    .takes_program = true,
    .run = run,
};
