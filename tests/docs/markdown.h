/* Finding code in the docs, so that tests run what readers see. */
#pragma once

struct markdown_block {
    const char *language;
    const char *text; /* its lines, each with its LF */
    const char *after;
};

/* The first fenced block in `page`, which must have one. */
struct markdown_block markdown_first_block(const char *page);
