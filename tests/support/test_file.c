#include "support/test_file.h"

#include "support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char *directory;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    remove(path);
    return 0;
}

void test_file_remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static void remove_directory(void *path)
{
    test_file_remove_tree(path);
    directory = NULL;
}

void test_file_use_directory(const char *path)
{
    directory = path;
}

const char *test_file_path(const char *name)
{
    if (!directory) {
        char *path = test_keep(memory_copy_string("/tmp/lockbroker-test-XXXXXX"));
        if (!mkdtemp(path))
            test_fail("cannot make %s: %m", path);
        directory = path;
        test_defer(remove_directory, path);
    }
    return test_format("%s/%s", directory, name);
}

const char *test_file_write(const char *name, const char *text)
{
    const char *path = test_file_path(name);
    FILE *file = fopen(path, "we");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        test_fail("cannot write %s: %m", path);
    return path;
}

const char *test_file_make_directory(const char *name)
{
    const char *path = test_file_path(name);
    if (mkdir(path, 0700) != 0)
        test_fail("cannot make %s: %m", path);
    return path;
}

const char *test_file_read(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        test_fail("cannot read %s: %m", path);

    char *text = NULL;
    size_t size = 0;
    FILE *copy = memory_check(open_memstream(&text, &size));
    char block[4096];
    for (size_t length; (length = fread(block, 1, sizeof block, file)) > 0;)
        fwrite(block, 1, length, copy);
    fclose(copy);
    fclose(file);
    return test_keep(text);
}

const char *test_file_built(const char *name)
{
    const char *path = test_format("%s/%s", TEST_BUILD_DIRECTORY, name);
    char *absolute = realpath(path, NULL);
    if (!absolute)
        test_fail("%s has not been built: %m", path);
    return test_keep(absolute);
}
