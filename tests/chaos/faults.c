#include "chaos/faults.h"

#include "chaos/dice.h"
#include "support/fixtures.h"

/* After a fault is mended, daemons need this long to reconnect and put their waiters back. */
#define AFTERMATH (1500 * MILLISECOND)

enum {
    MAX_PAUSE_MS = 500,
    LASTING_FAULTS = 4,
    EVERY_ARENA = (1 << ARENA_KINDS) - 1,
    SINGLE = 1 << ARENA_SINGLE,
    SENTINEL = 1 << ARENA_SENTINEL | 1 << ARENA_CONFIRMED,
    CLUSTER = 1 << ARENA_CLUSTER,
};

enum victim {
    VICTIM_CLIENT,
    VICTIM_DAEMON,
    VICTIM_LINK,
    VICTIM_REDIS,
};

struct blow {
    const struct fault *fault; /* NULL once mended */
    struct crowd *crowd;
    const struct arena *arena;
    int target; /* which client, daemon or primary */
    struct upset upset;
    usec mend_at;
};

struct fault {
    const char *name;
    enum victim victim;
    enum fault_level level;
    int arenas;
    int weight;
    void (*strike)(struct blow *blow);
    void (*mend)(struct blow *blow); /* NULL if `strike` leaves nothing to mend */
};

static struct test_process *process_of(const struct blow *blow)
{
    if (blow->fault->victim == VICTIM_CLIENT)
        return blow->crowd->members[blow->target].process;
    if (blow->fault->victim == VICTIM_DAEMON)
        return blow->arena->daemons[blow->target]->process;
    return arena_primary(blow->arena, blow->target)->process;
}

static void signal_victim(const struct blow *blow, int signal)
{
    if (test_process_is_running(process_of(blow)))
        test_process_signal(process_of(blow), signal);
}

static void freeze(struct blow *blow)
{
    signal_victim(blow, SIGSTOP);
}

static void thaw(struct blow *blow)
{
    signal_victim(blow, SIGCONT);
}

static void kill_client(struct blow *blow)
{
    crowd_replace(blow->crowd, blow->target);
}

static void kill_daemon(struct blow *blow)
{
    test_process_signal(process_of(blow), SIGKILL);
}

/* A clean exit is also where the leak checker runs. */
static void stop_daemon(struct blow *blow)
{
    test_process_signal(process_of(blow), SIGTERM);
}

static void restart_daemon(struct blow *blow)
{
    struct test_process *process = process_of(blow);
    int status = test_process_wait(process);
    if (status != 0 && status != 128 + SIGKILL)
        test_fail("a daemon ended with status %d: %s", status, process->log_path);
    test_daemon_restart(blow->arena->daemons[blow->target]);
}

static struct test_proxy *proxy_of(const struct blow *blow)
{
    return blow->arena->proxies[blow->target];
}

static enum test_proxy_links some_links(void)
{
    return dice_one_in(2) ? PROXY_ALL : (enum test_proxy_links)dice_roll(1, 2);
}

static void refuse_links(struct blow *blow)
{
    test_proxy_refuse(proxy_of(blow), some_links());
}

static void swallow_links(struct blow *blow)
{
    test_proxy_black_hole(proxy_of(blow), some_links());
}

static void delay_links(struct blow *blow)
{
    test_proxy_delay(proxy_of(blow), some_links(), dice_roll(1, dice_one_in(3) ? 300 : 30));
}

static void hold_batch(struct blow *blow)
{
    test_proxy_arm(proxy_of(blow), "chaos/",
                   dice_one_in(2) ? PROXY_HOLD_REQUEST : PROXY_HOLD_REPLY);
}

static void cut_batch(struct blow *blow)
{
    test_proxy_arm(proxy_of(blow), "chaos/",
                   (enum test_proxy_trap)dice_roll(PROXY_DROP_REQUEST, PROXY_CUT_REPLY));
}

static void heal_links(struct blow *blow)
{
    test_proxy_heal(proxy_of(blow));
}

static void close_links(struct blow *blow)
{
    test_redis_command(arena_primary(blow->arena, blow->target), "CLIENT KILL TYPE %s",
                       dice_one_in(3) ? "pubsub" : "normal");
}

static void flush_scripts(struct blow *blow)
{
    test_redis_command(arena_primary(blow->arena, blow->target), "SCRIPT FLUSH");
}

static void kill_redis(struct blow *blow)
{
    test_redis_kill(blow->arena->redis);
}

