/* The last UNLOCK, QUIT, and every release that is repeated until Redis confirms it. */
#pragma once

#include "core/state.h"

void release_start(struct request *request, struct hold *hold);
void release_by_token(struct request *request);

/* Sends the release of an ENDING hold that no request waits for. */
void release_send(struct core *core, struct hold *hold);

/* For a hold of which Redis has nothing, or nothing any more. */
void release_finish(struct core *core, struct hold *hold);

void release_quit(struct request *request);

/* Stops waiting for a client's QUIT, and answers it UNAVAILABLE unless `why` is NULL. */
void release_stop_quit(struct client *client, const char *why);

/* Frees a closed client, unless releases still point to it. */
void release_free_client(struct client *client);
