/* The client's side of the wire: one line from the daemon, split into its status and fields. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    REPLY_READER_MAX_FIELDS = 48, /* any further ones are left out */
};

enum reply_status {
    REPLY_STATUS_OK,
    REPLY_STATUS_BUSY,
    REPLY_STATUS_ERR,
    REPLY_STATUS_ITEM,
    REPLY_STATUS_EVENT,
};

struct reply_pair {
    const char *key;
    const char *value;
};

/* Every string points into the parsed line, and is empty where it does not apply. */
struct parsed_reply {
    const char *tag; /* without its @ */
    enum reply_status status;
    const char *code; /* of an error, or the name of an event */
    const char *text; /* of an error */
    size_t field_count;
    struct reply_pair fields[REPLY_READER_MAX_FIELDS];
};

/* Splits `line`, given without its LF, in place. False if no daemon would send it. */
bool reply_reader_parse(char *line, struct parsed_reply *reply);

/* NULL if there is no such field. */
const char *reply_reader_field(const struct parsed_reply *reply, const char *key);

/* -1 if there is no such field, or it is not a number. */
int64_t reply_reader_number(const struct parsed_reply *reply, const char *key);