static void restart_redis(struct blow *blow)
{
    struct test_redis *redis = blow->arena->redis;
    test_redis_restart(redis);
    WAIT_UNTIL(test_redis_command(redis, "PING")->type != REDIS_REPLY_ERROR);
}

static void empty_redis(struct blow *blow)
{
    struct test_redis *redis = blow->arena->redis;
    blow->upset.loses_data = true;
    test_redis_kill(redis);
    test_file_remove_tree(redis->directory);
    test_file_make_directory(basename(redis->directory));
}

static void fail_sentinel_over(struct blow *blow)
{
    blow->upset.loses_data = blow->arena->kind != ARENA_CONFIRMED;
    if (dice_one_in(2))
        test_sentinel_crash_primary(blow->arena->sentinel);
    else
        test_sentinel_fail_over(blow->arena->sentinel);
    test_sentinel_rejoin(blow->arena->sentinel);
}

static void fail_shard_over(struct blow *blow)
{
    test_cluster_fail_over(blow->arena->cluster, blow->target);
    test_cluster_rejoin(blow->arena->cluster, blow->target);
}

static void crash_shard(struct blow *blow)
{
    blow->upset.loses_data = true;
    test_cluster_crash_primary(blow->arena->cluster, blow->target);
    test_cluster_rejoin(blow->arena->cluster, blow->target);
}

/* Stops halfway for a while, with a lock's keys on two nodes. */
static void reshard(struct blow *blow)
{
    struct test_cluster *cluster = blow->arena->cluster;
    struct test_redis *source = arena_primary(blow->arena, blow->target);
    const redisReply *keys = test_redis_command(source, "KEYS *");
    if (keys->elements == 0)
        return;
    const char *key = keys->element[dice_roll(0, (int)keys->elements - 1)]->str;
    int slot = (int)test_redis_integer(source, "CLUSTER KEYSLOT %s", key);
    int to_shard = (blow->target + dice_roll(1, TEST_CLUSTER_SHARDS - 1)) % TEST_CLUSTER_SHARDS;
    test_cluster_begin_move(cluster, slot, to_shard);
    test_cluster_move_keys(cluster, slot, to_shard, dice_roll(1, 3));
    test_sleep(dice_roll(0, 200) * MILLISECOND);
    test_cluster_finish_move(cluster, slot, to_shard);
}

static const struct fault faults[] = {
    {"client killed", VICTIM_CLIENT, FAULTS_CLIENTS, EVERY_ARENA, 8, kill_client, NULL},
    {"client frozen", VICTIM_CLIENT, FAULTS_CLIENTS, EVERY_ARENA, 6, freeze, thaw},
    {"daemon frozen", VICTIM_DAEMON, FAULTS_MILD, EVERY_ARENA, 4, freeze, thaw},
    {"daemon killed", VICTIM_DAEMON, FAULTS_HARSH, EVERY_ARENA, 4, kill_daemon, restart_daemon},
    {"daemon stopped", VICTIM_DAEMON, FAULTS_HARSH, EVERY_ARENA, 3, stop_daemon, restart_daemon},
    {"links refused", VICTIM_LINK, FAULTS_MILD, SINGLE, 3, refuse_links, heal_links},
    {"links black-holed", VICTIM_LINK, FAULTS_MILD, SINGLE, 3, swallow_links, heal_links},
    {"links delayed", VICTIM_LINK, FAULTS_MILD, SINGLE, 4, delay_links, heal_links},
    {"batch or reply held", VICTIM_LINK, FAULTS_MILD, SINGLE, 5, hold_batch, heal_links},
    {"batch or reply cut", VICTIM_LINK, FAULTS_MILD, SINGLE, 8, cut_batch, heal_links},
    {"links closed by Redis", VICTIM_REDIS, FAULTS_MILD, EVERY_ARENA, 3, close_links, NULL},
    {"scripts flushed", VICTIM_REDIS, FAULTS_MILD, EVERY_ARENA, 2, flush_scripts, NULL},
    {"Redis frozen", VICTIM_REDIS, FAULTS_MILD, EVERY_ARENA, 1, freeze, thaw},
    {"Redis restarted", VICTIM_REDIS, FAULTS_MILD, SINGLE, 2, kill_redis, restart_redis},
    {"Redis restarted empty", VICTIM_REDIS, FAULTS_HARSH, SINGLE, 3, empty_redis, restart_redis},
    {"Sentinel failover", VICTIM_REDIS, FAULTS_HARSH, SENTINEL, 3, fail_sentinel_over, NULL},
    {"Cluster failover", VICTIM_REDIS, FAULTS_MILD, CLUSTER, 2, fail_shard_over, NULL},
    {"Cluster primary killed", VICTIM_REDIS, FAULTS_HARSH, CLUSTER, 2, crash_shard, NULL},
    {"slot moved", VICTIM_REDIS, FAULTS_MILD, CLUSTER, 8, reshard, NULL},
};
_Static_assert(COUNT_OF(faults) == FAULT_KINDS, "FAULT_KINDS counts the table");

