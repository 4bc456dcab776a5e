/* Files. Tests run in the top directory of the source, and write only to their own directory. */
#pragma once

/* The absolute path of `name` in this test's directory, which is removed afterwards. */
const char *test_file_path(const char *name);

/* Each makes `name` in this test's directory and returns its path. */
const char *test_file_write(const char *name, const char *text);
const char *test_file_make_directory(const char *name);

const char *test_file_read(const char *path);

/* The absolute path of `name` in the build directory, such as "lockbroker". */
const char *test_file_built(const char *name);

/* For the runner, which shows a failed test's *.log files and removes the directory itself. */
void test_file_use_directory(const char *path);
void test_file_remove_tree(const char *path);
