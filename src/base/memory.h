/* Allocation that aborts when memory runs out: a dead daemon's leases end safely on their own. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Returns `allocated`, which any library may have made, unless it is NULL. */
void *memory_check(void *allocated) __attribute__((returns_nonnull));

void *memory_zeroed(size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_copy_string(const char *string) __attribute__((returns_nonnull));
char *memory_format(const char *format, ...) __attribute__((returns_nonnull, format(printf, 1, 2)));
