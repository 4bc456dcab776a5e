/* A hold's life: where it is indexed, its changes of state, and its jobs. */
#pragma once

#include "core/state.h"

#include <string.h>

struct labels *labels_new(const char *text);
void labels_drop(struct labels *labels);

/* For the request's name and owner, with the client's labels. It is in no index yet. */
struct hold *hold_new(const struct request *request, enum hold_state state);
void hold_free(struct core *core, struct hold *hold);

/* Gives it to `client`, under a session of its own. */
void hold_adopt(struct hold *hold, struct client *client);
void hold_disown(struct hold *hold);

void hold_join_line(struct hold *hold, struct request *request);
void hold_leave_line(struct request *request);

struct hold *hold_by_name(const struct client *client, const char *name, const char *owner);
struct hold *hold_by_token(const struct core *core, unsigned shard, const struct token *token);

/* When a lease ends that Redis reported in `result`, less a margin for the clocks' drift. */
usec hold_lease_end(const struct op_result *result);

/* Moves the lease's end forward, if `result` has a later one. */
void hold_lengthen(struct hold *hold, const struct op_result *result);

void hold_begin(struct core *core, struct hold *hold, usec now);

/* Takes it out of the indexes and into ENDING or OVER. A waiter must have left its queue. */
void hold_end(struct core *core, struct hold *hold, enum hold_state state);

/* The same for a held one that its client has given up, or has lost and is now told so. */
void hold_give_up(struct core *core, struct hold *hold);
void hold_lose(struct core *core, struct hold *hold, enum loss why);

/* Loses it if it is held and its lease has ended. */
void hold_watch_lease(struct core *core, struct hold *hold, usec now);

void hold_mark_checked(struct core *core, struct hold *hold);
void hold_leave_due_list(struct core *core, struct hold *hold);

static inline const char *hold_name(const struct hold *hold)
{
    return hold->key;
}

static inline const char *hold_owner(const struct hold *hold)
{
    return hold->key + strlen(hold->key) + 1;
}

static inline struct tally *hold_tally(const struct core *core, const struct hold *hold)
{
    return &core->stats.tallies[hold->tally];
}
