/* The secret that names one hold: 32 hex digits from the system's secure random source. */
#pragma once

#include <stdbool.h>

enum {
    TOKEN_BYTES = 16,
    TOKEN_DIGITS = 2 * TOKEN_BYTES,
};

struct token {
    unsigned char bytes[TOKEN_BYTES];
};

struct token_text {
    char text[TOKEN_DIGITS + 1];
};

struct token token_new(void);
struct token_text token_format(const struct token *token);
bool token_equal(const struct token *a, const struct token *b);

/* True for any 32 hex digits. Tokens are made in lower case and do not ignore case, so a word
 * with a capital reads as a token that nobody holds. */
bool token_parse(const char *text, struct token *token);
