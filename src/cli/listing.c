#include "cli/listing.h"

#include <unistd.h>

enum exit_status listing_read(struct remote *remote, struct grid *grid)
{
    bool for_person = isatty(STDOUT_FILENO);
    enum exit_status status = STATUS_OK;
    while (status == STATUS_OK && remote->reply.status == REPLY_STATUS_ITEM && !ferror(stdout)) {
        if (for_person)
            grid_add(grid, &remote->reply);
        else
            grid_print_fields(&remote->reply);
        status = remote_read(remote);
    }
    return status;
}
