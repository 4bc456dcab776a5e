#include "daemon/daemon.h"

#include "base/memory.h"
#include "core/core.h"
#include "daemon/settings_load.h"
#include "daemon/sockets.h"
#include "daemon/systemd.h"
#include "metrics/endpoint.h"
#include "net/alarm.h"
#include "redis/private_server.h"
#include "redis/redis.h"
#include "server/server.h"

#include <errno.h>
#include <event2/event.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define STATUS_INTERVAL (5 * SECOND)
#define SETTLE_INTERVAL (5 * MILLISECOND)

enum {
    SPARE_DESCRIPTORS = 128, /* for listeners, Redis links, metrics and files */
};

enum phase {
    PHASE_STARTING,
    PHASE_SERVING,
    PHASE_STOPPING,
};

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct daemon {
    const struct flags *flags;
    struct settings *initial;  /* what a reload cannot change stays as it is here */
    struct settings *reloaded; /* NULL until the first reload */
    enum phase phase;
    usec stop_by;
    struct sockets sockets;
    struct event_base *base;
    struct event *signals[COUNT_OF(handled_signals)];
    struct event *status_timer;
    struct event *settle_timer;
    struct alarm *alarm;
    struct private_server *private_server;
    struct redis *redis;
    struct core *core;
    struct server *server;
    struct endpoint *endpoint;
};

static const struct settings *current_settings(const struct daemon *daemon)
{
    return daemon->reloaded ? daemon->reloaded : daemon->initial;
}

static struct event *repeat(struct daemon *daemon, usec interval, event_callback_fn callback)
{
    struct event *timer = memory_check(event_new(daemon->base, -1, EV_PERSIST, callback, daemon));
    struct timeval span = clock_timeval(interval);
    event_add(timer, &span);
    return timer;
}

static void raise_descriptor_limit(int64_t max_clients)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_max < (rlim_t)max_clients + SPARE_DESCRIPTORS)
        log_warning("the limit of %ju open files is too low for clients.max = %" PRId64
                    "; raise it with ulimit -n or LimitNOFILE=",
                    (uintmax_t)limit.rlim_max, max_clients);
}

static void report_status(const struct daemon *daemon)
{
    struct tally total = stats_total(core_stats(daemon->core));
    char *state =
        memory_format("WATCHDOG=1\nSTATUS=Redis is %s; %" PRIu64 " connections, %" PRIu64
                      " holds, %" PRIu64 " waiters",
                      redis_health(daemon->redis) == REDIS_UP ? "up" : "down",
                      server_stats(daemon->server)->connections, total.holds, total.waiters);
    systemd_notify(state);
    free(state);
}

static void on_status_timer(evutil_socket_t unused, short events, void *context)
{
    (void)unused;
    (void)events;
    report_status(context);
}

static void serve_socket(struct daemon *daemon, struct listening_socket *socket)
{
    if (socket->role == ROLE_METRICS) {
        endpoint_listen(daemon->endpoint, sockets_take(socket));
        log_info("serving metrics on %s", address_format(&socket->address).text);
    } else {
        server_listen(daemon->server, sockets_take(socket), socket->role == ROLE_TLS);
        log_info("listening on %s", address_format(&socket->address).text);
    }
}

/* Until Redis has answered or failed to, early clients wait in the listen queue. */
static void on_health(void *context)
{
    struct daemon *daemon = context;
    if (daemon->phase == PHASE_STARTING && redis_health(daemon->redis) != REDIS_STARTING) {
        daemon->phase = PHASE_SERVING;
        for (size_t i = 0; i < daemon->sockets.count; i++)
            serve_socket(daemon, &daemon->sockets.items[i]);
        systemd_notify("READY=1");
    }
    if (daemon->phase == PHASE_SERVING)
        report_status(daemon);
}

static void apply_settings(struct daemon *daemon, struct settings *next)
{
    next->server.private_store = daemon->initial->server.private_store;
    server_set_options(daemon->server, &next->server);
    core_set_limits(daemon->core, &next->limits);
    settings_free(daemon->reloaded);
    daemon->reloaded = next;
    log_set_level(next->log_level);
    raise_descriptor_limit(next->server.max_clients);
    settings_warn_of_restart(daemon->initial, next);
}

static void reload(struct daemon *daemon)
{
    struct problem problem;
    struct settings *next = settings_load(daemon->flags, &problem);
    if (next && sockets_allowed(&daemon->sockets, next, &problem) &&
        redis_reload_tls(daemon->redis, &problem)) {
        apply_settings(daemon, next);
        log_info("reloaded the settings");
    } else {
        log_error("reload failed, nothing changed: %s", problem.text);
        settings_free(next);
    }
}

static void on_settle_timer(evutil_socket_t unused, short events, void *context)
{
    (void)unused;
    (void)events;
    struct daemon *daemon = context;
    bool settled = core_is_settled(daemon->core);
    if (!settled && clock_now() < daemon->stop_by)
        return;
    if (!settled)
        log_warning("Redis did not confirm every release; those locks end with their leases");
    event_base_loopbreak(daemon->base);
}

