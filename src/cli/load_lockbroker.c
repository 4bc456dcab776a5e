#include "base/text.h"
#include "cli/load.h"

#include <stdlib.h>
#include <string.h>

static char *write_request(char *out, const struct load_request *request)
{
    /* Workers that share a connection and may wait must not hold back or re-enter one another. */
    bool contended = request->plan->names;
    bool tagged = contended && request->plan->pipeline > 1;
    if (tagged)
        out = stpcpy(stpcpy(stpcpy(out, "@"), request->worker), " ");
    out = stpcpy(stpcpy(out, request->unlock ? "UNLOCK " : "LOCK "), request->name);
    if (contended && !request->unlock)
        out = stpcpy(out, " WAIT FOREVER");
    if (tagged)
        out = stpcpy(stpcpy(out, " OWNER "), request->worker);
    return stpcpy(out, "\n");
}

static enum load_answer read_reply(const char *line, size_t *worker)
{
    if (*line == '@') {
        char *end = NULL;
        *worker = strtoul(line + 1, &end, 10);
        line = end + (*end == ' ');
    }
    if (text_starts_with(line, "OK"))
        return LOAD_DONE;
    return text_starts_with(line, "BUSY") ? LOAD_BUSY : LOAD_FAILED;
}

const struct load_dialect load_lockbroker = {write_request, read_reply};
