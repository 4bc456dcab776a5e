#include "daemon/settings.h"

#include "base/duration.h"
#include "base/memory.h"
#include "core/stats.h"

#include <stdlib.h>
#include <string.h>

#define FIELD(type, member) .kind = SETTING_##type, .offset = offsetof(struct settings, member)
#define USER_FIELD(type, member)                                                                   \
    .kind = SETTING_##type, .offset = offsetof(struct user_entry, member)
#define RANGE(least, most) .min = (least), .max = (most)
#define RELOADS .reloads = true

const struct setting settings_table[] = {
    {"listen", FIELD(ADDRESSES, listen[ROLE_PLAIN]), "127.0.0.1:7654"},
    {"allow_anonymous", FIELD(BOOLEAN, allow_anonymous), "false", RELOADS},
    {"log_level", FIELD(LOG_LEVEL, log_level), "info", RELOADS},
    {"data_dir", FIELD(PATH, data_dir)},

    {"redis.url", FIELD(SECRET, redis_url)},
    {"redis.sentinel.master", FIELD(WORD, redis.sentinel_master), RANGE(1, 256)},
    {"redis.sentinel.nodes", FIELD(ADDRESSES, sentinels), .min = 1},
    {"redis.sentinel.user", FIELD(WORD, redis.sentinel_login.user), RANGE(1, 256)},
    {"redis.sentinel.password", FIELD(SECRET, redis.sentinel_login.password)},
    {"redis.cluster", FIELD(ADDRESSES, cluster), .min = 1},
    {"redis.user", FIELD(WORD, redis.login.user), RANGE(1, 256)},
    {"redis.password", FIELD(SECRET, redis.login.password)},
    {"redis.password_file", FIELD(PATH, redis_password_file)},
    {"redis.database", FIELD(NUMBER, redis.database), "0", RANGE(0, 1000000)},
    {"redis.tls", FIELD(BOOLEAN, redis.use_tls), "false"},
    {"redis.tls_ca", FIELD(PATH, redis.tls.ca)},
    {"redis.tls_cert", FIELD(PATH, redis.tls.cert)},
    {"redis.tls_key", FIELD(PATH, redis.tls.key)},
    {"redis.key_prefix", FIELD(WORD, redis.key_prefix), "lock:", RANGE(0, 128)},
    {"redis.timeout", FIELD(DURATION, redis.timeout_ms), "2s", RANGE(50, 60000)},
    {"redis.min_replicas", FIELD(NUMBER, redis.min_replicas), "0", RANGE(0, 100)},

    {"locks.default_ttl", FIELD(DURATION, limits.default_ttl_ms), "30s",
     RANGE(TTL_MIN_AUTO_MS, DURATION_MAX_MS), RELOADS},
    {"locks.max_ttl", FIELD(DURATION, limits.max_ttl_ms), "30d",
     RANGE(TTL_MIN_AUTO_MS, DURATION_MAX_MS), RELOADS},
    {"locks.max_waiters", FIELD(NUMBER, limits.max_waiters), "10000", RANGE(0, 10000000), RELOADS},
    {"locks.on_shutdown", FIELD(SHUTDOWN, release_on_shutdown), "keep", RELOADS},

    {"clients.max", FIELD(NUMBER, server.max_clients), "10000", RANGE(1, 1000000), RELOADS},
    {"clients.max_holds", FIELD(NUMBER, limits.max_holds), "100000", RANGE(1, 100000000), RELOADS},
    {"clients.dead_after", FIELD(DURATION, server.dead_after_ms), "15s", RANGE(4000, 3600000),
     RELOADS},

    {"users", FIELD(USERS, server), RELOADS},

    {"tls.listen", FIELD(ADDRESSES, listen[ROLE_TLS])},
    {"tls.cert", FIELD(PATH, tls.cert), RELOADS},
    {"tls.key", FIELD(PATH, tls.key), RELOADS},
    {"tls.client_ca", FIELD(PATH, tls.ca), RELOADS},

    {"metrics.listen", FIELD(ADDRESSES, listen[ROLE_METRICS])},
    {"metrics.prefixes", FIELD(PREFIXES, metrics_prefixes), .max = STATS_MAX_PREFIXES},
    {0},
};

const struct setting settings_user_table[] = {
    {"users.name", USER_FIELD(WORD, user.name), RANGE(1, 128)},
    {"users.password", USER_FIELD(SECRET, user.password)},
    {"users.password_file", USER_FIELD(PATH, password_file)},
    {"users.prefixes", USER_FIELD(PREFIXES, user.prefixes), .max = 1000},
    {"users.admin", USER_FIELD(BOOLEAN, user.admin)},
    {0},
};

static struct origin *origin_of(const struct settings *settings, const struct setting *setting)
{
    return &settings->origins[setting - settings_table];
}

static void forget(struct settings *settings, const struct setting *setting)
{
    struct origin *origin = origin_of(settings, setting);
    free(origin->place);
    free(origin->text);
    *origin = (struct origin){0};
    setting_clear(setting, settings);
}

struct settings *settings_new(void)
{
    struct settings *settings = memory_zeroed(sizeof *settings);
    settings->origins = memory_zeroed(COUNT_OF(settings_table) * sizeof *settings->origins);
    for (const struct setting *setting = settings_table; setting->name; setting++) {
        struct problem problem;
        if (setting->initial && !setting_parse(setting, setting->initial, settings, &problem))
            abort();
    }
    return settings;
}

void settings_free(struct settings *settings)
{
    if (!settings)
        return;
    for (const struct setting *setting = settings_table; setting->name; setting++)
        forget(settings, setting);
    address_list_clear(&settings->redis.addresses);
    SSL_CTX_free(settings->server.tls);
    free(settings->origins);
    free(settings);
}

void settings_begin(struct settings *settings, const struct setting *setting, const char *place)
{
    forget(settings, setting);
    *origin_of(settings, setting) =
        (struct origin){.place = memory_copy_string(place), .text = memory_copy_string("")};
}

bool settings_add(struct settings *settings, const struct setting *setting, const char *text,
                  struct problem *problem)
{
    struct origin *origin = origin_of(settings, setting);
    char *joined = memory_format("%s%s%s", origin->text, *origin->text ? " " : "", text);
    free(origin->text);
    origin->text = joined;
    return setting_parse(setting, text, settings, problem);
}

bool settings_is_given(const struct settings *settings, const char *name)
{
    return origin_of(settings, setting_find(settings_table, name))->place != NULL;
}

bool settings_blame(const struct settings *settings, const char *name, const char *complaint,
                    struct problem *problem)
{
    const char *place = origin_of(settings, setting_find(settings_table, name))->place;
    return problem_set(problem, "%s: %s", place ? place : name, complaint);
}

static const char *text_of(const struct settings *settings, const struct setting *setting)
{
    const char *given = origin_of(settings, setting)->text;
    if (given)
        return given;
    return setting->initial ? setting->initial : "";
}

void settings_warn_of_restart(const struct settings *running, const struct settings *next)
{
    for (const struct setting *setting = settings_table; setting->name; setting++) {
        if (!setting->reloads && strcmp(text_of(running, setting), text_of(next, setting)) != 0)
            log_warning("%s has changed, which takes a restart", setting->name);
    }
}