static void begin_stop(struct daemon *daemon)
{
    bool release = current_settings(daemon)->release_on_shutdown;
    log_info("stopping; holds are %s", release ? "released" : "left to their leases");
    systemd_notify("STOPPING=1");
    daemon->phase = PHASE_STOPPING;
    daemon->stop_by = clock_now() + daemon->initial->redis.timeout_ms * MILLISECOND;
    sockets_close(&daemon->sockets);
    server_stop(daemon->server, release);
    if (release)
        core_release_lingering(daemon->core);
    daemon->settle_timer = repeat(daemon, SETTLE_INTERVAL, on_settle_timer);
}

static void on_signal(evutil_socket_t number, short events, void *context)
{
    (void)events;
    struct daemon *daemon = context;
    if (daemon->phase == PHASE_STOPPING)
        return;
    if (number == SIGHUP)
        reload(daemon);
    else
        begin_stop(daemon);
}

static void on_alarm(void *context)
{
    core_tick(((struct daemon *)context)->core);
}

static usec read_clock(void *context)
{
    (void)context;
    return clock_now();
}

static void wake_at(void *context, usec when)
{
    alarm_set(((struct daemon *)context)->alarm, when);
}

static void log_libevent(int severity, const char *message)
{
    static usec quiet_until;
    if (severity == EVENT_LOG_ERR)
        log_error("libevent: %s", message);
    else if (severity == EVENT_LOG_WARN && log_is_due(&quiet_until))
        log_warning("libevent: %s", message);
}

static bool start_loop(struct daemon *daemon, struct problem *problem)
{
    signal(SIGPIPE, SIG_IGN);
    event_set_log_callback(log_libevent);
    daemon->base = event_base_new();
    daemon->alarm = daemon->base ? alarm_new(daemon->base, on_alarm, daemon) : NULL;
    if (!daemon->alarm)
        return problem_set(problem, "cannot make the event loop: %s", strerror(errno));
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        daemon->signals[i] =
            memory_check(evsignal_new(daemon->base, handled_signals[i], on_signal, daemon));
        event_add(daemon->signals[i], NULL);
    }
    return true;
}

static bool start_redis(struct daemon *daemon, struct problem *problem)
{
    struct settings *settings = daemon->initial;
    if (settings->server.private_store) {
        daemon->private_server = private_server_start(daemon->base, settings->data_dir, problem);
        if (!daemon->private_server)
            return false;
        address_list_add(&settings->redis.addresses,
                         private_server_address(daemon->private_server));
    }
    daemon->redis = redis_new(daemon->base, &settings->redis, problem);
    return daemon->redis != NULL;
}

static void start_serving(struct daemon *daemon)
{
    const struct settings *settings = daemon->initial;
    struct core_clock clock = {.now = read_clock, .wake_at = wake_at, .context = daemon};
    daemon->core =
        core_new(redis_store(daemon->redis), clock, &settings->limits, &settings->metrics_prefixes);
    daemon->server = server_new(daemon->base, daemon->core, &settings->server);
    daemon->endpoint = endpoint_new(daemon->base, daemon->core, daemon->server, daemon->redis);

    usec watchdog = systemd_watchdog_span();
    usec interval = watchdog ? clock_earlier(watchdog / 3, STATUS_INTERVAL) : STATUS_INTERVAL;
    daemon->status_timer = repeat(daemon, interval, on_status_timer);
    redis_watch_health(daemon->redis, on_health, daemon);
    on_health(daemon);
}

static void free_event(struct event *event)
{
    if (event)
        event_free(event);
}

static void tear_down(struct daemon *daemon)
{
    sockets_close(&daemon->sockets);
    if (daemon->redis) {
        endpoint_free(daemon->endpoint);
        server_free(daemon->server);
        redis_free(daemon->redis);
        core_free(daemon->core);
    }
    if (daemon->private_server)
        private_server_stop(daemon->private_server);
    if (daemon->alarm)
        alarm_free(daemon->alarm);
    free_event(daemon->status_timer);
    free_event(daemon->settle_timer);
    for (size_t i = 0; i < COUNT_OF(daemon->signals); i++)
        free_event(daemon->signals[i]);
    if (daemon->base)
        event_base_free(daemon->base);
    settings_free(daemon->reloaded);
}

bool daemon_run(const struct flags *flags, struct settings *settings, struct problem *problem)
{
    struct daemon daemon = {.flags = flags, .initial = settings};
    log_set_level(settings->log_level);
    raise_descriptor_limit(settings->server.max_clients);
    bool started = start_loop(&daemon, problem) &&
                   sockets_open(&daemon.sockets, settings, problem) &&
                   start_redis(&daemon, problem);
    if (started) {
        start_serving(&daemon);
        event_base_dispatch(daemon.base);
    }
    tear_down(&daemon);
    return started;
}
