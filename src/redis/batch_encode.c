/* Writes the arguments that lua/dispatch.lua reads. This is the hot path, hence no printf. */
#include "redis/batch.h"

#include <string.h>
#include <utstring.h>

enum {
    FIXED_ARGUMENTS = 12, /* the command's three, two keys, and seven about the batch */
    SESSION_DIGITS = 12,
    NUMBER_SIZE = 21,
    /* A page of SCAN. In Cluster most of it is other buckets' keys, which cost little. */
    LIST_STEP = 250,
    CLUSTER_LIST_STEP = 2000,
};

struct form {
    char letter;
    unsigned arguments;
};

/* As in lua/dispatch.lua. */
static struct form form_of(const struct op *op)
{
    static const struct form forms[] = {
        [OP_LOCK] = {'t', 3},    [OP_CLAIM] = {'c', 4},  [OP_WITHDRAW] = {'x', 3},
        [OP_RELEASE] = {'r', 1}, [OP_EXTEND] = {'e', 2}, [OP_UPDATE] = {'u', 3},
        [OP_RESUME] = {'m', 2},  [OP_INFO] = {'i', 1},   [OP_LIST] = {'l', 2},
        [OP_BREAK] = {'b', 2},
    };
    return op->kind == OP_LOCK && op->max_waiters ? (struct form){'w', 4} : forms[op->kind];
}

static UT_string out;

/* Writes at `at`, which has NUMBER_SIZE bytes, and returns the end. */
static char *write_number(char *at, int64_t number)
{
    if (number < 0) {
        *at++ = '-';
        number = -number;
    }
    char *end = at + 1;
    for (int64_t rest = number / 10; rest > 0; rest /= 10)
        end++;
    *end = '\0';
    for (char *digit = end; digit > at; number /= 10)
        *--digit = (char)('0' + number % 10);
    return end;
}

static char *write_line(char *at, char type, size_t number)
{
    *at++ = type;
    return mempcpy(write_number(at, (int64_t)number), "\r\n", 2);
}

/* Adds an argument of `size` bytes, and returns where they go. */
static char *put_space(size_t size)
{
    utstring_reserve(&out, size + 2 * (size_t)NUMBER_SIZE);
    char *at = write_line(out.d + out.i, '$', size);
    out.i = (size_t)((char *)mempcpy(at + size, "\r\n", 2) - out.d);
    return at;
}

static void put_joined(const char *first, const char *second, const char *third)
{
    size_t sizes[] = {strlen(first), strlen(second), strlen(third)};
    char *at = put_space(sizes[0] + sizes[1] + sizes[2]);
    memcpy(mempcpy(mempcpy(at, first, sizes[0]), second, sizes[1]), third, sizes[2]);
}

static void put(const char *text)
{
    size_t size = strlen(text);
    memcpy(put_space(size), text, size);
}

static void put_number(int64_t number)
{
    char text[NUMBER_SIZE];
    write_number(text, number);
    put(text);
}

/* "token session", where the session may be empty. */
static void put_id(const struct op *op, const struct keys *keys)
{
    char *at = put_space(TOKEN_DIGITS + 1 + (op->session ? KEYS_ID_DIGITS + SESSION_DIGITS : 0));
    at = mempcpy(at, token_format(op->token).text, TOKEN_DIGITS);
    *at++ = ' ';
    if (!op->session)
        return;
    at = mempcpy(at, keys->id, KEYS_ID_DIGITS);
    for (unsigned i = 0; i < SESSION_DIGITS; i++)
        at[i] = "0123456789abcdef"[op->session >> 4 * (SESSION_DIGITS - 1 - i) & 0xf];
}

/* "ttl style", and then "kind min_hold max_hold" unless all of those are 0. */
static void put_terms(const struct terms *terms)
{
    char text[5 * NUMBER_SIZE];
    char *at = write_number(text, terms->ttl_ms);
    *at++ = ' ';
    *at++ = (char)terms->style;
    *at = '\0';
    const int64_t rest[] = {terms->kind, terms->min_hold_ms, terms->max_hold_ms};
    bool is_plain = !rest[0] && !rest[1] && !rest[2];
    for (size_t i = 0; !is_plain && i < sizeof rest / sizeof rest[0]; i++) {
        *at++ = ' ';
        at = write_number(at, rest[i]);
    }
    put(text);
}

static void put_labels(const struct op *op)
{
    const char *joint = *op->labels ? " owner=" : "owner=";
    put_joined(op->labels, *op->owner ? joint : "", op->owner);
}

static void put_op(const struct op *op, const struct keys *keys)
{
    if (op->page)
        put(op->page->cursor);
    else
        put_id(op, keys);

    switch (op->kind) {
    case OP_LOCK:
    case OP_CLAIM:
    case OP_WITHDRAW:
        put_terms(op->terms);
        put_labels(op);
        if (op->kind == OP_CLAIM)
            put_number(op->ticket);
        else if (op->kind == OP_LOCK && op->max_waiters)
            put_number(op->max_waiters);
        break;
    case OP_UPDATE:
        put_number(op->count);
        put_number(op->ttl_ms);
        break;
    case OP_EXTEND:
        put_number(op->ttl_ms);
        break;
    case OP_RESUME:
        put_labels(op);
        break;
    case OP_LIST:
        put_number(keys->is_cluster ? CLUSTER_LIST_STEP : LIST_STEP);
        break;
    case OP_BREAK:
        put_number(op->fence);
        break;
    case OP_RELEASE:
    case OP_INFO:
        break;
    }
}

const char *batch_encode(const struct batch *batch, const struct keys *keys, const char *stem,
                         const char *sha, size_t *size)
{
    const struct op *op;
    size_t arguments = FIXED_ARGUMENTS + (size_t)batch->is_asking;
    STAILQ_FOREACH (op, &batch->ops, link)
        arguments += 1 + form_of(op).arguments;
    out.i = 0;
    utstring_reserve(&out, 2 * (size_t)NUMBER_SIZE);
    out.i = (size_t)(write_line(out.d, '*', arguments) - out.d);

    put("EVALSHA");
    put(sha);
    int64_t key_count = 2 + (int64_t)batch->count;
    put_number(batch->is_asking ? 1 : key_count);
    put_joined(stem, "lockbroker state", "");
    if (batch->is_asking)
        put_number(key_count);
    put_joined(stem, "lockbroker absent", "");
    STAILQ_FOREACH (op, &batch->ops, link)
        put_joined(stem, op->name, "");

    put(keys->id);
    put(keys->broker);
    put(keys->prefix);
    put_number((int64_t)batch->serial);
    put_number((int64_t)batch->after);
    put_number(batch->deadline_ms);
    char *letter = put_space(batch->count);
    STAILQ_FOREACH (op, &batch->ops, link)
        *letter++ = form_of(op).letter;
    STAILQ_FOREACH (op, &batch->ops, link)
        put_op(op, keys);
    *size = out.i;
    return out.d;
}
