/* What a hold is like, and how listings describe holds. */
#pragma once

#include <stdint.h>

enum {
    NAME_MAX_BYTES = 512,
    OWNER_MAX_BYTES = 128,
};

/* A hold's kind is one of these, or else a semaphore's limit. */
enum {
    KIND_SHARED = -1,
    KIND_EXCLUSIVE = 0,
    KIND_MAX_LIMIT = 1000000,
};

/* The letters are stored in Redis. */
enum style {
    STYLE_AUTO = 'a',
    STYLE_FIXED = 'f',
    STYLE_KEEP = 'k',
};

struct terms {
    int64_t ttl_ms;
    int64_t min_hold_ms; /* 0 for none */
    int64_t max_hold_ms; /* 0 for none */
    int32_t kind;
    enum style style;
};

enum item_role {
    ITEM_HOLDER, /* of INFO */
    ITEM_WAITER, /* of INFO */
    ITEM_LOCK,   /* of LIST */
};

/* One line of a listing. Numbers that are unknown, or not for this role, are -1. */
struct item {
    enum item_role role;
    const char *name;   /* of a lock; a legal name */
    const char *state;  /* of a holder: held, keep, minhold or foreign */
    const char *labels; /* of a holder or waiter: "addr=… owner=… broker=…", or "" */
    int32_t kind;
    int64_t fence;
    int64_t count;
    int64_t ttl_ms;
    int64_t age_ms; /* held or waited; for a lock, how long it has been held without a break */
    int64_t holders;
    int64_t waiters;
};
