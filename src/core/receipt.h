/* KEEP and RESUME take full effect only once their OK is written. */
#pragma once

#include "core/state.h"

/* Before `request` is answered with the grant of `hold`. */
void receipt_expect(struct request *request, const struct hold *hold);

/* For a client that closes: it never learnt of these holds. */
void receipt_cancel_all(struct client *client);
