#include "wire/reply_reader.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

static const char *const status_words[] = {
    [REPLY_STATUS_OK] = "OK",     [REPLY_STATUS_BUSY] = "BUSY", [REPLY_STATUS_ERR] = "ERR",
    [REPLY_STATUS_ITEM] = "ITEM", [REPLY_STATUS_EVENT] = "*",
};

/* Empty at the end of the line. */
static char *take_word(char **rest)
{
    char *word = *rest;
    *rest = strchrnul(word, ' ');
    if (**rest)
        *(*rest)++ = '\0';
    return word;
}

static bool read_status(const char *word, enum reply_status *status)
{
    for (size_t i = 0; i < COUNT_OF(status_words); i++) {
        if (strcmp(word, status_words[i]) == 0) {
            *status = (enum reply_status)i;
            return true;
        }
    }
    return false;
}

static void read_fields(char *rest, struct parsed_reply *reply)
{
    while (*rest && reply->field_count < REPLY_READER_MAX_FIELDS) {
        char *key = take_word(&rest);
        char *equals = strchr(key, '=');
        if (equals) {
            *equals = '\0';
            reply->fields[reply->field_count++] = (struct reply_pair){key, equals + 1};
        }
    }
}

bool reply_reader_parse(char *line, struct parsed_reply *reply)
{
    reply->tag = *line == '@' ? take_word(&line) + 1 : "";
    reply->code = "";
    reply->text = "";
    reply->field_count = 0;
    if (!read_status(take_word(&line), &reply->status))
        return false;
    if (reply->status == REPLY_STATUS_ERR || reply->status == REPLY_STATUS_EVENT) {
        reply->code = take_word(&line);
        if (!*reply->code)
            return false;
    }
    if (reply->status == REPLY_STATUS_ERR)
        reply->text = line;
    else
        read_fields(line, reply);
    return true;
}

const char *reply_reader_field(const struct parsed_reply *reply, const char *key)
{
    for (size_t i = 0; i < reply->field_count; i++) {
        if (strcmp(reply->fields[i].key, key) == 0)
            return reply->fields[i].value;
    }
    return NULL;
}

int64_t reply_reader_number(const struct parsed_reply *reply, const char *key)
{
    const char *value = reply_reader_field(reply, key);
    int64_t number = 0;
    return value && text_to_number(value, 0, INT64_MAX, &number) ? number : -1;
}
