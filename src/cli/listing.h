/* Printing a reply of ITEM lines: a table on a terminal, key=value lines as they come in a pipe. */
#pragma once

#include "cli/grid.h"
#include "cli/remote.h"

/* Starts at the line in remote->reply and ends at the final one. On a terminal it fills `grid`,
 * for the caller to print. */
enum exit_status listing_read(struct remote *remote, struct grid *grid);
