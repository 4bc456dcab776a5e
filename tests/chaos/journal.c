#include "chaos/journal.h"

#include <err.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct journal *journal_open(const char *path)
{
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || ftruncate(file, sizeof(struct journal)) != 0)
        err(EXIT_FAILURE, "%s", path);
    void *journal = mmap(NULL, sizeof(struct journal), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (journal == MAP_FAILED)
        err(EXIT_FAILURE, "%s", path);
    close(file);
    return journal;
}

void journal_close(struct journal *journal)
{
    munmap(journal, sizeof *journal);
}

struct attempt *journal_add(struct journal *journal, struct attempt attempt)
{
    if (journal->count == JOURNAL_CAPACITY)
        errx(EXIT_FAILURE, "the journal is full");
    journal->attempts[journal->count] = attempt;
    atomic_signal_fence(memory_order_seq_cst);
    return &journal->attempts[journal->count++];
}
