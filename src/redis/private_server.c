#include "redis/private_server.h"

#include "base/log.h"
#include "base/memory.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define SOCKET_NAME "redis.sock"
#define LOCK_PATIENCE (2 * SECOND) /* for the child of a daemon that was just killed to go */
#define START_PATIENCE (10 * SECOND)
#define STOP_PATIENCE (5 * SECOND)
#define POLL_INTERVAL (2 * MILLISECOND)
#define FIRST_RESTART_DELAY (20 * MILLISECOND)
#define LONGEST_RESTART_DELAY (2 * SECOND)

enum {
    CHILD_LOCK_DESCRIPTOR = 3,
};

struct private_server {
    struct address address;
    int directory; /* open and locked, here and in the child */
    int output[2]; /* the pipe that each child prints to */
    pid_t child;   /* 0 while there is none */
    usec started_at;
    usec restart_delay;
    usec quiet_until;
    char last_words[512];
    struct evbuffer *printed;
    struct event *output_event;
    struct event *exit_event;
    struct event *restart_timer;
};

/* With "appendfsync everysec" Redis puts off writes while the disk is busy, and a SIGKILL would
 * lose locks it had confirmed. With "no", each write reaches the kernel before its reply. */
static void execute(const char *program)
{
    static const char *const environment[] = {"LC_ALL=C", NULL};
    // clang-format off
    const char *const arguments[] = {
        program,
        "--port", "0", "--unixsocket", SOCKET_NAME, "--unixsocketperm", "700",
        "--save", "", "--appendonly", "yes", "--appendfsync", "no",
        "--maxclients", "64", "--loglevel", "warning",
        NULL,
    };
    // clang-format on
    execvpe(program, (char *const *)arguments, (char *const *)environment);
}

static _Noreturn void become_server(const struct private_server *server, pid_t parent)
{
    /* In a session of its own, Ctrl-C leaves it there for the daemon's last releases. */
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent || fchdir(server->directory) != 0)
        _exit(EXIT_FAILURE);
    umask(077);
    dup2(server->output[1], STDOUT_FILENO);
    dup2(server->output[1], STDERR_FILENO);
    dup2(server->directory, CHILD_LOCK_DESCRIPTOR);
    closefrom(CHILD_LOCK_DESCRIPTOR + 1);
    execute("redis-server");
    execute("valkey-server");
    dprintf(STDERR_FILENO, "neither redis-server nor valkey-server is on PATH; install one, or "
                           "name a Redis with --redis\n");
    _exit(EXIT_FAILURE);
}

static bool spawn(struct private_server *server)
{
    pid_t parent = getpid();
    server->started_at = clock_now();
    pid_t child = fork();
    if (child == 0)
        become_server(server, parent);
    server->child = child < 0 ? 0 : child;
    snprintf(server->last_words, sizeof server->last_words, "%s", child < 0 ? strerror(errno) : "");
    return child > 0;
}

static void read_output(struct private_server *server)
{
    while (evbuffer_read(server->printed, server->output[0], -1) > 0) {
        char *line;
        while ((line = evbuffer_readln(server->printed, NULL, EVBUFFER_EOL_ANY))) {
            log_debug("private Redis: %s", line);
            snprintf(server->last_words, sizeof server->last_words, "%s", line);
            free(line);
        }
    }
}

/* True if there is no child any more; `last_words` then says why. */
static bool reap(struct private_server *server)
{
    int status = 0;
    if (!server->child)
        return true;
    if (waitpid(server->child, &status, WNOHANG) == 0)
        return false;
    server->child = 0;
    read_output(server);
    if (WIFSIGNALED(status))
        snprintf(server->last_words, sizeof server->last_words, "%s", strsignal(WTERMSIG(status)));
    return true;
}

static void restart_later(struct private_server *server)
{
    if (log_is_due(&server->quiet_until))
        log_error("the private Redis ended and will be started again: %s", server->last_words);
    bool had_settled = clock_now() - server->started_at > LONGEST_RESTART_DELAY;
    server->restart_delay = had_settled || !server->restart_delay
                                ? FIRST_RESTART_DELAY
                                : clock_earlier(2 * server->restart_delay, LONGEST_RESTART_DELAY);
    struct timeval delay = clock_timeval(server->restart_delay);
    evtimer_add(server->restart_timer, &delay);
}

static void on_event(evutil_socket_t source, short events, void *context)
{
    (void)source;
    struct private_server *server = context;
    if (events & EV_READ)
        read_output(server);
    if ((events & EV_SIGNAL) && server->child && reap(server))
        restart_later(server);
    if ((events & EV_TIMEOUT) && !spawn(server))
        restart_later(server);
}

