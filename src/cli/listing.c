#include "cli/listing.h"

#include <unistd.h>

enum exit_status listing_read(struct remote *remote, struct table *table)
{
    bool for_person = isatty(STDOUT_FILENO);
    enum exit_status status = STATUS_OK;
    while (status == STATUS_OK && remote->reply.status == REPLY_STATUS_ITEM && !ferror(stdout)) {
        if (for_person)
            table_add(table, &remote->reply);
        else
            table_print_fields(&remote->reply);
        status = remote_read(remote);
    }
    return status;
}
