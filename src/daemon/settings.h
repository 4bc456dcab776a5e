/* Every setting of the daemon: the record, and the table that declares it. */
#pragma once

#include "base/log.h"
#include "core/limits.h"
#include "daemon/setting.h"
#include "redis/options.h"
#include "server/options.h"

enum role {
    ROLE_PLAIN,
    ROLE_TLS,
    ROLE_METRICS,
    ROLES,
};

/* Where a setting was given and as what. Both are NULL for one left at its default. */
struct origin {
    char *place; /* "FILE:LINE: NAME", or a flag */
    char *text;
};

struct settings {
    struct address_list listen[ROLES];
    bool allow_anonymous;
    bool release_on_shutdown;
    enum log_level log_level;
    char *data_dir;
    struct limits limits;
    struct server_options server;
    struct tls_files tls;
    struct text_list metrics_prefixes;
    struct redis_options redis;

    /* As written; settings_redis_resolve folds these into `redis`. */
    char *redis_url;
    char *redis_password_file;
    struct address_list sentinels;
    struct address_list cluster;

    struct origin *origins; /* one for each row of settings_table */
};

/* One item of `users`, as written. */
struct user_entry {
    struct user user;
    char *password_file;
};

extern const struct setting settings_table[];
extern const struct setting settings_user_table[];

/* With every setting at its default. */
struct settings *settings_new(void);
void settings_free(struct settings *settings);

/* Discards the present value, and notes that the next comes from `place`. */
void settings_begin(struct settings *settings, const struct setting *setting, const char *place);

/* Sets the value, or adds an item to a list. */
bool settings_add(struct settings *settings, const struct setting *setting, const char *text,
                  struct problem *problem);

bool settings_is_given(const struct settings *settings, const char *name);

/* Says where the setting `name` was given, and what is wrong with it. Returns false. */
bool settings_blame(const struct settings *settings, const char *name, const char *complaint,
                    struct problem *problem);

/* Warns of each difference that a reload cannot apply. */
void settings_warn_of_restart(const struct settings *running, const struct settings *next);
