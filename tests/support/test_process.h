/* Child processes. They die with the test. If one crashed, or wrote a sanitizer's report, the test
 * fails, at the latest when it ends. */
#pragma once

#include "base/clock.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/* A list of strings that ends in NULL. To set a variable: ARGS("env", "NAME=value", program). */
#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct test_process {
    pid_t pid;
    int status; /* once ended: the exit status, or 128 + the signal */
    bool has_ended;
    bool ends_cleanly; /* if set, gets SIGTERM when the test ends and must exit with 0 */
    int input;
    const char *log_path;
    const char *const *arguments;
};

/* Looks in PATH. Standard input is a pipe; standard output and error go to one file. */
struct test_process *test_process_start(const char *const *arguments);

/* Runs to its end with empty input. Returns the output; the status must be `status`. */
const char *test_process_run(const char *const *arguments, int status);

/* Kills it if it runs, then starts the same command with a new, empty output. */
void test_process_restart(struct test_process *process);

void test_process_write(struct test_process *process, const char *text);
void test_process_close_input(struct test_process *process);
void test_process_signal(struct test_process *process, int signal);
bool test_process_is_running(struct test_process *process);

/* Each returns the status. The first waits for TEST_PATIENCE; the last sends `signal` first. */
int test_process_wait(struct test_process *process);
int test_process_wait_within(struct test_process *process, usec span);
int test_process_stop(struct test_process *process, int signal);

/* All its output so far. */
const char *test_process_output(const struct test_process *process);

/* Waits until the output contains `text`, and returns the output from there on. */
const char *test_process_await(struct test_process *process, const char *text);

/* The two lists as one. Either may be NULL. */
const char *const *test_process_join(const char *const *first, const char *const *second);
