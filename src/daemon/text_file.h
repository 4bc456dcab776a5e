/* Small text files that people write: settings and passwords. */
#pragma once

#include "base/problem.h"

/* The file's text without a byte order mark, for the caller to free; or NULL with a problem. */
char *text_file_read(const char *path, struct problem *problem);

/* The same for a file of one line, without the white space around it. */
char *text_file_read_line(const char *path, struct problem *problem);
