/* One owner of a chaos client. It takes a lock, uses it, lets it go, and records what it learns.
 * Its requests are tagged `aN`; those on the side, `iN` (INFO), `bN` (BREAK) and `cN` (CANCEL). */
#pragma once

#include "base/token.h"
#include "chaos/plan.h"
#include "chaos/session.h"

enum actor_request {
    ACTOR_NOTHING,
    ACTOR_LOCK,
    ACTOR_REENTER,
    ACTOR_RENEW,
    ACTOR_RESUME,
    ACTOR_UNLOCK,
    ACTOR_STALE, /* an UNLOCK or RENEW of a hold known to be gone */
};

struct actor {
    struct session *session;
    int number; /* in its tags */
    int owner;  /* new for each wait that INFO is to find */
    usec due;   /* of its next step */

    enum actor_request request; /* still unanswered */
    int steps_left;
    usec sent;
    struct attempt *info_for; /* while an INFO is unanswered */
    struct attempt *breaker;  /* still unanswered */

    struct plan plan;
    struct attempt *attempt; /* NULL between attempts */
    int64_t count;
    struct token_text token;
    bool is_count_sure;
    bool is_adrift;     /* the connection that had the hold has ended */
    bool was_droppable; /* before the RESUME in flight */
};

/* To be called once `due` has come, while there is a connection. */
void actor_step(struct actor *actor);

void actor_take_reply(struct actor *actor, const struct parsed_reply *reply);
void actor_take_lost(struct actor *actor, const struct parsed_reply *event);

/* The daemon had sent no LOST by `time`, but those already taken. */
void actor_note_unwarned(struct actor *actor, usec time);

enum actor_ending {
    ACTOR_CUT_OFF, /* by the daemon's end, or by its HEARTBEAT */
    ACTOR_DROPS,
    ACTOR_QUITS,
};

/* To be called before the connection is closed. */
void actor_disconnect(struct actor *actor, enum actor_ending ending);