static bool wait_until(bool (*condition)(struct private_server *), struct private_server *server,
                       usec patience)
{
    usec deadline = clock_now() + patience;
    while (!condition(server)) {
        if (clock_now() > deadline)
            return false;
        usleep(POLL_INTERVAL);
    }
    return true;
}

static bool try_lock(struct private_server *server)
{
    return flock(server->directory, LOCK_EX | LOCK_NB) == 0;
}

static bool is_up_or_gone(struct private_server *server)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    memcpy(name.sun_path, server->address.host, sizeof name.sun_path);
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool connected = connect(probe, (struct sockaddr *)&name, sizeof name) == 0;
    close(probe);
    return connected || reap(server);
}

static bool make_directories(const char *directory)
{
    char *path = memory_format("%s/", directory);
    bool made = true;
    for (char *slash = strchr(path + 1, '/'); made && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        made = mkdir(path, 0700) == 0 || errno == EEXIST;
        *slash = '/';
    }
    free(path);
    return made;
}

static bool claim_directory(struct private_server *server, const char *directory,
                            struct problem *problem)
{
    if (make_directories(directory))
        server->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (server->directory < 0 || access(directory, W_OK) != 0)
        return problem_set(problem, "cannot use the data directory %s: %s", directory,
                           strerror(errno));
    if (wait_until(try_lock, server, LOCK_PATIENCE))
        return true;
    if (errno != EWOULDBLOCK)
        return problem_set(problem, "cannot lock %s: %s", directory, strerror(errno));
    return problem_set(problem,
                       "the data directory %s is in use by another lockbrokerd; daemons that "
                       "share locks need --redis, and others a --data-dir of their own",
                       directory);
}

/* A socket's path is limited to 107 bytes; the open directory gives a deep one a short name. */
static void choose_address(struct private_server *server, const char *directory)
{
    struct problem too_long;
    char *direct = memory_format("%s/" SOCKET_NAME, directory);
    char *indirect = memory_format("/proc/self/fd/%d/" SOCKET_NAME, server->directory);
    if (!address_set_unix(&server->address, direct, &too_long))
        address_set_unix(&server->address, indirect, &too_long);
    free(direct);
    free(indirect);
}

static bool watch(struct private_server *server, struct event_base *base, struct problem *problem)
{
    if (pipe2(server->output, O_CLOEXEC | O_NONBLOCK) != 0)
        return problem_set(problem, "cannot make a pipe: %s", strerror(errno));
    server->printed = memory_check(evbuffer_new());
    server->output_event =
        memory_check(event_new(base, server->output[0], EV_READ | EV_PERSIST, on_event, server));
    server->exit_event = memory_check(evsignal_new(base, SIGCHLD, on_event, server));
    server->restart_timer = memory_check(evtimer_new(base, on_event, server));
    event_add(server->output_event, NULL);
    event_add(server->exit_event, NULL);
    return true;
}

/* A server that is only slow is left to the Redis link, which keeps trying. */
static bool launch(struct private_server *server, struct problem *problem)
{
    spawn(server);
    wait_until(is_up_or_gone, server, START_PATIENCE);
    return server->child ||
           problem_set(problem, "cannot start the private Redis: %s", server->last_words);
}

struct private_server *private_server_start(struct event_base *base, const char *directory,
                                            struct problem *problem)
{
    struct private_server *server = memory_zeroed(sizeof *server);
    server->directory = -1;
    if (claim_directory(server, directory, problem) && watch(server, base, problem)) {
        choose_address(server, directory);
        if (launch(server, problem)) {
            log_info("started a private Redis (pid %d) with its data in %s", server->child,
                     directory);
            return server;
        }
    }
    private_server_stop(server);
    return NULL;
}

void private_server_stop(struct private_server *server)
{
    if (server->child) {
        kill(server->child, SIGTERM);
        if (!wait_until(reap, server, STOP_PATIENCE)) {
            kill(server->child, SIGKILL);
            waitpid(server->child, NULL, 0);
        }
    }
    if (server->printed) {
        event_free(server->output_event);
        event_free(server->exit_event);
        event_free(server->restart_timer);
        evbuffer_free(server->printed);
        close(server->output[0]);
        close(server->output[1]);
    }
    if (server->directory >= 0)
        close(server->directory);
    free(server);
}

const struct address *private_server_address(const struct private_server *server)
{
    return &server->address;
}
