/* An interactive bash in an 80 by 24 terminal of a tmux of the test's own, with the built
 * `lockbroker` on its PATH. */
#pragma once

#include "support/fixtures.h"

/* Waits until the whole screen matches `pattern`. */
#define EXPECT_SCREEN(pattern) terminal_expect(TEST_HERE, pattern)

void terminal_start(void);

/* Types a line and Enter. */
void terminal_type(const char *line);

/* A key as tmux names it, such as "C-c". */
void terminal_press(const char *key);

void terminal_expect(struct test_place place, const char *pattern);
