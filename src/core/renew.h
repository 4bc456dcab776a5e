/* Requests that change the lease or the count of a hold that goes on. */
#pragma once

#include "core/state.h"

void renew_start(struct request *request, struct hold *hold);
void renew_by_token(struct request *request);

/* LOCK by the holder, and an UNLOCK that is not the last. */
void renew_reenter(struct request *request, struct hold *hold);
void renew_leave_level(struct request *request, struct hold *hold);

/* Renews the lease and answers as LOCK does, with this count. If the hold turns out to be gone,
 * the request starts afresh. */
void renew_as_grant(struct request *request, struct hold *hold, int64_t count);

/* Applies the result of any OP_UPDATE or OP_EXTEND. True if it worked and the hold goes on. */
bool renew_apply(struct job *job);
