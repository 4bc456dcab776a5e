/* Shared by lane.c, which sends, and lane_replies.c, which deals with what comes back. */
#pragma once

#include "redis/backlog.h"
#include "redis/detour.h"
#include "redis/flight.h"
#include "redis/lane.h"

enum lane_trust {
    LANE_TRUSTED,
    LANE_DOUBTED,  /* the core is told as soon as Redis answers */
    LANE_CHECKING, /* the core checks its holds */
};

struct lane {
    struct lane_setting *setting;
    unsigned bucket;
    char *stem;
    usec timeout;
    struct node *node;
    struct node_user user;
    struct detour detour;

    struct backlog backlog;
    STAILQ_HEAD(, flight) flights;
    unsigned flying;
    uint64_t serial;   /* of the last batch sent */
    uint64_t after;    /* of the last one that has run or still may */
    uint64_t last_run; /* of the last one known to have run */
    usec last_sent;
    usec clock_offset; /* Redis's clock is at least this far ahead of ours */

    enum lane_health health;
    enum lane_trust trust;
    uint64_t epoch; /* changes whenever the server may be another */
    /* In trouble, the lane sends only empty batches, until one runs. */
    usec trouble_since; /* NEVER if there is none */
    char trouble[512];
    usec retry_at;
    usec retry_pause;

    struct event *stir;
    struct event *timer;
    usec timer_at;
};

void lane_trouble(struct lane *lane, usec since, const char *why);
void lane_doubt(struct lane *lane);
void lane_set_health(struct lane *lane, enum lane_health health);

void lane_on_reply(void *context, const redisReply *reply);
void lane_on_node_change(struct node_user *user, bool is_lost);
void lane_on_confirmed(struct node_user *user, uint64_t round, const char *why);

/* Completes, as unknown, the operations in flight whose time is up. */
void lane_give_up_overdue(struct lane *lane, usec now);
