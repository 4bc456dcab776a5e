/* Reads the reply that lua/dispatch.lua builds. */
#include "redis/batch.h"

#include "base/memory.h"
#include "base/problem.h"
#include "redis/resp.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    REPLY_RESULTS = 2,
    REPLY_MAIL,
    REPLY_WOKEN,
    REPLY_WARNING
};
enum {
    FLAG_CAPPED = 1,
    FLAG_REJOINED = 2
};

static int64_t number_at(const redisReply *reply, size_t index)
{
    return resp_integer(resp_element(reply, index));
}

static const char *text_at(const redisReply *reply, size_t index)
{
    const char *text = resp_text(resp_element(reply, index));
    return text ? text : "";
}

static void pass_item(struct op *op, const struct keys *keys, const redisReply *row)
{
    char labels[1024];
    snprintf(labels, sizeof labels, "%s", text_at(row, 2));
    text_mask_controls(labels);
    struct item item = {
        .role = (enum item_role)number_at(row, 0),
        .state = text_at(row, 1),
        .labels = labels,
        .kind = (int32_t)number_at(row, 3),
        .fence = number_at(row, 4),
        .count = number_at(row, 5),
        .ttl_ms = number_at(row, 6),
        .age_ms = number_at(row, 7),
        .holders = number_at(row, 8),
        .waiters = number_at(row, 9),
    };
    if (item.role == ITEM_LOCK) {
        const redisReply *key = resp_element(row, 1);
        bool has_no_nul = resp_text(key) && strlen(key->str) == (size_t)key->len;
        item.name = has_no_nul ? keys_name_in(keys, key->str) : NULL;
        if (!item.name)
            return;
    }
    op->item(op, &item);
}

static void read_page(struct op *op, const struct keys *keys, const redisReply *result)
{
    snprintf(op->page->cursor, sizeof op->page->cursor, "%s", text_at(result, 2));
    const redisReply *rows = resp_element(result, 3);
    for (size_t i = 0; resp_element(rows, i); i++)
        pass_item(op, keys, rows->element[i]);
}

static void read_lease(struct op_result *into, const redisReply *result)
{
    int64_t flags = resp_element(result, 3) ? number_at(result, 3) : 0;
    into->left_ms = number_at(result, 2);
    into->is_capped = flags & FLAG_CAPPED;
    into->has_rejoined = flags & FLAG_REJOINED;
    into->count = number_at(result, 4);
    into->terms = (struct terms){
        .ttl_ms = number_at(result, 5),
        .style = (enum style)number_at(result, 6),
        .kind = (int32_t)number_at(result, 7),
    };
}

static void read_error(struct batch *batch, struct op *op, const char *error)
{
    struct problem why;
    problem_set(&why, "Redis refused: %.300s", error ? error : "its reply makes no sense");
    text_list_add(&batch->errors, why.text);
    op->result.status = OP_FAILED;
    op->result.why = batch->errors.items[batch->errors.count - 1];
}

static void read_result(struct batch *batch, struct op *op, const struct keys *keys,
                        const redisReply *result)
{
    int64_t status = number_at(result, 0);
    if (resp_integer(result) >= 0) {
        op->result.status = OP_OK;
        op->result.value = result->integer;
        bool is_grant = op->kind == OP_LOCK || op->kind == OP_CLAIM;
        op->result.left_ms = is_grant ? op->terms->ttl_ms : op->ttl_ms;
    } else if (status < OP_OK || status >= OP_NOT_SENT) {
        read_error(batch, op, resp_text(result));
    } else {
        op->result.status = (enum op_status)status;
        op->result.value = number_at(result, 1);
        if (op->page)
            read_page(op, keys, result);
        else
            read_lease(&op->result, result);
    }
}

const char *batch_decode(struct batch *batch, const struct keys *keys, const redisReply *reply)
{
    const redisReply *results = resp_element(reply, REPLY_RESULTS);
    size_t index = 0;
    struct op *op;
    STAILQ_FOREACH (op, &batch->ops, link)
        read_result(batch, op, keys, resp_element(results, index++));

    const char *mail = text_at(reply, REPLY_MAIL);
    batch->mail = *mail ? memory_copy_string(mail) : NULL;

    const redisReply *woken = resp_element(reply, REPLY_WOKEN);
    for (size_t i = 0; resp_element(woken, i); i++) {
        const char *name = keys_name_in(keys, text_at(woken, i));
        if (name)
            text_list_add(&batch->woken, name);
    }
    const char *warning = text_at(reply, REPLY_WARNING);
    return *warning ? warning : NULL;
}

bool batch_deliver_mail(const struct batch *batch, const struct store *store, unsigned shard)
{
    /* Each notice is "token session fence;". */
    const char *notice = batch->mail;
    while (notice && *notice) {
        const char *end = strchr(notice, ';');
        if (!end || end - notice < TOKEN_DIGITS + 1 + KEYS_ID_DIGITS)
            return false;
        struct token_text digits = {0};
        memcpy(digits.text, notice, TOKEN_DIGITS);
        char *rest = NULL;
        uint64_t session = strtoull(notice + TOKEN_DIGITS + 1 + KEYS_ID_DIGITS, &rest, 16);
        struct token token;
        if (!token_parse(digits.text, &token))
            return false;
        store->events->removed(store->context, shard, &token, session, strtoll(rest, NULL, 10));
        notice = end + 1;
    }
    return true;
}