const char *faults_name(int kind)
{
    return faults[kind].name;
}

static const struct fault *choose_fault(const struct arena *arena, enum fault_level level)
{
    const struct fault *chosen = faults;
    int total = 0;
    for (const struct fault *fault = faults; fault < faults + FAULT_KINDS; fault++) {
        if (fault->level > level || !(fault->arenas & 1 << arena->kind))
            continue;
        total += fault->weight;
        if (dice_roll(1, total) <= fault->weight)
            chosen = fault;
    }
    return chosen;
}

static struct blow aim(struct crowd *crowd, enum fault_level level)
{
    const struct arena *arena = crowd->arena;
    struct blow blow = {.fault = choose_fault(arena, level), .crowd = crowd, .arena = arena};
    const int targets[] = {[VICTIM_CLIENT] = CROWD_SIZE,
                           [VICTIM_DAEMON] = arena->daemon_count,
                           [VICTIM_LINK] = arena->daemon_count,
                           [VICTIM_REDIS] = arena_count_primaries(arena)};
    blow.target = dice_roll(0, targets[blow.fault->victim] - 1);
    blow.upset.daemon = blow.fault->victim == VICTIM_REDIS ? HISTORY_EVERY_DAEMON : blow.target;
    blow.upset.from = clock_now();
    /* Some outlast the three seconds after which a daemon counts as dead. */
    bool is_long = level > FAULTS_CLIENTS && dice_one_in(15);
    blow.mend_at = blow.upset.from + dice_roll(20, is_long ? 4000 : 900) * MILLISECOND;
    return blow;
}

static void mend(struct blow *blow)
{
    if (blow->fault->mend)
        blow->fault->mend(blow);
    struct upset upset = blow->upset;
    upset.until = clock_now();
    fprintf(blow->crowd->diary, "    from=%.4f until=%.4f %s (%d)\n", (double)upset.from / SECOND,
            (double)upset.until / SECOND, blow->fault->name, blow->target);
    if (upset.loses_data)
        history_add_upset(blow->crowd->history, upset);
    upset.loses_data = false;
    upset.until += AFTERMATH;
    if (blow->fault->victim != VICTIM_CLIENT)
        history_add_upset(blow->crowd->history, upset);
    blow->fault = NULL;
}

static void mend_due(struct blow *lasting, usec now)
{
    for (int i = 0; i < LASTING_FAULTS; i++) {
        if (lasting[i].fault && lasting[i].mend_at <= now)
            mend(&lasting[i]);
    }
}

/* A free place for `blow`; NULL if there is none, or its victim is already under a fault. */
static struct blow *find_place(struct blow *lasting, const struct blow *blow)
{
    struct blow *place = NULL;
    for (struct blow *other = lasting; other < lasting + LASTING_FAULTS; other++) {
        if (!other->fault)
            place = other;
        else if (other->fault->victim == blow->fault->victim &&
                 (other->target == blow->target || blow->fault->victim == VICTIM_REDIS))
            return NULL;
    }
    return place;
}

void faults_deal(struct crowd *crowd, enum fault_level level, usec span, size_t counts[FAULT_KINDS])
{
    struct blow lasting[LASTING_FAULTS] = {0};
    for (usec end = clock_now() + span; clock_now() < end;) {
        for (int ms = dice_roll(0, MAX_PAUSE_MS); ms > 0; ms -= 10) {
            test_sleep(10 * MILLISECOND);
            mend_due(lasting, clock_now());
        }
        struct blow blow = aim(crowd, level);
        struct blow *place = find_place(lasting, &blow);
        if (!place)
            continue;
        *place = blow;
        counts[blow.fault - faults]++;
        blow.fault->strike(place);
        if (!blow.fault->mend)
            mend(place);
    }
    mend_due(lasting, NEVER);
}
