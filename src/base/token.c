#include "base/token.h"

#include <sodium.h>
#include <string.h>

struct token token_new(void)
{
    /* One system call serves many tokens. */
    static struct token supply[64];
    static size_t left;
    if (left == 0) {
        randombytes_buf(supply, sizeof supply);
        left = sizeof supply / sizeof supply[0];
    }
    return supply[--left];
}

struct token_text token_format(const struct token *token)
{
    struct token_text result;
    sodium_bin2hex(result.text, sizeof result.text, token->bytes, sizeof token->bytes);
    return result;
}

bool token_equal(const struct token *a, const struct token *b)
{
    return sodium_memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

bool token_parse(const char *text, struct token *token)
{
    if (strlen(text) != TOKEN_DIGITS ||
        sodium_hex2bin(token->bytes, TOKEN_BYTES, text, TOKEN_DIGITS, NULL, NULL, NULL) != 0)
        return false;
    if (strpbrk(text, "ABCDEF"))
        *token = (struct token){0};
    return true;
}
