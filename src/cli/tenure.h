/* Keeping a granted lock: renewing it, resuming it elsewhere, and knowing how long it is sure.
 *
 *   request sent    a third of the lease                end_by - grace    end_by   lease ends
 *        |-----------------|-----------------------------------|------------|---------|
 *                  renew, and retry until                   SIGTERM      SIGKILL
 */
#pragma once

#include "cli/claim.h"

struct tenure {
    struct remote *remote;
    const struct claim *claim;
    usec lease;
    usec grace;
    usec renew_at;
    usec end_by;      /* whatever the lock guards must have ended by then */
    bool must_resume; /* the hold is not on the present connection */
    bool reply_due;   /* a request was interrupted */
    bool failing;     /* the last renewal was not confirmed; remote->problem says why */
};

void tenure_init(struct tenure *tenure, struct remote *remote, const struct claim *claim);

/* True while work may go on, with time left for its grace. */
bool tenure_is_sure(const struct tenure *tenure);

/* Waits until a renewal is due, and tries it once. Returns STATUS_OK even if that failed,
 * STATUS_LOST if the daemon says the lock is gone, or STATUS_SIGNALLED. */
enum exit_status tenure_step(struct tenure *tenure);

/* STATUS_LOST if the lock was already gone. */
enum exit_status tenure_release(struct tenure *tenure);
