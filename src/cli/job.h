/* The command of `run`, in a process group of its own so that all of it can be ended, yet acting
 * as if it were in `run`'s: signals, the terminal, Ctrl-Z and `fg` reach it. */
#pragma once

#include "base/problem.h"
#include "cli/channel.h"
#include "cli/guard.h"
#include "cli/signal_feed.h"

struct job {
    pid_t pid; /* also its group */
    struct guard guard;
    struct channel_watch watch; /* interrupts a wait once the command ends or the guard fires */
    int terminal;               /* -1 without one */
    bool wants_terminal;
    bool must_suspend; /* `run` was told to stop, and follows once the command has */
    int last_forwarded;

    bool ended;
    bool cut_short; /* the guard fired before the command was seen to end */
    int exit_status;
    struct signal_note fatal_signal; /* number 0 if it exited */
};

/* Takes over signals until the program ends. The command does not start after `deadline - grace`.
 */
bool job_start(struct job *job, char **program, usec deadline, usec grace, struct problem *problem);

/* Waits, at most until `until`, for every process of the group to end. True if they have. */
bool job_await_group(struct job *job, usec until);

/* Kills what is left, and takes back the terminal. */
void job_finish(struct job *job);
