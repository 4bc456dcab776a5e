#include "docs/markdown.h"

#include "support/test.h"

#include <string.h>

#define FENCE "\n```"

struct markdown_block markdown_first_block(const char *page)
{
    const char *opening = strstr(page, FENCE);
    const char *closing = opening ? strstr(opening + 1, FENCE) : NULL;
    if (!closing)
        test_fail("no fenced block follows \"%.60s\"", page);

    const char *language = opening + strlen(FENCE);
    const char *text = strchrnul(language, '\n') + 1;
    return (struct markdown_block){
        .language = test_format("%.*s", (int)(text - 1 - language), language),
        .text = test_format("%.*s", (int)(closing + 1 - text), text),
        .after = closing + strlen(FENCE),
    };
}
